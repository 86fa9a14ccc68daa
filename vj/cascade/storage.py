"""Loading and saving models, by name or by path."""

import os
from pathlib import Path

from vj.cascade import stock_files, vj_file, xml_reader, xml_writer
from vj.cascade.checks import check
from vj.cascade.model import Cascade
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


def load(model: PathLike = DEFAULT_MODEL) -> Cascade:
    """A bundled model by its name, a `.vj` file, or an XML file of OpenCV's. Its stock files need no folder.

    >>> load("face-classic").window
    (24, 24)
    """
    content = read_bytes(_locate(model), LARGEST_FILE)
    is_xml = not content.startswith(b"PK") and (b"<" in content[:64] or means_xml(model))
    try:
        return check(xml_reader.decode(content) if is_xml else vj_file.decode(content))
    except Error as error:
        raise Error(f"{model}: {error}") from error


def means_xml(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".xml"


def _is_model(path: PathLike) -> bool:
    try:
        load(Path(path))
    except Error:
        return False
    return True


def check_output(path: PathLike) -> None:
    """Fail if a model could not be saved there, or would replace anything but a model."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".vj", ".xml"):
        raise Error(f"{path}: a model's file name must end in .vj, or in .xml for OpenCV's format")
    check_same_kind(path, "model", _is_model)


def save(cascade: Cascade, path: PathLike) -> None:
    check_output(path)
    try:
        content = (xml_writer if means_xml(path) else vj_file).encode(check(cascade))
    except Error as error:
        raise Error(f"{path}: {error}") from error
    write_bytes(path, content)
