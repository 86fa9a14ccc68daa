"""What OpenCV's `FileStorage` has read, as XML: a node that a program passes, or a cascade saved as YAML or JSON."""

import html
import re

import cv2

from vj.errors import Error

_STARTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%YAML|\{)")


def _content(node: cv2.FileNode) -> str:
    if node.isMap():
        return "".join(f"<{key}>{_content(node.getNode(key))}</{key}>" for key in node.keys())  # noqa: SIM118
    if node.isSeq():
        items = map(node.at, range(node.size()))
        return " ".join(
            f"<_>{_content(item)}</_>" if item.isMap() or item.isSeq() else _content(item) for item in items
        )
    return html.escape(node.string()) if node.isString() else "" if node.isNone() else repr(node.real())


def node_as_xml(node: cv2.FileNode) -> bytes:
    if not isinstance(node, cv2.FileNode) or not node.isMap() or node.getNode("stages").empty():
        raise Error("the node is not a cascade; pass the storage's getFirstTopLevelNode()")
    return f"<opencv_storage><cascade>{_content(node)}</cascade></opencv_storage>".encode()


def is_yaml_or_json(content: bytes) -> bool:
    return bool(_STARTS.match(content))


def text_as_xml(content: bytes) -> bytes:
    text = content.decode("utf-8-sig", errors="replace").lstrip()
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return node_as_xml(storage.getFirstTopLevelNode())
    except (cv2.error, SystemError, RecursionError, Error) as error:  # OpenCV's constructors raise `SystemError`
        raise Error("it is not a model: as YAML or JSON, it holds no cascade of OpenCV's") from error
