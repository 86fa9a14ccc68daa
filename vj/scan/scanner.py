"""A cascade's first section, prepared to scan images."""

import numpy as np

from vj.cascade.model import Section
from vj.features.integral_images import GREY, SQUARES, Layout
from vj.features.patches import PatchFormat
from vj.runtime.jit import with_fixed_types
from vj.runtime.threads import run_together
from vj.runtime.vectors import LANES, aligned, round_up
from vj.scan.attentional_cascade import CompiledSection, assemble, make_blocks
from vj.scan.patch_classifier import BATCH, make_batch, make_sieve
from vj.scan.pyramid import BAND_ROWS, Pyramid
from vj.scan.resizing import make_resampler
from vj.scan.sliding_window import CANDIDATE, STRIP_BLOCKS, TILE_COLUMNS, Desk, Slider, slide

_ROOM = 1 << 16  # hits that a thread collects before it hands them to Python
_WINDOWS_PER_THREAD = 8000  # fewer are scanned in less time than a thread takes to wake
_PLACES = np.array([1 << 48, 1 << 24, 1])  # level, row and column as one number
_HAND_OVER = 2.4 / LANES  # nodes per entry of a patch's table: wider blocks are emptier, so it pays sooner


def _tile_layout(window: tuple[int, int], step: int) -> Layout:
    row = step * round_up(TILE_COLUMNS + window[0] // step + 1)
    return Layout(plane=row * ((BAND_ROWS - 1) * step + window[1] + 2), row=row, phases=step, column=1)


def _first_sifted(program: CompiledSection, shape: PatchFormat) -> int:
    """The stage from which survivors are better off as patches: the nodes behind a window predict those ahead of it."""
    due = _HAND_OVER * shape.block / LANES / (2 if program.subsets.size else 1)
    return min(int(np.searchsorted(program.stage_starts, due)), len(program.stage_thresholds))


class Scanner:
    """Any number of threads may use one scanner at once."""

    def __init__(self, section: Section) -> None:
        width, height = section.window
        shape = section.shape
        tiles = _tile_layout(section.window, 1), _tile_layout(section.window, 2)
        x, y = np.array([1, width - 1, width - 1, 1]), np.array([1, height - 1, 1, height - 1])
        inner = tuple(tuple(layout.offsets(GREY, x, y).tolist()) for layout in tiles)
        self._program = assemble(section, [*tiles, shape.layout])
        self._slider = Slider(tiles, inner, make_sieve(self._program, shape, _first_sifted(self._program, shape)))
        self._desks: list[Desk] = []
        self._slide = with_fixed_types(slide)

    def sums(self, hits: np.ndarray) -> np.ndarray:
        """The last stage's sum at each hit."""
        return hits["sum"] * self._program.unit

    def scan(self, source: np.ndarray, pyramid: Pyramid, threads: int = 1) -> np.ndarray:
        """The windows that pass every stage, as `CANDIDATE` records in order of level, row and column.

        `source` is the result of `make_octaves`.
        """
        if not len(pyramid.bands):
            return np.zeros(0, CANDIDATE)
        next_band = np.zeros(1, np.int64)

        def work() -> list[np.ndarray]:
            desk, parts = self._take_desk(pyramid), []
            arguments = source, pyramid.levels, pyramid.bands, next_band, _ROOM, self._program, self._slider, desk
            try:
                while next_band[0] < len(pyramid.bands):
                    count = self._slide(*arguments)
                    parts.append(desk.hits[:count].view(np.int32).copy())  # records are slow to copy and to join
            finally:
                next_band[0] = len(pyramid.bands)  # after Ctrl-C, the other threads stop too
            self._desks.append(desk)
            return parts

        threads = min(threads, 1 + pyramid.windows // _WINDOWS_PER_THREAD)
        fields = np.concatenate([part for parts in run_together(work, threads) for part in parts]).reshape(-1, 4)
        order = (fields[:, :3] @ _PLACES).argsort(kind="stable")
        return fields.take(order, axis=0).view(CANDIDATE).reshape(-1)

    def _take_desk(self, pyramid: Pyramid) -> Desk:
        """A desk that no thread is using and that is large enough."""
        source_width, hits = int(pyramid.levels[0]["source_width"]), _ROOM + BATCH + BAND_ROWS * pyramid.widest
        try:
            desk = self._desks.pop()
            if len(desk.hits) >= hits and len(desk.resampler.blend) >= source_width + 2 * LANES:
                return desk
        except IndexError:
            pass
        layout, shape = self._slider.layouts[1], self._slider.sieve.shape
        return Desk(
            resampler=make_resampler(layout.row, 2 * source_width),
            pixels=aligned(layout.plane, np.uint8),
            table=aligned((SQUARES + 1) * layout.plane, np.int32),
            blocks=make_blocks(STRIP_BLOCKS),
            skipped=np.zeros(BAND_ROWS, np.int64),
            batch=make_batch(shape),
            patches=aligned((BATCH, shape.size), np.uint8),
            waiting=np.zeros(BATCH, CANDIDATE),
            hits=np.empty(2 * hits, CANDIDATE),
            counts=np.zeros(2, np.int64),
        )
