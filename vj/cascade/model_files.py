"""Reading and writing model files: finding a model by its name, and choosing between `.vj` and XML."""

import os
from pathlib import Path

from vj.cascade import vj_file
from vj.cascade.checks import check_model
from vj.cascade.model import Model
from vj.cascade.xml import reader as xml_reader
from vj.cascade.xml import stock_files
from vj.cascade.xml import writer as xml_writer
from vj.errors import Error
from vj.files.overwrite_checks import check_same_kind
from vj.files.paths import PathLike, read_bytes
from vj.runtime.atomic_writes import write_bytes

DEFAULT_MODEL = "face"
LARGEST_FILE = 64 << 20

BUNDLED = {path.stem: path for path in sorted((Path(__file__).parent.parent / "models").glob("*.vj"))}


def _locate(model: PathLike) -> PathLike:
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


def read_model(model: PathLike) -> Model:
    content = read_bytes(_locate(model), LARGEST_FILE)
    is_xml = not content.startswith(b"PK") and (b"<" in content[:64] or means_xml(model))
    try:
        decoded = xml_reader.decode(content) if is_xml else vj_file.decode(content)
        check_model(decoded)
    except Error as error:
        raise Error(f"{model}: {error}") from error
    return decoded


def means_xml(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".xml"


def _is_model(path: PathLike) -> bool:
    try:
        read_model(Path(path))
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
