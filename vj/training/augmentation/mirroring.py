"""Classes that are each other's mirror images, such as signs for turning left and right. Mirroring would merge them."""

import numpy as np

from vj.dataset.positives import Positives

_MUCH_CLOSER = 0.6  # times the distance. By chance, another class's mean is at 0.7 times or more.


def mirrored_classes(positives: Positives) -> tuple[str, str] | None:
    """Two classes of which one's mean picture, in a mirror, looks much more like the other's than like its own."""
    objects = positives.objects_only().grey
    present = np.unique(positives.classes)
    means = np.array([objects[positives.classes == each].mean(axis=0) for each in present])
    means -= means.mean(axis=(1, 2), keepdims=True)
    for own, mean in enumerate(means):
        distances = np.linalg.norm(means - mean[:, ::-1], axis=(1, 2))
        if distances.min() < _MUCH_CLOSER * distances[own]:
            return positives.class_names[present[own]], positives.class_names[present[distances.argmin()]]
    return None
