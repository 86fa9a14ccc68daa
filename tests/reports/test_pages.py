import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest

import vj

PROBE = """<script>onload = () => document.title = JSON.stringify({
  loaded: [...document.images].map(image => image.naturalWidth > 0), scripts: document.scripts.length,
  text: document.body.innerText.includes("onerror=alert(1)")})</script>"""


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium")
@pytest.mark.parametrize("command", ["evaluate", "inspect", "boost"])
def test_a_report_opens_whole_in_a_browser_and_names_stay_text(run, astronaut, tmp_path, command):
    name = "_<img src=x onerror=alert(1)>$^$"
    cv2.imwrite(f"{name}.png", astronaut)
    vj.load().save(f"{name}.vj")
    Path("labels.csv").write_text(f"image,x,y,width,height\n{name}.png,10,300,80,80\n")
    Path("table.csv").write_text(f"{name},label\n" + "".join(f"{row},{row % 7 > 2}\n" for row in range(70)))
    words = {
        "evaluate": ["labels.csv", "--model", f"{name}.vj"],
        "inspect": [f"{name}.vj"],
        "boost": ["table.csv", "--compare"],
    }
    assert run(command, *words[command], "--report", "report.html")[0] == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert not re.search(r'(src|href)="(?!data:)', page)
    Path("report.html").write_text(page + PROBE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom user-data-dir=profile" + " no-sandbox" * (
        hasattr(os, "geteuid") and not os.geteuid()
    )
    browser = ["chromium", *(f"--{flag}" for flag in flags.split()), (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=90).stdout
    seen = json.loads(re.search("<title>(.*?)</title>", dom)[1])
    assert (set(seen["loaded"]), seen["scripts"], seen["text"]) == ({True}, 1, True)
