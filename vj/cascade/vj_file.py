"""The `.vj` file: a zip of NumPy arrays and one JSON text. `docs/format.md` describes it."""

import io
import json
import math
import zipfile

import numpy as np

from vj.cascade.model import Cascade, Section, Trees
from vj.errors import Error, cause
from vj.features.rectangles import Features

FORMAT = 1
LARGEST_CONTENT = 256 << 20

_HEADER = "model.json"
_SETTINGS = "carry", "contrast_floor", "channels", "view", "inherit", "steers", "crowd"
_ARRAYS = (
    "rects",
    "planes",
    "thresholds",
    "subsets",
    "children",
    "votes",
    "tree_sizes",
    "stage_sizes",
    "stage_thresholds",
)


def encode(cascade: Cascade) -> bytes:
    """The same model always gives the same bytes."""
    header = {
        "format": FORMAT,
        "sections": [{name: getattr(section, name) for name in ("window", *_SETTINGS)} for section in cascade.sections],
        **cascade.description(),
    }
    members = {_HEADER: json.dumps(header, indent=1).encode()}
    for index, section in enumerate(cascade.sections):
        arrays = *section.trees.features, *section.trees[1:], section.stage_sizes, section.stage_thresholds
        for name, array in zip(_ARRAYS, arrays, strict=True):
            np.save(content := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            members[f"{index}/{name}.npy"] = content.getvalue()
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def _array(content: bytes) -> np.ndarray:
    """Unlike `np.load`, this takes no memory on the word of a header."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(stream.read(), dtype, math.prod(shape)).reshape(shape, order="F" if fortran else "C").copy()


def decode(content: bytes) -> Cascade:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_CONTENT:
                raise Error(f"the model unpacks to over the limit of {LARGEST_CONTENT >> 20} MB")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise Error(f"the model has format {header['format']!r}, and this release reads {FORMAT}; upgrade vj")
            sections = []
            for index, each in enumerate(header["sections"]):
                rects, planes, *nodes, sizes, thresholds = (
                    _array(archive.read(f"{index}/{name}.npy")) for name in _ARRAYS
                )
                trees, (width, height) = Trees(Features(rects, planes), *nodes), each["window"]
                sections.append(
                    Section((width, height), trees, sizes, thresholds, **{name: each[name] for name in _SETTINGS})
                )
        return Cascade.described(tuple(sections), header)
    except Error:
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each have errors of their own
        raise Error(f"not a vj model, or a damaged one ({cause(error)})") from error
