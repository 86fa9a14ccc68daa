from dataclasses import replace

import cv2
import numpy as np
import pytest
from plain_ferns import random_landmarks

import vj
from vj.cascade import vj_file
from vj.dataset.positives import CanvasFormat, box_canvas, crop_canvas, points_on_canvas
from vj.features.colour.luma_chroma import LumaChroma
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.landmark_regression import as_complex
from vj.training.landmarks.moves import offsets_along
from vj.training.learners.backfitting import backfitted

from helpers import texture

NAMES = "left_lamp", "right_lamp", "knob"


def robot(seed, tilt=8):
    """A picture of a dark disc with two lamps and a knob, its box, and their places. The left lamp is the larger."""
    rng = np.random.default_rng(seed)
    picture = texture(rng, 120, 160) // 2 + 110
    centre = complex(rng.uniform(45, 115), rng.uniform(40, 80))
    radius = rng.uniform(20, 30)
    places = np.array([-0.45 - 0.3j, 0.45 - 0.3j, 0.5j]) + as_complex(rng.uniform(-0.16, 0.16, (3, 2)))
    points = centre + radius * np.exp(-1j * np.radians(rng.normal(0, tilt))) * places
    for point, size, level in zip([centre, *points], (1, 0.19, 0.15, 0.12), (30, 250, 250, 150), strict=True):
        place = round(16 * point.real - 8), round(16 * point.imag - 8)
        cv2.circle(picture, place, round(16 * size * radius), level, cv2.FILLED, cv2.LINE_AA, 4)
    return picture, (centre.real - radius, centre.imag - radius, 2 * radius, 2 * radius), points


def write_robots(folder, names=NAMES, seeds=range(70), scale=1):
    """Every fifth has no knob in the labels."""
    folder.mkdir(exist_ok=True)
    rows = ["image,x,y,width,height," + ",".join(f"{name}_x,{name}_y" for name in names)]
    for seed in seeds:
        picture, box, points = robot(seed)
        cv2.imwrite(folder / f"{seed}.png", picture)
        cells = [f"{seed}.png", *box, *(scale * points).view(float)[: 6 if seed % 5 else 4]]
        rows.append(",".join(map(str, cells)))
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def robots(tmp_path_factory):
    folder = write_robots(tmp_path_factory.mktemp("robots"))
    return folder, vj.train(folder, stages=12, progress=False)


def test_keypoints_of_any_object_are_learned_with_their_mirror_images(robots, tmp_path):
    robots[1].save(tmp_path / "robot.vj")
    detector = vj.Detector(tmp_path / "robot.vj")
    assert detector.cascade.landmark_names == NAMES
    errors = []
    for seed in range(1000, 1020):
        picture, box, points = robot(seed)
        if seed % 2:
            picture, points = picture[:, ::-1], 160 - points[[1, 0, 2]].conj()
        errors.append(np.abs(as_complex(detector.detect(picture).landmarks[0]) - points) / box[2])
    assert np.mean(errors, axis=0).max() < 0.02  # the mean shape alone errs by 0.07


def test_evaluation_reports_the_error_of_landmarks(robots, tmp_path):
    folder = write_robots(tmp_path / "test", seeds=range(1000, 1010))
    report = vj.evaluate([robots[1], replace(robots[1], landmarks=None)], folder)
    figures, without = (result["landmarks"] for result in report.to_dict()["results"])
    assert (without, figures["objects"], tuple(figures["mean_errors"])) == (None, 10, NAMES)
    assert 0 < figures["mean_error"] < 0.02
    assert "Landmark error" in str(report)


def test_a_seed_gives_the_same_landmarks_on_any_number_of_threads(robots):
    other = vj.train(robots[0], stages=1, threads=3, progress=False)
    assert vj_file.encode(replace(robots[1], landmarks=other.landmarks)) == vj_file.encode(robots[1])


def test_keypoints_that_a_mirror_swaps_are_not_mirrored_unless_their_names_say_so(tmp_path, capsys):
    cascade = vj.train(write_robots(tmp_path, ("a", "b", "c")), stages=1)
    assert cascade.landmarks.mirror_order == ()
    assert "A mirror seems to swap some" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("recipe", "scale", "reason"),
    [("classic", 1, "only the accurate recipe"), ("accurate", 40, "in the pixels of the image")],
)
def test_keypoints_that_cannot_be_learned_are_left_out_aloud(tmp_path, capsys, recipe, scale, reason):
    cascade = vj.train(write_robots(tmp_path, seeds=range(20), scale=scale), recipe=recipe, stages=1)
    assert (cascade.landmarks, reason in capsys.readouterr().err) == (None, True)


@pytest.mark.parametrize("is_crop", [False, True])
def test_a_keypoint_stays_on_its_pixels_on_a_canvas(is_crop):
    picture = np.zeros((70, 90), np.uint8)
    picture[30:36, 45:51] = 255
    canvas = CanvasFormat((30, 20), windows=1.2)
    box = np.array([0, 0, 90, 70] if is_crop else [21.3, 10.8, 47, 44.5])
    cut = crop_canvas(LumaChroma(picture), canvas) if is_crop else box_canvas(LumaChroma(picture), box, canvas)
    moments = cv2.moments(cut.grey)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert points_on_canvas(np.array([48, 33]), box, is_crop, canvas) == pytest.approx(centre, abs=0.15)


def test_backfitting_finds_the_votes_that_made_the_targets_despite_wrong_labels():
    rng = np.random.default_rng(0)
    section = random_landmarks(rng, 1, 1).section.first_stages(1)
    section = replace(section, ferns=section.ferns._replace(votes=section.ferns.votes // 4))
    patches = rng.integers(0, 256, (20_000, section.patch_format.size), np.uint8)

    def offsets(ferns):
        return np.tanh(FernClassifier(replace(section, ferns=ferns), (1, 1)).stage_sums(patches)[0])

    truth = offsets(section.ferns)
    targets = truth.copy()
    targets[::10] = 0.9
    targets[1::10] = np.nan
    fitted = backfitted(section, section.ferns._replace(votes=0 * section.ferns.votes), patches, targets, threads=1)
    assert np.abs(offsets(fitted) - truth).mean() < 0.04  # by least squares, the wrong labels would add 0.1
    assert np.abs(truth).mean() > 0.05


def test_an_offset_is_fitted_to_the_labelled_landmarks_alone():
    moves = np.array([[1, 1], [1j, 0]])
    residuals = np.array([[2 + 1j, 4], [np.nan, 4]])
    assert offsets_along(moves, residuals) == pytest.approx(np.array([[3, 4], [1, np.nan]]), nan_ok=True)
