import re

import numpy as np
from skimage import data

import vj


def test_inspect_describes_any_model_and_draws_the_effort_on_the_face(run):
    status, out, _ = run("inspect", "face", "face.png")
    shares = [float(share) for share in re.findall(r"([\d.]+)%", out)]
    assert (status, len(shares), shares) == (0, len(vj.load().figures["stages"]), sorted(shares, reverse=True))
    assert 10 < float(re.search(r"costs ([\d.]+) features", out)[1]) < 300
    heat = vj.read_image("face-effort.png")[..., 1:].mean(axis=2)
    assert heat[105:130, 215:235].mean() > np.quantile(heat, 0.98)
    assert "LBP 24x24" in run("inspect", data.lbp_frontal_face_cascade_filename(), "--report", "lbp.html")[1]
