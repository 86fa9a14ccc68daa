"""The manual's `python` and `sh` examples run as written. Those that need a camera or a download are marked `py`."""

import re
import shlex
from pathlib import Path

import cv2
import pytest

from helpers import moving_face, write_video

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?s)```(python|sh)\n(.*?)```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, run, astronaut, grey):
    for name, picture in [
        ("photo", astronaut),
        ("photos/a", astronaut),
        ("crops/a", grey[65:170, 173:278]),
        ("backgrounds/a", grey[250:]),
    ]:
        Path(name).parent.mkdir(exist_ok=True)
        cv2.imwrite(f"{name}.jpg", picture)
    write_video("clip.mp4", moving_face(grey, 4))
    Path("labels.csv").write_text("image,x,y,width,height\nphoto.jpg,175,65,100,105\n")
    Path("table.csv").write_text("size,label\n" + "".join(f"{row},{row % 9 > 3}\n" for row in range(60)))
    names = {}
    recalls = []
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for line in code.replace("scripts/run", "vj").splitlines() if language == "sh" else []:
            if line.startswith("vj "):
                command, _, saved_as = line.partition(" > ")
                status, out, err = run(*shlex.split(command, comments=True)[1:])
                assert status == 0, err
                if saved_as:
                    Path(saved_as).write_text(out, encoding="utf-8")
                if line.startswith("vj evaluate signs"):
                    recalls.append(float(re.search(r"\(recall\) +([\d.]+)%", out)[1]))
    if page.name == "training.md":
        assert min(recalls) >= 90


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_tables_are_filled(page):
    text = page.read_text(encoding="utf-8")
    assert all((page.parent / target).exists() for target in re.findall(r"\]\(([^)#]+)", text))
    assert "-->\n<!-- end" not in text
