"""Following objects from frame to frame."""

import itertools
import os
from collections.abc import Iterable, Iterator

import numpy as np

from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.detection.non_maximum_suppression import MergedBoxes, overlaps
from vj.detection.pipeline import WHOLE
from vj.detection.pixel_aspect import find_in_frame
from vj.detection.rotation import strongest
from vj.errors import Error
from vj.files.images.reading import to_grey
from vj.files.paths import PathLike
from vj.tracking.track_state import Track

_PARTS = 5  # frames over which a full scan is spread
_NEARBY = 0.2  # of a box, to each side: where a known object is looked for
_SIZES = 0.8, 1.25  # and at how many times its size
_SEARCH_COST = 30_000  # a search near one object takes as long as a scan of so many pixels
_WORTH_A_LOOK = 0.05  # times the threshold: a part of a scan may see only a few of an object's windows
_SAME = 0.25  # intersection over union with where a track should be


class Tracker:
    """Gives each object an id and a steady box. Call it with one video's frames, in order."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._ids, self._frames = detector, itertools.count(), 0
        self._tracks: list[Track] = []
        self._before = np.zeros((0, 0), np.uint8)

    def __call__(self, frame: np.ndarray) -> Detections:
        grey = to_grey(frame, self._detector.color)
        if grey.shape != self._before.shape:
            self._tracks, self._frames = [], 0
        for track in self._tracks:
            track.move(grey)
        self._update(*self._sightings(grey))
        self._frames, self._before = self._frames + 1, grey if grey.flags.owndata and grey is not frame else grey.copy()
        for track in self._tracks:
            track.settle(grey)
            track.id = next(self._ids) if track.id < 0 and track.shown else track.id
        shown = sorted((track for track in self._tracks if track.shown), key=lambda track: -track.score)
        boxes, scores, ids, angles = (
            [getattr(own, name) for own in shown] for name in ("steady", "score", "id", "angle")
        )
        found = Detections.within(grey, np.reshape(boxes, (-1, 4)), np.array(scores), np.array(angles), np.array(ids))
        return found if found.boxes[:, 2:].all() else found[found.boxes[:, 2:].min(axis=1) > 0]

    def _sightings(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boxes, scores and angles: from near the tracks, and near what this frame's part of the scan finds."""
        detector, known = self._detector, np.reshape([track.box for track in self._tracks if track.sought], (-1, 4))
        places = [track.box for track in self._tracks if track.sought and not track.resting]
        whole = not self._frames or len(known) * _SEARCH_COST > 2 * grey.size
        groups, angles = detector.search(grey, part=WHOLE if whole else (self._frames % _PARTS, _PARTS))
        if not whole:
            if len(angles):
                new = groups.boxes[detector.score(groups, grey.size) >= _WORTH_A_LOOK * detector.threshold]
                places += list(new[overlaps(new, known).max(axis=1, initial=0) < 0.5])
            groups, angles = strongest(
                [(groups.pick(slice(0)), angles[:0]), *(self._near(grey, box) for box in places)]
            )
        return groups.boxes, detector.score(groups, grey.size) if len(angles) else groups.strengths, angles

    def _near(self, grey: np.ndarray, box: np.ndarray) -> tuple[MergedBoxes, np.ndarray]:
        left, top = np.maximum(box[:2] - _NEARBY * box[2:], 0).astype(int)
        right, bottom = np.maximum(box[:2] + (1 + _NEARBY) * box[2:], 0).astype(int)
        groups, angles = self._detector.search(grey[top:bottom, left:right], (_SIZES[0] * box[3], _SIZES[1] * box[3]))
        return groups._replace(boxes=groups.boxes + np.array([left, top, 0, 0])), angles

    def _was_there(self, box: np.ndarray) -> bool:
        """Whether the frame before shows an object here too. Its part of the scan may not have looked."""
        groups, _ = self._near(self._before, box)
        return bool((self._detector.score(groups, self._before.size) >= self._detector.threshold).any())

    def _update(self, boxes: np.ndarray, scores: np.ndarray, angles: np.ndarray) -> None:
        """A track that shows needs only a weak sighting. Any other needs two in a row above the threshold."""
        tracks, sure, free = self._tracks, scores >= self._detector.threshold, np.ones(len(boxes), bool)
        fits = overlaps(np.reshape([track.box for track in tracks], (-1, 4)), boxes)
        rows, columns = np.nonzero(fits >= _SAME)
        worth = fits[rows, columns] + sure[columns] + 2 * np.array([tracks[row].shown for row in rows])
        for track, index in ((tracks[rows[pair]], columns[pair]) for pair in np.argsort(-worth)):
            if free[index] and track.missed and (sure[index] or track.trusted):
                confirmed = track.shown or track.doubted == 1 or self._was_there(boxes[index])
                track.see(boxes[index], scores[index], angles[index], sure[index], confirmed)
                free[index] = False
        for index in np.flatnonzero(free & sure):
            if all(track.missed or fit < 0.5 for track, fit in zip(tracks, fits[:, index], strict=False)):
                tracks.append(track := Track(boxes[index]))
                track.see(
                    boxes[index], scores[index], angles[index], True, self._frames > 0 and self._was_there(boxes[index])
                )
        self._tracks = [track for track in tracks if track.remembered]


def track(
    source: int | PathLike | Iterable[np.ndarray], detector: Detector | None = None
) -> Iterator[tuple[np.ndarray, Detections]]:
    """Each frame with its `Detections`, in which an object keeps its id.

    `source` is a video file, a camera's number, a stream's address, or any iterable of arrays. A file gives every
    frame; a camera or a stream gives the newest. An object shows from its second frame on.

    >>> from skimage.data import astronaut
    >>> [faces.ids.tolist() for frame, faces in track([astronaut()] * 3, Detector(color="rgb"))]
    [[], [0], [0]]
    """
    detector = Detector() if detector is None else detector
    if not isinstance(detector, Detector):
        raise Error(f"detector must be a vj.Detector, not {type(detector).__name__}")
    if isinstance(source, int | str | os.PathLike):
        from vj.files.video.live import Live, is_live  # PyAV takes a while to import, and most runs need none
        from vj.files.video.reading import Video

        tracker = Tracker(detector.with_options(color="bgr"))
        with Live(source) if is_live(source) else Video(str(source)) as video:
            yield from ((frame.pixels, find_in_frame(tracker, frame)) for frame in video)
    elif isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise Error("the source is one image; give a list of frames, or use vj.detect")
    elif isinstance(source, Iterable):
        tracker = Tracker(detector)
        yield from ((frame, tracker(frame)) for frame in source)
    else:
        raise Error(f"the source must be a path, a camera's number or an iterable of arrays, not {source!r}")
