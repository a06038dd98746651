"""Turns bytes into text."""

import json
import re
import unicodedata

from bs4.dammit import EncodingDetector, UnicodeDammit

from ..document import Unreadable

_WESTERN = ("windows-1252", "latin-1")  # the second also takes the five bytes that the first leaves undefined
# What another encoding, or badly damaged UTF-8, looks like when it is read as a Western one.
_GARBLED = re.compile(r"[^\x00-\x7f]{4,}|[ÂÃâ][^\x00-\x7f]+")
_COLOUR_CODE_OR_NUL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")


def decode(data: bytes, is_html: bool) -> tuple[str, str]:
    """The text, and a caveat if some of it is garbled. Raises Unreadable if much of it is."""
    declared = EncodingDetector.find_declared_encoding(data, is_html) or "utf-8"
    decoded = UnicodeDammit(
        data,
        user_encodings=[json.detect_encoding(data), "utf-8", declared, *_WESTERN],
        exclude_encodings=["iso-8859-1"],  # a page that declares it means Windows-1252
    )
    text = decoded.unicode_markup or ""
    garbled = 0
    if decoded.original_encoding in _WESTERN:
        as_utf8 = data.decode("utf-8-sig", errors="replace")
        invalid = as_utf8.count("\N{REPLACEMENT CHARACTER}")
        beyond_ascii = len(as_utf8) - len(as_utf8.encode("ascii", errors="ignore"))
        if 2 * invalid <= beyond_ascii:  # UTF-8 with stray bytes: Windows-1252 is hardly ever valid as UTF-8
            text = as_utf8
            garbled = invalid
        else:
            garbled = sum(map(len, _GARBLED.findall(text)))
    if garbled + text.count("\0") > max(len(text) // 10, 2):
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252, nor a PDF, .docx or .xlsx file")
    return text, "some characters are not valid UTF-8; save it with the UTF-8 encoding" if garbled else ""


def tidy(text: str) -> str:
    """Changes only what nobody sees: line ends, colour codes, no-break spaces, and how accents are composed."""
    text = _COLOUR_CODE_OR_NUL.sub("", text)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    return unicodedata.normalize("NFC", text)
