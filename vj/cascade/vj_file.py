"""The `.vj` file: a zip of NumPy arrays and one JSON text. `docs/format.md` describes it."""

import functools
import io
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vj.cascade import format_1, format_2
from vj.cascade.model import Model
from vj.cascade.sections import Section
from vj.errors import Error, cause

FORMAT = 2
LARGEST_CONTENT = 256 << 20

_HEADER = "model.json"
_LANDMARKS = "landmarks"  # the key in the header, and the folder of the arrays
_READERS: dict[int, tuple[Callable[..., Section], Callable[..., Model]]] = {
    1: (format_1.section_from_keys, format_1.model_from_keys),
    2: (format_2.read_section, format_2.read_model_keys),
}


def _npy_bytes(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(array), allow_pickle=False)
    return content.getvalue()


def encode(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    header = {"format": FORMAT, **format_2.header_of(model)}
    members = {_HEADER: json.dumps(header, indent=1).encode()}
    for index, section in enumerate(model.sections):
        for name, array in format_2.section_arrays(section).items():
            members[f"{index}/{name}.npy"] = _npy_bytes(array)
    if model.landmarks:
        for name, array in format_2.landmark_arrays(model.landmarks).items():
            members[f"{_LANDMARKS}/{name}.npy"] = _npy_bytes(array)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _read_npy(content: bytes) -> np.ndarray:
    """`np.load` would first allocate whatever size the header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(stream.read(), dtype, math.prod(shape)).reshape(shape, order="F" if fortran else "C").copy()


def _decode(archive: zipfile.ZipFile) -> Model:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_CONTENT:
        raise Error(f"the model unpacks to over the limit of {LARGEST_CONTENT >> 20} MB")
    header = json.loads(archive.read(_HEADER))
    if header["format"] not in _READERS:
        raise Error(f"the model has format {header['format']!r}, and this release reads up to {FORMAT}; upgrade vj")
    read_section, read_model = _READERS[header["format"]]

    def array(folder: int | str, name: str) -> np.ndarray:
        return _read_npy(archive.read(f"{folder}/{name}.npy"))

    sections = (read_section(keys, functools.partial(array, index)) for index, keys in enumerate(header["sections"]))
    model = read_model(tuple(sections), header)
    if _LANDMARKS not in header:
        return model
    return replace(model, landmarks=format_2.read_landmarks(header[_LANDMARKS], functools.partial(array, _LANDMARKS)))


def decode(content: bytes) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _decode(archive)
    except Error:
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each have errors of their own
        raise Error(f"not a vj model, or a damaged one ({cause(error)})") from error
