"""Made-up pictures and files."""

import random

import cv2
import numpy as np

import vj

FACE = np.array([175, 65, 100, 105])  # in the astronaut photo


def iou(a, b):
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def texture(rng, height, width):
    """Noise with structure at several scales."""
    layers = [cv2.resize(rng.normal(size=(height // s + 2, width // s + 2)), (width, height)) for s in (1, 4, 12)]
    return (128 + 30 * sum(layers)).clip(0, 255).astype(np.uint8)


def clustered_boxes(rng, count):
    centres = np.column_stack([rng.uniform(0, 200, (6, 2)), np.repeat(rng.uniform(20, 120, (6, 1)), 2, axis=1)])
    return centres[rng.integers(6, size=count)] + rng.normal(0, 4, (count, 4)).clip(-10, 10)


def share_accepted(read, check, attempts):
    """For fuzzing. `read` gets a seeded generator, and must raise a one-line `vj.Error` or return what passes `check`.

    Callers assert on the share, so that refusing everything cannot pass.
    """
    accepted = 0
    for seed in range(attempts):
        try:
            result = read(random.Random(seed))
        except vj.Error as error:
            message = str(error)
        else:
            check(result)
            accepted += 1
            continue
        assert len(message.splitlines()) == 1
    return accepted / attempts


def draw_object(picture, x, y, size, rng):
    """A bright disc with two dark dots and a bar."""

    def at(u, v):
        return round(x + size * (u + rng.normal(0, 0.01))), round(y + size * (v + rng.normal(0, 0.01)))

    dark = int(rng.integers(10, 70))
    cv2.circle(picture, at(0.5, 0.5), round(size * 0.45), int(rng.integers(170, 240)), -1)
    for u in (0.32, 0.68):
        cv2.circle(picture, at(u, 0.38), round(size * 0.09), dark, -1)
    cv2.rectangle(picture, at(0.3, 0.66), at(0.7, 0.75), dark, -1)
    return picture


def write_shapes(folder):
    rng = np.random.default_rng(0)
    for name in ("objects", "photos", "crops"):
        (folder / name).mkdir()
    for index in range(60):
        cv2.imwrite(folder / "objects" / f"{index}.png", draw_object(texture(rng, 32, 32), 0, 0, 32, rng))
        cv2.imwrite(folder / "crops" / f"{index}.png", texture(rng, 32, 32))
    for index in range(12):
        cv2.imwrite(folder / "photos" / f"{index}.png", texture(rng, 240, 320))
    return folder


PLACES = [(20, 30, 30), (150, 20, 55), (200, 120, 100)]


def scene_with_objects(seed):
    rng = np.random.default_rng(seed)
    picture = texture(rng, 240, 320)
    for place in PLACES:
        draw_object(picture, *place, rng)
    return picture


def assert_finds_the_objects(cascade):
    found = vj.detect(scene_with_objects(1000), cascade)
    assert len(found) == len(PLACES)
    assert all(max(iou(box, (x, y, size, size)) for box in found) > 0.6 for x, y, size in PLACES)


def faint_objects(seed):
    """A picture with four objects that noise nearly drowns, so that scores of every size occur; and their boxes."""
    rng = np.random.default_rng(seed)
    background = texture(rng, 160, 160)
    clear = background.copy()
    boxes = [
        (x + rng.integers(20), y + rng.integers(20), *[rng.integers(28, 55)] * 2) for x in (2, 82) for y in (2, 82)
    ]
    for x, y, size, _ in boxes:
        draw_object(clear, x, y, size, rng)
    visibility = rng.uniform(0.15, 0.45)
    return cv2.addWeighted(clear, visibility, background, 1 - visibility, 0), boxes


def moving_face(grey, count, size=(320, 240)):
    """BGR frames in which the astronaut's face drifts to the right, by two pixels a frame, from (40, 65)."""
    shifts = (np.float32([[1, 0, 2 * index - 135], [0, 1, 0]]) for index in range(count))
    return [cv2.merge([cv2.warpAffine(grey, shift, size)] * 3) for shift in shifts]


def write_video(path, frames, rate=25, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def write_vec(path, crops):
    samples = b"".join(b"\0" + crop.astype("<i2").tobytes() for crop in crops)
    path.write_bytes(np.array([len(crops), crops[0].size, 0], "<i4").tobytes() + samples)
    return path


# Model-labelled on an enlarged copy of the photo. The line between the eyes has a tilt of -3°.
ASTRONAUT_LANDMARKS = np.array([(203.6, 101.2), (247.3, 103.4), (224.5, 127.0), (203.3, 139.9), (244.3, 141.5)])


def tilted(astronaut, angle, scale=1):
    """The photo turned anticlockwise about the face, which comes to its centre; and the landmarks on it."""
    side = round(300 * scale)
    matrix = cv2.getRotationMatrix2D((224, 120), angle, scale)
    matrix[:, 2] += np.array([side / 2 - 224, side / 2 - 120])
    return cv2.warpAffine(astronaut, matrix, (side, side)), (ASTRONAUT_LANDMARKS - 0.5) @ matrix[:, :2].T + matrix[
        :, 2
    ] + 0.5
