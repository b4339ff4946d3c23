"""From the bytes of mail to text."""

import binascii
import codecs
from functools import lru_cache

import webencodings

from polycrf.formats.source import SURROGATES

# The web's table of labels suits mail, except for these. UTF-8 extends ASCII.
_MAIL_LABELS = {
    "us-ascii": "utf-8",
    "ascii": "utf-8",
    "ansi_x3.4-1968": "utf-8",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-kr": "iso2022_kr",
    "hz-gb-2312": "hz",
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
    "utf-16": "utf-16",
    "utf-32": "utf-32",
    "cp850": "cp850",
    "ibm850": "cp850",
    "ibm437": "cp437",
    "cp932": "cp932",
    "cp949": "cp949",
}
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64 + b"="))


@lru_cache(maxsize=256)
def _codec(charset: str) -> codecs.CodecInfo:
    label = charset.strip(" \t\"'").lower()
    if label in _MAIL_LABELS:
        return codecs.lookup(_MAIL_LABELS[label])
    known = label.isascii() and webencodings.lookup(label)
    return known.codec_info if known and known.name != "replacement" else codecs.lookup("utf-8")


def to_text(data: bytes, charset: str) -> str:
    """The text in its declared charset, or UTF-8 if none is known. A bad byte gives U+FFFD."""
    codec = _codec(charset)
    text = codec.decode(data, "replace")[0].removeprefix("\ufeff")
    return SURROGATES.sub("\ufffd", text) if codec.name == "utf-7" else text


def from_base64(data: bytes) -> bytes:
    """The decoded bytes. Padding may be missing, or stand between blocks that were joined."""
    blocks = data.translate(None, _NOT_BASE64).split(b"=")
    return b"".join(
        binascii.a2b_base64((block[:-1] if len(block) % 4 == 1 else block) + b"==")
        for block in blocks
        if len(block) > 1
    )
