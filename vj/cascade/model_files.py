"""Reading and writing model files: finding a model by its name, and choosing between `.vj` and XML."""

import codecs
import gzip
import io
import os
import zlib
from pathlib import Path

from vj.cascade import vj_file
from vj.cascade.checks import check_model
from vj.cascade.model import Model
from vj.cascade.xml import file_storage, stock_files
from vj.cascade.xml import reader as xml_reader
from vj.cascade.xml import writer as xml_writer
from vj.errors import Error, cause
from vj.files.overwrite_checks import check_same_kind
from vj.files.paths import PathLike, read_bytes
from vj.runtime.atomic_writes import write_bytes

DEFAULT_MODEL = "face"
LARGEST_FILE = 64 << 20

_GZIP = b"\x1f\x8b"

BUNDLED = {path.stem: path for path in sorted((Path(__file__).parent.parent / "models").glob("*.vj"))}


def locate_model(model: PathLike) -> PathLike:
    """The file that a name or path stands for."""
    if not isinstance(model, str | os.PathLike):
        raise Error(f"a model must be a name, a path or a Cascade, not {type(model).__name__}")
    if isinstance(model, str) and model in BUNDLED:
        return BUNDLED[model]
    if os.path.exists(model):
        return model
    folder, name = os.path.split(model)
    if name.startswith("haarcascade_"):
        installed = stock_files.find_folder()
        if installed is None:
            raise Error(f"{model}: no such file; {stock_files.ADVICE}, and find them in vj.data.haarcascades")
        if os.path.exists(installed / name):
            if folder:
                raise Error(f"{model}: no such file, but there is one of that name in vj.data.haarcascades")
            return installed / name
    if not folder and "." not in name:
        raise Error(f"{name!r} is neither a file nor a bundled model ({', '.join(BUNDLED)})")
    return model


def _unzipped(content: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            content = file.read(LARGEST_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"the gzip file is damaged ({cause(error)})") from error
    if len(content) > LARGEST_FILE:
        raise Error(f"unpacked, the file is over the limit of {LARGEST_FILE >> 20} MB")
    return content


def _decode(content: bytes, named_xml: bool) -> Model:
    if content.startswith(_GZIP):
        content = _unzipped(content)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    if file_storage.is_yaml_or_json(content):
        return xml_reader.decode(file_storage.text_as_xml(content))
    is_xml = not content.startswith(b"PK") and (b"<" in content[:64] or named_xml)
    return xml_reader.decode(content) if is_xml else vj_file.decode(content)


def decode_model(content: bytes, name: PathLike) -> Model:
    """The checked model in a file's content. Errors start with its `name`."""
    try:
        model = _decode(content, means_xml(name))
        check_model(model)
    except Error as error:
        raise Error(f"{name}: {error}") from error
    return model


def means_xml(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".xml"


def _is_model(path: PathLike) -> bool:
    try:
        decode_model(read_bytes(path, LARGEST_FILE), path)
    except Error:
        return False
    return True


def check_model_output(path: PathLike) -> None:
    """Fail if a model could not be saved there, or would replace anything but a model."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".vj", ".xml"):
        raise Error(f"{path}: a model's file name must end in .vj, or in .xml for OpenCV's format")
    check_same_kind(path, "model", _is_model)


def write_model(model: Model, path: PathLike) -> None:
    check_model_output(path)
    try:
        check_model(model)
        content = xml_writer.encode(model) if means_xml(path) else vj_file.encode(model)
    except Error as error:
        raise Error(f"{path}: {error}") from error
    write_bytes(path, content)
