"""Small data sets for the tests of reading labels. Every picture is 200x100."""

import io
import json

from PIL import Image

BOX = [20, 10, 40, 30]
YOLO = "0 0.2 0.25 0.2 0.3\n"

_PICTURE = io.BytesIO()
Image.new("L", (200, 100)).save(_PICTURE, "JPEG")


def write(root, pictures, texts=frozendict()):
    """`pictures` are names with spaces between them, and `texts` maps names to contents."""
    for name, content in {**dict.fromkeys(pictures.split(), _PICTURE.getvalue()), **texts}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def voc(*classes, box=BOX, head="", tail=""):
    x, y, width, height = box
    corners = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
    objects = "".join(f"<object><name>{name}</name><bndbox>{corners}</bndbox>{tail}</object>" for name in classes)
    return f"<annotation>{head}{objects}</annotation>"


def table(*names, box=BOX, **columns):
    rows = [["image", "x", "y", "width", "height", *columns], *([name, *box, *columns.values()] for name in names)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def coco(*names, **more):
    return json.dumps(
        {
            "images": [{"id": index, "file_name": name} for index, name in enumerate(names)],
            "categories": [{"id": 0, "name": "unused"}, {"id": 1, "name": "cat"}],
            "annotations": [{"image_id": index, "category_id": 1, "bbox": BOX, **more} for index in range(len(names))],
        }
    )


def splits(labels):
    return {image.path.stem: image.split for image in labels.images}


def boxes(labels):
    return [box for image in labels.images for box in image.boxes.round(3).tolist()]


def headings(labels):
    return " ".join(dict(labels.findings))
