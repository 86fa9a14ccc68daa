"""`vj.track`: detecting in each frame of a video, and matching the detections to tracks."""

import itertools
import os
from collections.abc import Iterable, Iterator

import numpy as np

from vj.detection.box_overlap import in_shape_of, pairwise_iou
from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pixel_aspect import detect_in_frame
from vj.detection.rotation import combine_searches
from vj.errors import Error
from vj.features.colour.luma_chroma import LumaChroma
from vj.files.paths import PathLike
from vj.scan.pyramid import Shard
from vj.tracking.track_state import Track
lazy from vj.files.video.live import Live, is_live
lazy from vj.files.video.reading import Video

_SHARDS = 5  # frames over which a full scan is spread
_LOCAL_MARGIN = 0.2  # of a box, to each side: where a known object is looked for
_SURROUNDINGS = 0.3  # as much again for a model that looks at what surrounds an object
_LOCAL_SIZES = 0.8, 1.25  # and at how many times its size
_LOCAL_SEARCH_COST = 30_000  # a search near one object takes as long as a scan of so many pixels
_WORTH_A_SEARCH = 0.05  # times the threshold: a shard may hold only a few of an object's windows
_MATCH_IOU = 0.25  # of a detection with where a track should be
_DUPLICATE_IOU = 0.5  # of a new box with a track's, from which it is not another object
_OTHER_CLASS_IOU = 0.6  # in place of both, between classes: from here on, it is one object that was taken for another


def _boxes_of(tracks: Iterable[Track]) -> np.ndarray:
    return np.reshape([track.box for track in tracks], (-1, 4))


def _classes_of(tracks: Iterable[Track]) -> np.ndarray:
    return np.array([track.class_number for track in tracks], np.int32)


def _is_same_object(ious: np.ndarray, same_class: np.ndarray, least_iou: float) -> np.ndarray:
    """`least_iou` holds within a class."""
    return ious >= np.where(same_class, least_iou, _OTHER_CLASS_IOU)


def _one_class_each(merged: MergedBoxes, scores: np.ndarray, indices: np.ndarray) -> list[int]:
    """Those of the `indices` whose object has no better box of another class among them."""
    if len(indices) < 2:
        return indices.tolist()
    boxes, classes = merged.boxes[indices], merged.classes[indices]
    rivals = (pairwise_iou(boxes, boxes) >= _OTHER_CLASS_IOU) & (classes[:, None] != classes)
    ranks = np.argsort(-scores[indices], kind="stable").argsort()
    return indices[~(rivals & (ranks < ranks[:, None])).any(axis=1)].tolist()


class Tracker:
    """Gives each object an id, and smooths its box and landmarks. Call it with one video's frames, in order."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._ids = itertools.count()
        self._frame_count = 0
        self._tracks: list[Track] = []
        self._previous = LumaChroma(np.zeros((0, 0), np.uint8))

    def __call__(self, frame: np.ndarray) -> Detections:
        picture = self._detector.read(frame)
        grey = picture.grey
        if picture.size != self._previous.size:
            self._tracks = []
            self._frame_count = 0
        for track in self._tracks:
            track.predict(grey)
        merged, angles = self._search(picture)
        scores = self._detector.score(merged, grey.size) if len(angles) else np.zeros(0)
        self._associate(merged, scores, angles)
        for track in self._tracks:
            track.finish_frame(grey)
            if track.shown and track.id < 0:
                track.id = next(self._ids)
        self._frame_count += 1
        callers_buffer = not picture.octaves and (grey is frame or not grey.flags.owndata)  # it may get the next frame
        self._previous = picture._replace(grey=grey.copy()) if callers_buffer else picture
        return self._shown_tracks(picture)

    def _smoothed_landmarks(self, picture: LumaChroma, tracks: list[Track]) -> tuple[np.ndarray, np.ndarray]:
        """Those of each track in this frame, and its tilt."""
        angles = np.array([track.angle for track in tracks], np.float32)
        landmarks = self._detector.find_landmarks(picture, _boxes_of(tracks), angles)
        for index, track in enumerate(tracks if landmarks.size else []):
            smoothed = track.follow_landmarks(landmarks[index], float(angles[index]))
            landmarks[index], angles[index] = smoothed.points, smoothed.tilt
        return landmarks, angles

    def _shown_tracks(self, picture: LumaChroma) -> Detections:
        shown = sorted((track for track in self._tracks if track.shown), key=lambda track: -track.score)
        landmarks, angles = self._smoothed_landmarks(picture, shown)
        detections = Detections.within(
            picture.grey,
            boxes=np.reshape([track.smoothed_box for track in shown], (-1, 4)),
            scores=np.array([track.score for track in shown]),
            angles=angles,
            ids=np.array([track.id for track in shown]),
            landmarks=landmarks,
            landmark_names=self._detector.cascade.landmark_names,
            classes=self._detector.class_names[_classes_of(shown)],
            class_names=self._detector.cascade.classes,
        )
        in_the_frame = detections.boxes[:, 2:].min(axis=1) > 0
        return detections if in_the_frame.all() else detections[in_the_frame]

    def _search(self, picture: LumaChroma) -> tuple[MergedBoxes, np.ndarray]:
        """Boxes and their angles: from near the tracks, and from near what this frame's shard of the scan finds."""
        detector = self._detector
        searched = [track for track in self._tracks if track.searched]
        if self._frame_count == 0 or len(searched) * _LOCAL_SEARCH_COST > 2 * picture.grey.size:
            return detector.search(picture)
        places = [track.box for track in searched if not track.can_skip_search]
        merged, angles = detector.search(picture, shard=Shard(self._frame_count % _SHARDS, _SHARDS))
        if len(angles):
            likely = merged.pick(detector.score(merged, picture.grey.size) >= _WORTH_A_SEARCH * detector.threshold)
            ious = pairwise_iou(likely.boxes, _boxes_of(searched))
            is_known = _is_same_object(ious, likely.classes[:, None] == _classes_of(searched), _DUPLICATE_IOU)
            places += list(likely.boxes[~is_known.any(axis=1)])
        if not places:
            return merged.pick(slice(0)), angles[:0]
        return combine_searches([self._search_near(picture, box) for box in places], detector.cascade.suppression)

    def _search_near(self, picture: LumaChroma, box: np.ndarray) -> tuple[MergedBoxes, np.ndarray]:
        if self._detector.cascade.stretches_boxes:
            [box] = in_shape_of(box[None], self._detector.cascade.window)
        margin = _LOCAL_MARGIN + (_SURROUNDINGS if self._detector.cascade.sees_colour else 0)
        left, top = np.maximum(box[:2] - margin * box[2:], 0).astype(int) // 2 * 2  # colour has pixels of 2x2
        right, bottom = np.maximum(box[:2] + (1 + margin) * box[2:], 0).astype(int)
        heights = _LOCAL_SIZES[0] * box[3], _LOCAL_SIZES[1] * box[3]
        merged, angles = self._detector.search(picture.cropped(left, top, right, bottom), heights)
        return merged._replace(boxes=merged.boxes + np.array([left, top, 0, 0])), angles

    def _in_previous_frame(self, box: np.ndarray, class_number: int) -> bool:
        """Whether the frame before shows this object too. Its shard of the scan may not have looked."""
        merged, _ = self._search_near(self._previous, box)
        strong = self._detector.score(merged, self._previous.grey.size) >= self._detector.threshold
        [ious] = pairwise_iou(box[None], merged.boxes)
        return bool((strong & _is_same_object(ious, merged.classes == class_number, 0)).any())

    def _associate(self, merged: MergedBoxes, scores: np.ndarray, angles: np.ndarray) -> None:
        """A track that is shown needs only a weak detection. Any other needs strong ones in two frames in a row."""
        tracks = self._tracks
        boxes, classes = merged.boxes, merged.classes.tolist()
        strong = scores >= self._detector.threshold
        unmatched = np.ones(len(boxes), bool)
        ious = pairwise_iou(_boxes_of(tracks), boxes)
        same_class = _classes_of(tracks)[:, None] == merged.classes

        # Greedy matching: shown tracks come first, then strong detections, the same class, and the greater overlap.
        rows, columns = np.nonzero(_is_same_object(ious, same_class, _MATCH_IOU))
        shown = np.array([tracks[row].shown for row in rows])
        priorities = 4 * shown + 2 * strong[columns] + same_class[rows, columns] + ious[rows, columns]
        for pair in np.argsort(-priorities):
            track = tracks[rows[pair]]
            index = columns[pair]
            is_free = unmatched[index] and track.frames_since_detection
            fits_class = classes[index] == track.class_number or track.accepts_other_classes
            if is_free and fits_class and (strong[index] or track.accepts_weak_detections):
                just_seen = track.shown or track.frames_since_strong_detection == 1
                confirmed = just_seen or self._in_previous_frame(boxes[index], classes[index])
                track.classify(classes[index], scores[index], strong[index])
                track.correct(boxes[index], scores[index], angles[index], strong[index], confirmed)
                unmatched[index] = False

        matched_tracks = np.array([track.frames_since_detection == 0 for track in tracks], bool)
        duplicates = _is_same_object(ious, same_class, _DUPLICATE_IOU)[matched_tracks].any(axis=0)
        for index in _one_class_each(merged, scores, np.flatnonzero(unmatched & strong & ~duplicates)):
            track = Track(boxes[index], classes[index])
            confirmed = self._frame_count > 0 and self._in_previous_frame(boxes[index], classes[index])
            track.correct(boxes[index], scores[index], angles[index], True, confirmed)
            tracks.append(track)
        self._tracks = [track for track in tracks if track.remembered]


def track(
    source: int | PathLike | Iterable[np.ndarray], detector: Detector | None = None
) -> Iterator[tuple[np.ndarray, Detections]]:
    """Each frame with its `Detections`, in which an object keeps its id and its class.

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
        tracker = Tracker(detector.with_options(color="bgr"))
        with Live(source) if is_live(source) else Video(str(source)) as video:
            yield from ((frame.pixels, detect_in_frame(tracker, frame)) for frame in video)
    elif isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise Error("the source is one image; give a list of frames, or use vj.detect")
    elif isinstance(source, Iterable):
        tracker = Tracker(detector)
        yield from ((frame, tracker(frame)) for frame in source)
    else:
        raise Error(f"the source must be a path, a camera's number or an iterable of arrays, not {source!r}")
