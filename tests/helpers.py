"""Slow, obvious versions of the kernels, and made-up models and pictures."""

import cv2
import numpy as np

import vj
from vj.cascade.model import Section, Trees
from vj.features.integral_images import TILTED
from vj.features.rectangles import Features

FACE = np.array([175, 65, 100, 105])  # in the astronaut photo


def iou(a, b):
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def texture(rng, height, width):
    """Noise with structure at several scales."""
    layers = [cv2.resize(rng.normal(size=(height // s + 2, width // s + 2)), (width, height)) for s in (1, 4, 12)]
    return (128 + 30 * sum(layers)).clip(0, 255).astype(np.uint8)


def rectangle_sums(crops, rect, tilted):
    x, y, width, height = rect[:4]
    if not tilted:
        return crops[:, y : y + height, x : x + width].sum(axis=(1, 2), dtype=np.int64)
    down, across = np.mgrid[: crops.shape[1], : crops.shape[2]]
    along, against = (down - y) + (across - x + 1), (down - y) - (across - x + 1)
    return crops[:, (along >= 0) & (along < 2 * width) & (against >= 0) & (against < 2 * height)].sum(
        axis=1, dtype=np.int64
    )


def raw_values(crops, rects, plane):
    return sum(int(rect[4]) * rectangle_sums(crops, rect, plane == TILTED) for rect in rects)


def patterns(crops, rect):
    x, y, width, height = rect[:4]
    cells = {
        (i, j): rectangle_sums(crops, (x + i * width, y + j * height, width, height), False)
        for i in range(3)
        for j in range(3)
    }
    ring = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)]
    return sum((cells[place] >= cells[1, 1]) << (7 - bit) for bit, place in enumerate(ring))


def stage_sums(section, crops):
    """(stages, crops): each stage's sum, whether or not the earlier ones pass; and which crops have enough contrast."""
    inner = crops[:, 1:-1, 1:-1].reshape(len(crops), -1).astype(np.int64)
    with np.errstate(all="ignore"):
        gains = (1 / np.sqrt(inner.shape[1] * (inner**2).sum(1) - inner.sum(1) ** 2)).astype(np.float32)
    varied = section.patterns | (inner.std(1) > section.contrast_floor)
    trees, gains = section.trees, np.where(varied, gains, np.float32(0))

    def vote(node):
        if section.patterns:
            code = patterns(crops, trees.features.rects[node, 0])
            left = (trees.subsets[node][code // 32] >> (code % 32)) & 1 > 0
        else:
            value = raw_values(crops, trees.features.rects[node], trees.features.planes[node])
            left = value.astype(np.float32) * gains < trees.thresholds[node]
        sides = [
            vote(node + ahead) if ahead else float(leaf)
            for ahead, leaf in zip(trees.children[node], trees.votes[node], strict=True)
        ]
        return np.where(left, *sides)

    votes = np.array([vote(root) for root in np.cumsum(trees.sizes) - trees.sizes])
    sums = np.add.reduceat(votes, np.cumsum(section.stage_sizes) - section.stage_sizes)
    return (np.cumsum(sums, axis=0) if section.carry else sums), varied


def judge(section, crops):
    sums, varied = stage_sums(section, crops)
    return np.where(varied & (sums >= section.stage_thresholds[:, None]).all(axis=0), sums[-1], -np.inf)


def random_features(rng, window, count, kind):
    width, height = window
    rects, planes = np.zeros((count, 3, 5), np.int32), np.zeros(count, np.int32)
    haar = vj.haar_pool(window, count=500, seed=rng).rects
    for index in range(count):
        if kind == "lbp":
            w, h = rng.integers(1, width // 3 + 1), rng.integers(1, height // 3 + 1)
            rects[index, 0] = rng.integers(width - 3 * w + 1), rng.integers(height - 3 * h + 1), w, h, 1
        elif kind == "tilted" and index % 2:
            w, h = rng.integers(1, min(window) // 3 + 1, 2)
            x, y = rng.integers(h, width - 2 * w + 1), rng.integers(height - 2 * w - h + 1)
            rects[index, :2], planes[index] = [(x, y, 2 * w, h, -1), (x, y, w, h, 2)], TILTED
        else:
            rects[index] = haar[rng.integers(len(haar))]
    return Features(rects, planes)


def random_section(rng, window=(12, 10), kind="haar", carry=False, stages=6, deep=True):
    """Random stumps and trees, with thresholds that pass most windows of a texture at each stage."""
    shapes = [[[0, 0]], [[1, 0], [0, 0]], [[1, 2], [0, 0], [0, 1], [0, 0]]]
    stage_sizes = rng.integers(3, 14, stages).astype(np.int32)
    chosen = [shapes[rng.integers(3 if deep else 1)] for _ in range(stage_sizes.sum())]
    children = np.array([node for tree in chosen for node in tree], np.int32)
    nodes = len(children)
    trees = Trees(
        random_features(rng, window, nodes, kind),
        rng.normal(0, 0.02 * (kind != "lbp"), nodes).astype(np.float32),
        rng.integers(-(2**31), 2**31, (nodes, 8 * (kind == "lbp"))).astype(np.int32),
        children,
        (rng.integers(-512, 512, (nodes, 2)) * (children == 0) / 512).astype(np.float32),
        np.array([len(tree) for tree in chosen], np.int32),
    )
    crops = np.array([texture(rng, *window[::-1]) for _ in range(40)])
    sums, _ = stage_sums(Section(window, trees, stage_sizes, np.zeros(stages, np.float32), carry), crops)
    thresholds = np.floor(np.quantile(sums, 0.25, axis=1) * 512) / 512 - 1 / 1024
    return Section(window, trees, stage_sizes, thresholds.astype(np.float32), carry)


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
