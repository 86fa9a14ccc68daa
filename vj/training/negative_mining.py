"""Hard negatives: the windows of background that the cascade so far lets through."""

import numpy as np

from vj.cascade.model import Cascade, Search
from vj.dataset.backgrounds import Scene, background, vary
from vj.detection.pipeline import Pipeline
from vj.features.patches import pack
from vj.features.warping import warp
from vj.runtime.threads import parallel_map, spans
from vj.scan import pyramid
from vj.scan.poses import boxes_of, views_of
from vj.scan.resizing import cut_windows
from vj.training.progress import Progress
from vj.training.stage_boosting import Samples

_THINNING = 4  # windows found for each that is kept, while they are plentiful: neighbours are much alike
_THIN_BAND = 2  # rows in a band, when only a few of a scene's bands are scanned
_SCENES_AT_ONCE = 64
_VISIT = 20_000  # windows that could be scanned in the time it takes to set up a scene
_SHORTEST_PASS = 10e6  # windows: a few scenes are varied more often
_LONGEST_SEARCH = 4e9  # windows, for one stage: a few minutes
_FROM_A_SCENE = 57  # of a stage's samples
_VARIED = 100, 700  # scenes that are enough to draw from, while negatives are plentiful
_GREED = 10  # a scene gives at most this many times its share, so that one texture cannot swamp the rest


class Miner:
    """Scans new variations of its scenes, pass after pass."""

    def __init__(
        self, scenes: list[Scene], search: Search, rate: float, threads: int, progress: Progress, samples: int = 1 << 30
    ) -> None:
        self.rate = rate  # the share of windows that passed in the last mining
        self._scenes, self._threads, self._progress = scenes, threads, progress
        self._pixels = sum(scene.pixels for scene in scenes)
        self._enough = min(1.0, np.clip(samples / _FROM_A_SCENE, *_VARIED) / len(scenes))
        self._windows = self._pixels / (search.step * search.first_scale) ** 2 / (1 - search.scale_factor**-2)  # a pass

    def mine(self, cascade: Cascade, wanted: int, passes: float, rng: np.random.Generator) -> Samples:
        """About `wanted` negatives as the last section sees them, or what `passes` over the scenes yield."""
        pipeline = Pipeline(cascade)
        parts = [Samples(np.zeros((0, cascade.sections[-1].shape.size), np.uint8), np.zeros(0))]
        budget = min(passes * max(self._windows + _VISIT * len(self._scenes), _SHORTEST_PASS), _LONGEST_SEARCH)
        found = passed = scanned = spent = 0.0
        while found < 0.9 * wanted and spent < budget:
            expected = max(self.rate * self._windows * self._enough, 1.0)
            share = min(1.0, _THINNING * (wanted - found) / expected)
            keep = min(1.0, (wanted - found) / (expected * share))
            visits = list(zip(rng.permutation(len(self._scenes)), rng.spawn(len(self._scenes)), strict=True))
            for span in spans(len(visits), _SCENES_AT_ONCE):
                for new, count, windows in parallel_map(
                    lambda visit: self._visit(pipeline, self._scenes[visit[0]], share, keep, wanted, visit[1]),  # noqa: B023
                    visits[span],
                    self._threads,
                ):
                    parts.append(new)
                    found, passed, scanned = found + len(new.sums), passed + count, scanned + windows
                    spent += windows + _VISIT
                    self._progress.advance(len(new.sums))
                if found >= wanted or spent >= budget:
                    break
            self.rate = float(passed / max(scanned, 1))
        return Samples.join(parts)

    def _visit(
        self, pipeline: Pipeline, scene: Scene, share: float, keep: float, wanted: int, rng: np.random.Generator
    ) -> tuple[Samples, float, int]:
        """Scan `share` of a scene and keep `keep` of what passes. Also returns the windows passed and scanned."""
        (picture, boxes), window = vary(scene, rng), pipeline.cascade.sections[0].window
        levels = pyramid.plan((picture.shape[1], picture.shape[0]), window, pipeline.cascade.search)
        if share < 1:
            bands = pyramid.bands_of(levels.levels["rows"].tolist(), _THIN_BAND if share < 0.05 else 8 * _THIN_BAND)
            levels = levels.with_bands(bands[rng.random(len(bands)) < share])
        source, size = pyramid.make_octaves(picture, levels.octaves), (picture.shape[1], picture.shape[0])
        hits = pipeline.scanner.scan(source, levels)
        hits = hits[rng.permutation(len(hits))[: rng.binomial(len(hits), keep)]]
        windows = levels.boxes(hits, window)
        clear = background(windows, boxes)
        hits, windows = hits[clear], windows[clear]
        images = pyramid.octave_table(size, levels.octaves)
        kept, frames, sums = pipeline.refine(source, images, windows, pipeline.scanner.sums(hits))
        passed = np.flatnonzero(background(boxes_of(frames, window), boxes))  # steering may have found an object
        chosen = passed[: 10 + int(_GREED * wanted * scene.pixels / self._pixels / self._enough)]
        if (section := pipeline.cascade.sections[-1]).channels:
            patches = warp(source, views_of(frames[:, chosen], window, section, images), section.shape)
        else:
            patches = pack(cut_windows(source, levels.levels, hits[kept[chosen]], window), section.shape)
        return Samples(patches, sums[chosen]), len(passed) / keep, levels.windows
