import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageSequence

import vj
from vj.labels.reading import read_labels

from films import beep_span, film, noise, packet_places, pictures, times_of
from helpers import moving_face

BOX = 20, 10, 40, 30
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def listing(*rows, header="image,x,y,width,height,frame,id"):
    Path("boxes.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return "--boxes", "boxes.csv"


def is_covered(pixels, box=BOX, leeway=0):
    x, y, width, height = box
    return np.abs(pixels[y : y + height, x : x + width].astype(int) - 128).max() <= leeway


def photo(name, seed=0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(name, np.random.default_rng(seed).integers(0, 60, (100, 200, 3), np.uint8))
    return name


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["csv", "jsonl", "coco", "yolo"])
def test_each_box_that_detect_lists_is_covered_in_pictures_pages_and_video(run, astronaut, grey, kind):
    pages = [Image.fromarray(own) for own in (grey[:256, 100:356], grey[256:], grey[:300])]
    pages[0].save("photos/pages.tif", save_all=True, append_images=pages[1:])
    cv2.imwrite("photos/more/face.jpg", astronaut[:, 60:])
    shutil.copy("photos/more/face.jpg", "photos/#no ending")
    film("photos/more/clip.mp4", moving_face(grey, 6))
    Path(f"list.{kind}".replace("coco", "json")).write_text(run("detect", "photos", "--no-track", "--format", kind)[1])
    boxes = {"yolo": "vj-labels", "coco": "list.json"}.get(kind, f"list.{kind}")
    for _ in range(2):
        status, out, err = run("hide", "photos", "--boxes", boxes, "--output", "photos/safe")
        assert (status, "6 covered copies" in out) == (0, True), err
    for source, copy in [("more/face.png",) * 2, ("more/face.jpg",) * 2, ("#no ending", "#no ending.jpg")]:
        assert is_covered(vj.read_image(f"photos/safe/{copy}"), *vj.detect(f"photos/{source}"), leeway=3)
    for page, copy in zip(pages, ImageSequence.Iterator(Image.open("photos/safe/pages.tif")), strict=True):
        assert np.array_equal(np.asarray(copy), vj.hide(np.asarray(page), vj.detect(page)))
    for frame, copy in zip(*map(pictures, ["photos/more/clip.mp4", "photos/safe/more/clip.mp4"]), strict=True):
        assert is_covered(copy, *vj.detect(frame), leeway=6)


def coco(name, **more):
    annotation = {"image_id": 1, "category_id": 1, "bbox": BOX, "iscrowd": 1} | more
    image = {"id": 1, "file_name": name, "width": 200, "height": 100}
    return json.dumps({"images": [image], "categories": [{"id": 1, "name": "face"}], "annotations": [annotation]})


VOC = """<annotation><object><name>plate</name><difficult>1</difficult>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object></annotation>"""
CVAT_BOX = '<box label="face" xtl="20" ytl="10" xbr="60" ybr="40"/>'
YOLO = "3 0.2 0.25 0.2 0.3\n"


@pytest.mark.parametrize("with_images", [False, True])
@pytest.mark.parametrize(
    ("label", "text", "image"),
    [
        ("annotations/instances_default.json", coco("a.png"), "images/default/a.png"),
        ("result.json", coco("images/1f2e3d4c-a.png"), "images/1f2e3d4c-a.png"),
        ("result.json", coco("a.png", bbox=[25, 5, 30, 40], attributes={"rotation": 90}), "a.png"),
        ("Annotations/a.xml", VOC, "JPEGImages/a.png"),
        ("obj_train_data/a.txt", YOLO, "obj_train_data/a.png"),
        ("labels/1f2e3d4c-a.txt", YOLO.replace("\n", " 0.15 0.2 2 0.25 0.2 2"), "images/1f2e3d4c-a.png"),
        ("info.dat", "a.png 1 20 10 40 30", "a.png"),
        ("_annotations.txt", "a.png 20,10,60,40,0", "a.png"),
        ("a.json", '{"imagePath": "a.png", "shapes": [{"label": "x", "points": [[20, 10], [60, 40]]}]}', "a.png"),
        ("annotations.xml", f'<annotations><image name="a.png">{CVAT_BOX}</image></annotations>', "images/a.png"),
        ("sheet.csv", "filename;xmin;ymin;xmax;ymax\nC:\\Users\\mine\\a.png;20;10;60;40", "a.png"),
    ],
)
def test_a_labelling_tools_export_covers_the_originals(run, label, text, image, with_images):
    Path("export", label).parent.mkdir(parents=True)
    Path("export", label).write_text(text)
    if with_images:
        photo(f"export/{image}")
    status, _, err = run("hide", photo("mine/a.png"), "--boxes", "export", "--output", "safe")
    assert status == 0, err
    assert np.abs(vj.read_image("safe/a.png").astype(int) - vj.hide("mine/a.png", [BOX])).any(axis=2).mean() < 0.01
    assert is_covered(vj.read_image("safe/a.png"))


def test_a_yaml_file_gives_only_its_own_labels(run):
    for name, text in [("faces", YOLO), ("cats", "3 0.7 0.25 0.2 0.3")]:
        Path(f"sets/{name}/labels/train").mkdir(parents=True)
        Path(f"sets/{name}/labels/train/a.txt").write_text(text)
        Path(f"sets/{name}.yaml").write_text(f"path: {name}\ntrain: images/train\nnames: {{3: {name}}}")
    assert run("hide", photo("a.png"), "--boxes", "sets/faces.yaml", "--output", "safe.png")[0] == 0
    assert [is_covered(vj.read_image("safe.png"), box) for box in (BOX, (120, 10, 40, 30))] == [True, False]


def test_all_classes_are_covered_unless_one_is_chosen(run):
    boxes = listing((photo("a.png"), *BOX, "face"), ("a.png", 120, 10, 40, 30, "car"), header="image,x,y,w,h,class")
    for options, car in [([], True), (["--class", "face"], False)]:
        assert run("hide", "a.png", *boxes, "--output", "safe.png", *options)[0] == 0
        assert [is_covered(vj.read_image("safe.png"), box) for box in (BOX, (120, 10, 40, 30))] == [True, car]


def test_an_input_that_is_not_listed_or_fails_is_not_copied(run):
    for name in ("listed", "empty", "unlisted", "cut", "small"):
        photo(f"in/{name}.jpg")
    os.truncate("in/cut.jpg", 2000)
    rows = ("in/listed.jpg", *BOX), ("in/empty.jpg",), ("in/cut.jpg", *BOX), ("in/small.jpg", 900, 10, 40, 30)
    status, _, err = run("hide", "in", *listing(*rows), "--output", "safe")
    assert (status, files("safe")) == (1, ["empty.jpg", "listed.jpg"])
    assert all(words in err for words in ["unlisted.jpg: it is not listed", "truncated", "small.jpg: the box of 40x30"])


@pytest.mark.parametrize("name", ["monday/a.png", "deleted/a.png", "a.png", "/elsewhere/monday/a.png"])
def test_another_pictures_boxes_are_never_taken_for_an_inputs(run, name):
    photo("monday/a.png", 1), photo("tuesday/a.png", 2), photo("wednesday/a.png", 3)
    status, _, err = run("hide", "tuesday", "wednesday", *listing((name, *BOX)), "--output", "safe")
    assert (status, err.count("is not listed"), Path("safe").exists()) == (1, 2, False)


def test_a_list_that_was_saved_elsewhere_and_a_row_that_was_added_by_hand_both_count(run):
    listing((photo("in/a.png"), *BOX), ("a.png", 120, 10, 40, 30))
    os.renames("boxes.csv", "lists/boxes.csv")
    assert run("hide", "in", "--boxes", "lists/boxes.csv", "--output", "safe")[0] == 0
    assert all(is_covered(vj.read_image("safe/a.png"), box) for box in (BOX, (120, 10, 40, 30)))


@pytest.mark.parametrize("earlier", ["a photo", "a drawing", "a copy from another list", "a link"])
def test_covered_copies_go_only_into_a_new_or_empty_folder(run, earlier):
    photo("in/a.png"), os.mkdir("safe")
    if earlier == "a photo":
        photo("safe/old/b.png")
    elif earlier == "a link":
        Path("safe/more").symlink_to("../in")
    else:
        words = (
            ["detect", "in", "--draw"] if earlier == "a drawing" else ["hide", "in", *listing(["in/a.png"]), "--output"]
        )
        assert run(*words, "safe")[0] == 0
    before = {path: path.read_bytes() for path in Path("safe").rglob("*.png")}
    status, _, err = run("hide", "in", *listing(("in/a.png", *BOX)), "--output", "safe", "--overwrite")
    assert (status, "only into a new or empty folder" in err) == (1, True)
    assert {path: path.read_bytes() for path in Path("safe").rglob("*.png")} == before


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "avif"])
def test_a_copy_is_upright_and_keeps_its_profile_and_nothing_private(run, ending):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E], exif[0x8825] = 6, "SECRET", {1: "N", 2: (1.0, 2.0, 3.0)}
    private = {"exif": exif.tobytes(), "comment": "SECRET", "xmp": b"<x>SECRET</x>"}
    Image.new("RGB", (100, 200)).save(name := f"a.{ending}", icc_profile=PROFILE, **private)
    assert run("hide", name, *listing((name, *BOX)), "--output", "safe")[0] == 0
    copy = Image.open(f"safe/{name}")
    assert (copy.size, copy.info["icc_profile"], copy.getexif().get_ifd(0x8825)) == ((200, 100), PROFILE, {})
    assert (b"SECRET" in Path(name).read_bytes(), b"SECRET" in Path("safe", name).read_bytes()) == (True, False)
    assert is_covered(np.asarray(copy), leeway=6)


def test_a_phones_preview_is_neither_a_page_nor_copied(run):
    Image.new("RGB", (200, 100)).save("a.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (50, 25))])
    assert run("hide", "a.jpg", *listing(("a.jpg", *BOX)), "--output", "safe")[0] == 0
    assert (Path("safe/a.jpg").read_bytes().count(b"\xff\xd8\xff"), "frame" in run("detect", "a.jpg")[1]) == (1, False)


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.tif"), ("I;16", "a.png"), ("F", "a.tif"), ("LA", "a.png")])
def test_a_copy_keeps_its_kind_of_pixels(run, mode, name):
    image = Image.open(photo("source.png")).convert("L").convert(mode)
    profile = PROFILE[:16] + (b"CMYK" if mode == "CMYK" else b"GRAY") + PROFILE[20:]
    image.save(name, icc_profile=profile)
    assert run("hide", name, *listing((name, *BOX)), "--output", "safe")[0] == 0
    copy = Image.open(f"safe/{name}")
    assert (copy.mode, copy.info["icc_profile"]) == (mode, profile)
    assert np.array_equal(np.asarray(copy)[50:], np.asarray(image)[50:])
    assert not np.ptp(np.asarray(copy)[10:40, 20:60], axis=(0, 1)).any()


@pytest.mark.parametrize("command", ["hide", "draw"])
@pytest.mark.parametrize(
    ("mode", "name", "copy"),
    [("RGBA", "a.png", "a.png"), ("RGBA", "a.webp", "a.webp"), ("RGBA", "a.jpg", "a.jpg.png"), ("P", "a.gif", "a.gif")],
)
def test_what_was_erased_to_transparency_stays_erased(run, astronaut, command, mode, name, copy):
    if mode == "P":
        image = Image.fromarray(np.uint8(np.arange(512) >= 400)[:, None].repeat(512, axis=1), "P")
        image.putpalette([9, 9, 9, 250, 20, 20])
        image.save(name, transparency=1)
    else:
        alpha = np.full((512, 512), 255, np.uint8)
        alpha[400:] = 0
        image = Image.fromarray(np.dstack([astronaut[..., ::-1], alpha]))
        image.save(name, "WEBP" if name == "a.webp" else "PNG", exact=True)
    words = ["hide", name, *listing((name, *BOX)), "--output"] if command == "hide" else ["detect", name, "--draw"]
    assert [run(*words, output)[0] for output in ("out", "flat.jpg")] == [0, 0]
    pixels = np.asarray(Image.open(f"out/{copy}").convert("RGBA"))
    assert (pixels[:400, :, 3].min(), pixels[400:, :, 3].max(), pixels[420:].max() < 9) == (255, 0, True)
    assert vj.read_image("flat.jpg")[420:].min() > 250


@pytest.mark.parametrize("ending", ["gif", "png", "webp", "tif"])
def test_every_page_is_kept_with_its_own_boxes_and_its_time(run, ending):
    first, *others = (Image.new("RGB", (200, 100), (level, 0, 0)) for level in (10, 120, 240))
    first.save(name := f"a.{ending}", save_all=True, append_images=others, duration=[100, 200, 300], loop=3)
    boxes = listing((name, *BOX, 1), (name, 120, 10, 40, 30))
    assert run("hide", name, *boxes, "--output", "safe")[0] == 0
    pages = [
        (np.asarray(page.convert("RGB")), dict(page.info))
        for page in ImageSequence.Iterator(Image.open(f"safe/{name}"))
    ]
    assert [is_covered(pixels, leeway=6) for pixels, _ in pages] == [False, True, False]
    assert all(is_covered(pixels, (120, 10, 40, 30), 6) for pixels, _ in pages)
    if ending != "tif":
        assert ([info["duration"] for _, info in pages], pages[0][1]["loop"]) == ([100, 200, 300], 3)
    assert "cannot hold all the pages" in run("hide", name, *boxes, "--output", "safe.jpg")[2]


def covered_frames(path, box=BOX):
    return [number for number, pixels in enumerate(pictures(path)) if is_covered(pixels, box, 12)]


def test_a_video_is_covered_where_it_is_listed_and_in_short_gaps_and_keeps_its_sound(run):
    film("clip.mp4", noise(50), sound=("aac", 2))
    boxes = listing(*(("clip.mp4", *BOX, frame, 4) for frame in (3, 4, 9, 40)))
    assert run("hide", "clip.mp4", *boxes, "--output", "safe.mp4")[0] == 0
    assert covered_frames("safe.mp4") == [3, 4, 5, 6, 7, 8, 9, 40]
    assert (times_of("safe.mp4"), beep_span("safe.mp4")) == (times_of("clip.mp4"), beep_span("clip.mp4"))


def test_cvats_frames_are_those_of_the_only_video(run):
    film("clip.mp4", noise(5, (200, 100)))
    Path("export.json").write_text(coco("frame_000002.PNG"))
    assert run("hide", "clip.mp4", "--boxes", "export.json", "--output", "safe.mp4")[0] == 0
    assert covered_frames("safe.mp4") == [2]
    film("other.mp4", noise(5, (200, 100)))
    assert (
        run("hide", "clip.mp4", "other.mp4", "--boxes", "export.json", "--output", "safe")[2].count("not listed") == 2
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(*BOX, 9), (*BOX, 10)], "the list has a frame 10, but the last is 9"),
        ([("", "", "", "", 0), (*BOX, 1), (*BOX, 2)], "none of the 7 after it"),
        ([(*BOX, "1.5")], "line 2: frame is '1.5'"),
    ],
)
def test_a_list_that_does_not_fit_the_video_leaves_no_copy(run, rows, message):
    film("clip.mp4", noise(10))
    status, _, err = run("hide", "clip.mp4", *listing(*(("clip.mp4", *row) for row in rows)), "--output", "safe/a.mp4")
    assert (status, message in err, files("safe")) == (1, True, [])


def test_a_video_that_is_cut_short_keeps_its_covered_copy(run):
    film("clip.mkv", noise(40), options={"bf": "0"})
    os.truncate("clip.mkv", packet_places("clip.mkv")[20][0])
    boxes = listing(*(("clip.mkv", *BOX, frame) for frame in range(40)))
    status, _, err = run("hide", "clip.mkv", *boxes, "--output", "safe.mp4")
    assert (status, "cut short" in err, covered_frames("safe.mp4")) == (1, True, list(range(20)))


def test_detect_has_no_flag_that_hides_on_the_detectors_word(run, capsys):
    with pytest.raises(SystemExit):
        run("detect", "face.png", "--hide", "safe.png")
    assert "vj hide" in capsys.readouterr().err


def test_a_short_gap_is_covered_where_a_video_runs_faster_than_at_its_start(run):
    film("clip.mp4", noise(110), [index / 10 for index in range(50)] + [5 + index / 30 for index in range(60)], rate=30)
    assert (
        run("hide", "clip.mp4", *listing(("clip.mp4", *BOX, 60, 7), ("clip.mp4", *BOX, 74, 7)), "--output", "a.mp4")[0]
        == 0
    )
    assert covered_frames("a.mp4") == list(range(60, 75))


@pytest.mark.parametrize("name", ["a.webp", "a.png"])
@pytest.mark.parametrize("inputs", [["in"], ["in/monday", "in/tuesday"]])
def test_equal_names_keep_their_own_boxes_through_a_yolo_export(run, astronaut, name, inputs):
    places = {"in/monday": 0, "in/tuesday": 150, "in/tuesday/night": 300}
    for folder, shift in places.items():
        os.makedirs(folder)
        cv2.imwrite(f"{folder}/{name}", np.roll(astronaut, shift, axis=0))
    assert run("detect", *inputs, "--format", "yolo", "--output", "in/labelled")[0] == 0
    assert len(read_labels("in/labelled").images) == 3
    assert run("hide", *inputs, "--boxes", "in/labelled", "--output", "all")[0] == 0
    assert [len(vj.detect(path)) for path in Path("all").rglob("*.*")] == [0, 0, 0]
    for folder, shift in places.items():
        assert run("hide", f"{folder}/{name}", "--boxes", "in/labelled", "--output", "safe.png")[0] == 0
        covered = [is_covered(vj.read_image("safe.png"), (190, 90 + own, 60, 60)) for own in places.values()]
        assert covered == [own == shift for own in places.values()]


@pytest.mark.parametrize(
    ("label", "picture"), [("monday/a.txt", "tuesday/a.png"), ("train/labels/a.txt", "test/a.png")]
)
def test_a_label_file_of_another_folder_is_not_taken_for_an_inputs(run, label, picture):
    Path("export", label).parent.mkdir(parents=True)
    Path("export", label).write_text(YOLO)
    assert "is not listed" in run("hide", photo(picture), "--boxes", "export", "--output", "safe")[2]


@pytest.mark.parametrize("renamed", ["my-photo_png.rf.0123456789abcdef.png", "1f2e3d4c-my_photo.png"])
def test_an_exports_renamed_copy_stands_for_its_original(run, renamed):
    photo(f"export/{renamed}")
    Path("export/labels.json").write_text(coco(renamed))
    assert run("hide", photo("my photo.png"), "--boxes", "export", "--output", "safe.png")[0] == 0
    assert is_covered(vj.read_image("safe.png"))


def test_no_label_file_of_a_folder_is_passed_over(run):
    os.mkdir("lists"), photo("a.png")
    Path("lists/found.csv").write_text("image,x,y,width,height,score\na.png,20,10,40,30,0.9")
    Path("lists/added.csv").write_text("image,x,y,width,height\na.png,120,10,40,30")
    assert run("hide", "a.png", "--boxes", "lists", "--output", "safe.png")[0] == 0
    assert all(is_covered(vj.read_image("safe.png"), box) for box in (BOX, (120, 10, 40, 30)))
    Path("lists/corrected.json").write_text(coco("a.png"))
    assert "several formats" in run("hide", "a.png", "--boxes", "lists", "--output", "safe.png")[2]


@pytest.mark.parametrize(("size", "status"), [((200, 100), 0), ((40, 30), 0), ((100, 50), 1)])
def test_a_table_that_was_drawn_on_a_resized_picture_is_refused(run, size, status):
    boxes = listing((photo("a.png"), *size, 20, 10, 60, 40), header="filename,width,height,xmin,ymin,xmax,ymax")
    assert (run("hide", "a.png", *boxes, "--output", "safe.png")[0], os.path.exists("safe.png")) == (status, not status)


def test_a_drawing_does_not_take_a_covered_copys_place(run):
    assert run("hide", "face.png", *listing(("face.png", *BOX)), "--output", "safe")[0] == 0
    assert "this is a covered copy" in run("detect", "face.png", "--draw", "safe")[2]


def test_each_page_of_a_document_keeps_its_own_resolution_and_profile(run):
    first, second = Image.new("RGB", (200, 100)), Image.new("L", (300, 200))
    second.encoderinfo = {"dpi": (600, 600), "icc_profile": None}
    first.save("a.tif", save_all=True, append_images=[second], dpi=(100, 100), icc_profile=PROFILE)
    assert run("hide", "a.tif", *listing(("a.tif", *BOX)), "--output", "safe.tif")[0] == 0
    pages = ImageSequence.Iterator(Image.open("safe.tif"))
    assert [(page.info["dpi"], page.tag_v2.get(34675)) for page in pages] == [((100, 100), PROFILE), ((600, 600), None)]
