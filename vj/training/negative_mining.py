"""Hard negative mining: collecting the windows of background that the cascade so far lets through."""

import functools
import math
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.model import Model
from vj.cascade.sections import TreeSection
from vj.dataset.backgrounds import Scene, is_background
from vj.detection.box_overlap import in_shape_of
from vj.detection.pipeline import Pipeline, classify_windows, make_classifiers
from vj.features.colour.octaves import Octaves
from vj.features.patches import pack
from vj.files.images.pixels import Size
from vj.runtime.progress import Progress
from vj.runtime.threads import chunks, parallel_map
from vj.scan.pyramid import cut_into_bands
from vj.scan.resizing import cut_windows
from vj.scan.section_runners import SectionClassifier
from vj.scan.windows import boxes_and_sums, poses_of, windows_at_poses
from vj.training.augmentation.positive_views import Augmentation, poses_near
from vj.training.augmentation.scene_variations import augment_scene
from vj.training.recipes.plans import SectionPlan
from vj.training.samples import Samples

_THINNING = 4  # windows found for each that is kept, while they are plentiful: neighbours are much alike
_THIN_BAND_ROWS = 2  # when only a few of a scene's bands are scanned
_THICK_BAND_ROWS = 16
_SCENES_AT_ONCE = 64
_SCENE_COST = 20_000  # windows that could be scanned in the time that it takes to set up a scene
_SHORTEST_PASS = 10e6  # windows: a few scenes are varied more often
_LONGEST_SEARCH = 4e9  # windows, for one stage: a few minutes
_SAMPLES_FROM_A_SCENE = 57  # on average: 40,000 negatives are varied enough if they come from 700 scenes
_NEARLY_ENOUGH = 0.9  # of the wanted negatives: another pass is not worth starting for the rest
_MIN_SCENES, _MAX_SCENES = 100, 700  # that a stage draws from, while negatives are plentiful
_FULL_WEIGHT_SIZE = 3.0  # windows
_PASSING_VARIANTS = 0.15  # roughly, the share of the poses near a passing window that pass too
_MAX_VARIANTS = 48
_BELOW_THE_SMALLEST = 1.5  # times
_SIDE_OF_A_PART = 0.2  # of a photo's side
_NEARBY = Augmentation(shift=0.5, scale=0.1, roll=9, stretch=0.07)  # its shift is in pairs of a level's pixels
_MAX_SHARES = 10  # a scene gives at most this many times its share, so that one texture cannot swamp the rest


class _Sampling(NamedTuple):
    """How one pass goes through each scene."""

    scanned_share: float  # of its bands
    kept_share: float  # of the windows that pass
    wanted: int  # from all scenes together
    variants: int  # poses that are tried near each window that passes


class _SceneYield(NamedTuple):
    negatives: Samples
    passed: float  # windows, with those that were not kept
    scanned: int


def _passing_variants(
    classifiers: list[SectionClassifier],
    octaves: Octaves,
    poses: np.ndarray,
    objects: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> Samples:
    """More negatives from `count` poses near each of some. That is much quicker than to find them by another scan."""
    nearby = poses_near(np.tile(poses, count), _NEARBY, rng)
    survivors = classify_windows(classifiers, octaves, windows_at_poses(nearby))
    boxes, sums = boxes_and_sums(survivors, classifiers[0].scanned_box)
    return Samples(classifiers[-1].cut(octaves, survivors), sums).pick(is_background(boxes, objects))


def windows_in_a_pass(model: Model, scenes: list[Scene], below_the_smallest: bool = False) -> float:
    """About as many as a scan of all the scenes has."""
    search = model.search
    scale_of = functools.partial(_mined_from, model) if below_the_smallest else model.smallest_scale
    pixels = sum(scene.pixels / scale_of(scene.size) ** 2 for scene in scenes)
    on_the_first_level = pixels / (search.step * search.first_scale) ** 2
    return on_the_first_level / (1 - search.scale_factor**-2)  # a geometric series


def _mined_from(model: Model, size: Size) -> float:
    """Mining starts at a smaller scale than detection. Where objects fill their photos, their parts are negatives."""
    if not model.search.smallest_side:
        return 1.0
    a_part = _SIDE_OF_A_PART * math.sqrt(math.prod(size) / math.prod(model.window))
    return max(min(model.smallest_scale(size) / _BELOW_THE_SMALLEST, a_part), 1.0)


class NegativeMiner:
    """Scans new variations of its scenes, pass after pass, for a stage of the cascade's last section."""

    def __init__(
        self,
        scenes: list[Scene],
        cascade: Cascade,
        plan: SectionPlan,
        pass_rate: float,
        threads: int,
        progress: Progress,
    ) -> None:
        self.pass_rate = pass_rate  # the share of windows that passed in the last mining
        self._scenes = scenes
        self._cascade = cascade
        self._plan = plan
        self._threads = threads
        self._progress = progress
        self._pixels = sum(scene.pixels for scene in scenes)
        enough_scenes = np.clip(plan.samples / _SAMPLES_FROM_A_SCENE, _MIN_SCENES, _MAX_SCENES)
        self._share_of_scenes = min(1.0, enough_scenes / len(scenes))
        self._windows_in_a_pass = windows_in_a_pass(cascade, scenes, below_the_smallest=True)

    def _sampling(self, wanted: int, found: int, passes: float) -> _Sampling:
        """Scan just enough to find a few times as many windows as are missing, and keep as many as are missing.

        If so many `passes` would find too few, variants of those that are found make up for it.
        """
        missing = wanted - found
        in_a_whole_pass = max(self.pass_rate * self._windows_in_a_pass, 1.0)
        expected_in_a_pass = max(in_a_whole_pass * self._share_of_scenes, 1.0)
        scanned_share = min(1.0, _THINNING * missing / expected_in_a_pass)
        kept_share = min(1.0, missing / (expected_in_a_pass * scanned_share))
        variants = (missing / (in_a_whole_pass * passes) - 1) / _PASSING_VARIANTS
        return _Sampling(scanned_share, kept_share, wanted, int(np.clip(variants, 0, _MAX_VARIANTS)))

    def mine(self, wanted: int, rng: np.random.Generator) -> Samples:
        """About `wanted` negatives as the last section sees them, or as many as the plan's passes yield."""
        cascade = self._cascade
        pipeline = Pipeline(cascade)
        classifiers = make_classifiers(cascade)
        setting_up = _SCENE_COST * len(self._scenes)
        cost_of_a_pass = max(self._windows_in_a_pass + setting_up, _SHORTEST_PASS)
        budget = min(self._plan.max_passes * cost_of_a_pass, _LONGEST_SEARCH)
        parts = [Samples.none(cascade.sections[-1])]
        found = scanned = cost = 0
        passed = 0.0
        while found < _NEARLY_ENOUGH * wanted and cost < budget:
            sampling = self._sampling(wanted, found, (budget - cost) / (self._windows_in_a_pass + setting_up))
            mine_scene = functools.partial(self._mine_scene, pipeline, classifiers, sampling)
            shuffled = [self._scenes[index] for index in rng.permutation(len(self._scenes))]
            tasks = list(zip(shuffled, rng.spawn(len(shuffled)), strict=True))
            for span in chunks(len(tasks), _SCENES_AT_ONCE):
                for result in parallel_map(mine_scene, tasks[span], self._threads):
                    parts.append(result.negatives)
                    found += len(result.negatives.sums)
                    passed += result.passed
                    scanned += result.scanned
                    cost += result.scanned + _SCENE_COST
                    self._progress.advance(len(result.negatives.sums))
                if found >= wanted or cost >= budget:
                    break
            self.pass_rate = float(passed / max(scanned, 1))
        return Samples.join(parts)

    def _mine_scene(
        self,
        pipeline: Pipeline,
        classifiers: list[SectionClassifier],
        sampling: _Sampling,
        task: tuple[Scene, np.random.Generator],
    ) -> _SceneYield:
        scene, rng = task
        picture, objects = augment_scene(scene, self._plan.scene_augmentation, rng)
        window = pipeline.cascade.sections[0].scanned_box
        if self._plan.any_shape:
            objects = np.vstack([objects, in_shape_of(objects, window)])
        pyramid = pipeline.pyramid(picture.size, _mined_from(self._cascade, picture.size))
        if sampling.scanned_share < 1:
            band_rows = _THIN_BAND_ROWS if sampling.scanned_share < 0.05 else _THICK_BAND_ROWS
            bands = cut_into_bands(pyramid.levels["rows"].tolist(), band_rows)
            pyramid = pyramid.with_bands(bands[rng.random(len(bands)) < sampling.scanned_share])

        octaves = pipeline.octaves(picture, pyramid)
        candidates = pipeline.scanner.scan(octaves, pyramid)
        shuffled = rng.permutation(len(candidates))
        candidates = candidates[shuffled[: rng.binomial(len(candidates), sampling.kept_share)]]
        boxes = pyramid.boxes(candidates, window)
        on_background = is_background(boxes, objects)
        if len(classifiers) > 1:
            # Small boxes get lower scores, so the sections that decide learn less from small windows.
            sizes = boxes[:, 3] / pipeline.cascade.window[1]
            on_background &= rng.random(len(boxes)) < sizes / _FULL_WEIGHT_SIZE
        candidates = candidates[on_background]

        sums = pipeline.scanner.sums(candidates)
        survivors = pipeline.refine(octaves, boxes[on_background], sums)
        # Box regression may have moved a window onto an object.
        passed = np.flatnonzero(is_background(boxes_and_sums(survivors, window)[0], objects))

        # A scene's fair share goes by its area. Even a tiny scene may give ten.
        limit = 10 + int(_MAX_SHARES * sampling.wanted * scene.pixels / self._pixels / self._share_of_scenes)
        chosen = survivors.take(passed[:limit])
        last = classifiers[-1]
        if isinstance(last.section, TreeSection):  # which scans a level's own pixels
            crops = cut_windows(octaves.pixels, pyramid.levels, candidates[chosen["index"]], window)
            negatives = Samples(pack(crops, last.section.patch_format), chosen["sum"])
        else:
            negatives = Samples(last.cut(octaves, chosen), chosen["sum"])
            if sampling.variants and len(chosen):
                variants = _passing_variants(classifiers, octaves, poses_of(chosen), objects, sampling.variants, rng)
                negatives = Samples.join([negatives, variants]).pick(slice(limit))
        return _SceneYield(negatives, len(passed) / sampling.kept_share, pyramid.windows)
