"""One object's track: where the object is, how sure that is, and whether it is shown.

A strong detection is one whose score reaches the detector's threshold. A weak one can only keep a track alive.
"""

import numpy as np

from vj.tracking.motion import Template, estimate_motion, find_half_covered, make_template
from vj.tracking.smoothing import BoxSmoother, LandmarkSmoother, to_centre_and_size, to_corner_and_size

_DETECTION_GAINS = np.array([0.25, 0.25, 0.15, 0.15])  # how far a detection pulls the centre and the size

_SCORE_GAIN = 0.05  # how far a strong detection pulls the track's usual score

# Correlations with the frame before.
_STILL_THERE = 0.7
_UNCHANGED = 0.9

# Counts of frames.
_SHOWN_WHILE_LOST = 2  # in which the object was neither detected nor matched by its template
_SEARCHED_WHILE_LOST = 6
_SHOWN_WHILE_UNDETECTED = 25  # as long as the template matches
_REMEMBERED_WHILE_UNDETECTED = 50  # after these, its id is forgotten
_ALIVE_ON_WEAK_DETECTIONS = 75
_SKIPPED_SEARCHES = 2  # in a row, while it is unchanged
_FLICKER = 15  # in a row, in which it may be taken for one other class; after these, it is an object of that class


class Track:
    """In each frame, call `predict`; `classify` and `correct` if the object was detected; and then `finish_frame`."""

    def __init__(self, box: np.ndarray, class_number: int) -> None:
        self.id = -1  # until it is first shown
        self.class_number = class_number  # it never changes under one id
        self.box = box.copy()
        self.score = 0.0
        self.angle = 0.0  # of the scan that found it last
        self.landmarks: LandmarkSmoother | None = None  # while it is shown, if the model has any
        self.shown = False
        self.frames_since_detection = 0
        self.frames_since_strong_detection = 0
        self._frames_lost = 0
        self._other_class = class_number
        self._frames_as_other_class = 0
        self._strong_detections = 0
        self._confirmed = False
        self._correlation = 0.0
        self._template: Template | None = None
        self._is_half_covered = False
        self._usual_score = 0.0
        self._clear_view: Template | None = None  # from the last frame in which its score was as high as usual
        self._smoother = BoxSmoother(box)

    @property
    def smoothed_box(self) -> np.ndarray:
        return self._smoother.box

    @property
    def accepts_weak_detections(self) -> bool:
        patience = min(_ALIVE_ON_WEAK_DETECTIONS, 3 * self._strong_detections)
        return self.shown and self.frames_since_strong_detection <= patience

    @property
    def accepts_other_classes(self) -> bool:
        """Only an object that is still there can be mistaken for another class. What comes after it is new."""
        return self.shown or self.frames_since_detection <= 1

    @property
    def searched(self) -> bool:
        """Whether the object is still looked for in its last place."""
        return self._frames_lost <= _SEARCHED_WHILE_LOST

    @property
    def _is_established(self) -> bool:
        return self._strong_detections > 2 * _SKIPPED_SEARCHES

    @property
    def can_skip_search(self) -> bool:
        """Whether its motion alone will do for this frame."""
        recent = self.frames_since_strong_detection <= _SKIPPED_SEARCHES
        return self._is_established and recent and self._correlation > _UNCHANGED and not self._frames_as_other_class

    @property
    def remembered(self) -> bool:
        return self.frames_since_detection <= (_REMEMBERED_WHILE_UNDETECTED if self.id >= 0 else 0)

    def predict(self, grey: np.ndarray) -> None:
        """Move the box as its pixels have moved."""
        self._correlation = 0.0
        if self._template:
            shift, self._correlation = estimate_motion(self._template, grey)
            if self._correlation > _STILL_THERE / 2:
                self.box[:2] += shift
        self.frames_since_detection += 1
        self.frames_since_strong_detection += 1
        if self._correlation < _STILL_THERE:
            self._frames_lost += 1
        is_missed = self.frames_since_strong_detection > _SKIPPED_SEARCHES + 1
        if self._is_half_covered or (is_missed and self.shown and self._is_established):
            self._follow_visible_half(grey)

    def _follow_visible_half(self, grey: np.ndarray) -> None:
        """The detector may miss or misplace an object that is half covered. It then counts as lately detected."""
        box = find_half_covered(self._clear_view, grey, self.box, self._is_half_covered) if self._clear_view else None
        self._is_half_covered = box is not None
        if box is not None:
            self.box = box
            self._frames_lost = 0
            self.frames_since_detection = 1
            self.frames_since_strong_detection = _SKIPPED_SEARCHES + 1

    def classify(self, class_number: int, score: float, strong: bool) -> None:
        """Take a detection's class in, before `correct`. Until the track is shown, the better detection decides."""
        if class_number == self.class_number:
            self._frames_as_other_class = 0
        elif self.id < 0:
            if score > self.score:
                self.class_number = class_number
        elif strong:
            self._frames_as_other_class = self._frames_as_other_class + 1 if class_number == self._other_class else 1
            self._other_class = class_number
            if self._frames_as_other_class > _FLICKER:
                self.id = -1
                self.class_number = class_number
                self._frames_as_other_class = 0

    def correct(self, box: np.ndarray, score: float, angle: float, strong: bool, confirmed: bool) -> None:
        """Take a detection in. `confirmed` says that the object was in the frame before, too."""
        centred = to_centre_and_size(box)
        if self.shown:
            predicted = to_centre_and_size(self.box)
            error = centred - predicted
            gains = _DETECTION_GAINS
            if strong:  # a large step is then no noise, whereas a weak detection may well be misplaced
                gains = np.minimum(gains + 5 * (error / predicted[3]) ** 2, 1)
            centred = predicted + error * gains
        if not self._is_half_covered:
            self.box = to_corner_and_size(centred)
        self.score = score
        self.angle = angle
        self._confirmed = confirmed
        self.frames_since_detection = 0
        self._frames_lost = 0
        if strong:
            self._strong_detections += 1
            self._usual_score += (score - self._usual_score) * max(_SCORE_GAIN, 1 / self._strong_detections)
            self.frames_since_strong_detection = 0

    def finish_frame(self, grey: np.ndarray) -> None:
        was_shown = self.shown
        longest_gap = min(_SHOWN_WHILE_UNDETECTED, self._strong_detections)  # short for one that was hardly seen
        present = self._frames_lost <= _SHOWN_WHILE_LOST and self.frames_since_detection <= longest_gap
        self.shown = self._confirmed and present
        self._template = None if self._frames_lost else make_template(grey, self.box)
        if self.frames_since_strong_detection == 0 and self.score >= self._usual_score:
            self._clear_view = self._template
        if was_shown and self.shown:
            self._smoother.follow(self.box)
        else:
            self._smoother = BoxSmoother(self.box)
            self.landmarks = None

    def follow_landmarks(self, points: np.ndarray, tilt: float) -> LandmarkSmoother:
        """Take in those that were found at its box, after `finish_frame`."""
        if self.landmarks is None:
            self.landmarks = LandmarkSmoother(points, tilt)
        else:
            self.landmarks.follow(points, tilt, self.box[2:])
        return self.landmarks
