import itertools
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

import cv2
import distributed
import pytest

import vj


@pytest.fixture
def files(grey, tmp_path):
    """Pictures in each of which the face is at another place."""
    paths = [tmp_path / f"{index}.png" for index in range(150)]
    for index, path in enumerate(paths):
        cv2.imwrite(path, grey[:220, index : index + 300])
    return paths


def results(found):
    return [faces.to_dict() for faces in found]


def test_results_stream_in_order_from_an_endless_source(files):
    detector = vj.Detector(threads=3)
    taken = itertools.count()
    stream = detector.detect_many(files[next(taken) % 150] for _ in itertools.count())
    assert results(itertools.islice(stream, 40)) == results(map(detector.detect, files[:40]))
    assert next(taken) < 55


def test_a_bad_picture_raises_in_its_place_or_is_passed_on(files):
    inputs = [files[0], "missing.png", files[1]]
    stream = vj.Detector().detect_many(inputs)
    assert len(next(stream)) == 1
    with pytest.raises(vj.Error, match=r"missing\.png"):
        next(stream)
    kinds = [type(result) for result in vj.Detector().detect_many(inputs, keep_going=True)]
    assert kinds == [vj.Detections, vj.Error, vj.Detections]


def test_a_process_pool_gives_the_same_boxes(files):
    detector = vj.Detector("face-classic", threshold=0, min_size=30, angles=[40])
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert results(detector.detect_many(files[:30], pool)) == results(detector.detect_many(files[:30]))


def test_a_dask_cluster_loses_and_doubles_nothing_when_a_worker_is_killed(files, run):
    detector = vj.Detector()
    found = []
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        for faces in detector.detect_many(files * 3, client.get_executor(pure=False)):
            found.append(faces)
            if len(found) == 30:
                os.kill(victim, signal.SIGTERM)
        assert results(found) == results(detector.detect_many(files)) * 3
        assert victim not in client.run(os.getpid, on_error="ignore").values()
        remote = run("detect", "photos", "face.png", "--scheduler", cluster.scheduler_address, "--draw", "out")
    assert remote[:2] == run("detect", "photos", "face.png")[:2]
    assert vj.read_image("out/more/face.png").shape == (512, 512, 3)
