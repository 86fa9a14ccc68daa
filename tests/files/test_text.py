import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj.files.text import read_lines

WESTERN = ["café", "Zoë", "Müller", "señor", "€", "a’b", "ÅÄÖ", "°C", "É", "ß", "½", "é", "Â", "ñ"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file.txt"

    def read(content):
        path.write_bytes(content)
        return "".join(read_lines(path))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("plain_lines", [0, 2, 30_000])
@pytest.mark.parametrize("ending", ["", ",1\n"])
def test_one_accent_anywhere_is_read_rightly(read, encoding, plain_lines, ending):
    for word in WESTERN:
        text = "photo.jpg,10\n" * plain_lines + word + ending
        assert read(text.encode(encoding)) == text


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize(
    "remark",
    [b"caf\xe9", b"gar\x8don", "写真、顔。".encode("shift-jis"), "“x”".encode() + b"\xe9", b"\x1b[32mok", b"\x1a"],
)
def test_odd_bytes_in_one_cell_leave_the_others_as_they_are(read, start, remark):
    assert read(start + b"image,x,note\na.jpg,1," + remark + b"\n").startswith("image,x,note\na.jpg,1,")


@pytest.mark.parametrize("content", [b"\xff\xd8\xff\xe0\0\x10JFIF\0", "a,b\n".encode("utf-16-le")])
def test_what_is_no_text_is_refused_with_advice(read, content):
    with pytest.raises(vj.Error, match="save it as UTF-8"):
        read(content)
