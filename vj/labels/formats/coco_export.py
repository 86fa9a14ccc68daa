"""Writing COCO's JSON."""

from typing import Any

import numpy as np


class CocoDocument:
    """Detections as a whole data set, which is what labelling tools import."""

    def __init__(self, class_names: tuple[str, ...], keypoint_names: tuple[str, ...] = ()) -> None:
        self._ids = {name: number for number, name in enumerate(class_names, 1)}
        shared: dict[str, Any] = {"supercategory": ""}
        if keypoint_names:
            shared |= {"keypoints": keypoint_names, "skeleton": []}
        self.content: dict[str, Any] = {
            "info": {"description": "Detections by vj"},
            "licenses": [],
            "categories": [{"id": number, "name": name, **shared} for name, number in self._ids.items()],
            "images": [],
            "annotations": [],
        }

    def add(
        self,
        name: str,
        size: tuple[int, int],
        boxes: np.ndarray,
        scores: np.ndarray,
        classes: np.ndarray,
        tracks: np.ndarray | None,
        keypoints: np.ndarray,
    ) -> None:
        """`classes` are names, and `keypoints` are (boxes, names, 2)."""
        images, annotations = self.content["images"], self.content["annotations"]
        images.append({"id": len(images) + 1, "file_name": name, "width": size[0], "height": size[1]})
        for index, box in enumerate(boxes.tolist()):
            category = self._ids[classes[index]]
            annotation = {"id": len(annotations) + 1, "image_id": len(images), "category_id": category, "bbox": box}
            annotation |= {"area": box[2] * box[3], "iscrowd": 0, "segmentation": [], "score": float(scores[index])}
            if tracks is not None:
                annotation["track_id"] = int(tracks[index])
            if points := keypoints[index].tolist():
                annotation["keypoints"] = [value for x, y in points for value in (round(x, 2), round(y, 2), 2)]
                annotation["num_keypoints"] = len(points)
            annotations.append(annotation)
