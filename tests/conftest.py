import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings
from skimage import data

from vj.cli.main import main

from helpers import PLACES, faint_objects, scene_with_objects, write_shapes

settings.register_profile(
    "quick", max_examples=int(os.environ.get("VJ_EXAMPLES", 40)), derandomize=True, deadline=None, database=None
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def astronaut():
    """BGR, 512x512, with one face."""
    return cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)


@pytest.fixture(scope="session")
def grey(astronaut):
    return cv2.cvtColor(astronaut, cv2.COLOR_BGR2GRAY)


@pytest.fixture(scope="session")
def public():
    """The folder of public data sets."""
    if not os.environ.get("VJ_DATA"):
        pytest.skip("VJ_DATA does not name the public data sets")
    return Path(os.environ["VJ_DATA"])


@pytest.fixture(scope="session")
def opencv4():
    if not hasattr(cv2, "CascadeClassifier"):
        pytest.skip("this OpenCV has no cascade detector to compare with")
    return cv2


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A folder with crops of a made-up object in `objects`, and photos without it in `photos`."""
    return write_shapes(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def faint_scenes(tmp_path_factory):
    """A folder of labelled pictures in which the made-up object is hard to see."""
    folder = tmp_path_factory.mktemp("faint")
    rows = ["image,x,y,width,height"]
    for seed in range(300):
        picture, boxes = faint_objects(seed)
        cv2.imwrite(folder / f"{seed}.png", picture)
        rows += [f"{seed}.png,{x},{y},{width},{height}" for x, y, width, height in boxes]
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, astronaut):
    """Runs a command in a folder with face.png, and photos/ with a face and a blank picture."""
    monkeypatch.chdir(tmp_path)
    Path("photos/more").mkdir(parents=True)
    for name, picture in {
        "face.png": astronaut,
        "photos/more/face.png": astronaut,
        "photos/blank.png": astronaut * 0,
    }.items():
        cv2.imwrite(name, picture)

    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder with `images` of made-up objects, and their `boxes.csv`."""
    folder = tmp_path_factory.mktemp("scenes")
    rows = ["image,x,y,width,height"]
    (folder / "images").mkdir()
    for index in range(14):
        cv2.imwrite(folder / f"images/{index}.png", scene_with_objects(index))
        rows += [f"images/{index}.png,{x},{y},{size},{size}" for x, y, size in PLACES]
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder
