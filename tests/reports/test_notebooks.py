import sys
from dataclasses import replace

import cv2

import vj


def test_a_cascade_shows_as_its_page_without_restyling_the_notebook(monkeypatch):
    cascade = replace(vj.load("face"), name="<i>mine")
    page = cascade._repr_html_()
    assert all(part in page for part in ("The cascade &lt;i&gt;mine", "left_eye", "<table>", "data:image/png"))
    assert "body" not in page.partition("</style>")[0]
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "this chart needs Matplotlib" in cascade._repr_html_()


def test_a_report_shows_the_content_of_its_saved_page(astronaut, tmp_path):
    cv2.imwrite(tmp_path / "a.png", astronaut)
    (tmp_path / "boxes.csv").write_text("image,x,y,width,height\na.png,175,65,100,105\n")
    on_crops = vj.evaluate("face", positives=[astronaut[65:170, 173:278]], negatives=[astronaut[250:]])
    for report in (vj.evaluate("face", tmp_path / "boxes.csv"), on_crops):
        report.save(tmp_path / "page.html")
        saved = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert saved.partition("</style>")[2].removesuffix("</html>\n") in report._repr_html_()
