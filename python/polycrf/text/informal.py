"""The tokenizer for mail, posts and chat.

The text is first reduced to its outline: one byte for each character, which is the character
itself in ASCII and its class otherwise. One pattern then finds the tokens of any script, and
offsets into the outline are offsets into the text. Every repetition in the pattern is bounded,
or is consumed once it is scanned, so that the time is linear.
"""

import re
import unicodedata

import numpy as np

from polycrf.text.punkt import ABBREVIATIONS
from polycrf.text.sentences import sentence_ends
from polycrf.text.tokens import Tokens, cut_long_tokens, no_tokens

# The classes beyond ASCII. Only \xc0 and \xe0 (upper and other letters) are also known to
# sentences.py, with \xa1 (a full stop that needs no space after it).
_UPPER, _LOWER, _STOP = 0xC0, 0xE0, 0xA1
_MARK, _JOINER, _SYMBOL, _FLAG, _RULE, _ALONE = range(0xA2, 0xA8)

_LOOKALIKES = {
    **dict.fromkeys("\u2018\u2019\u02bc\xb4", ord("'")),
    **dict.fromkeys("\u201c\u201d\u201e\xab\xbb\u300d", ord('"')),
    **dict.fromkeys("\u3002\uff01\uff1f\u0964\u061f\u06d4", _STOP),
    **dict.fromkeys("\u2010\u2011", ord("-")),
    **dict.fromkeys("\n\r\f\x85\u2028\u2029", ord("\n")),
    **dict.fromkeys("\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\ufeff", ord(" ")),
    "\u200d": _JOINER,
}
_UNSPACED_SCRIPTS = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH KATA",
    "THAI",
    "LAO",
    "KHMER",
    "MYAN",
)


class _Classes(dict[int, int]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> int:
        self[code] = found = self._classify(chr(code))
        return found

    @staticmethod
    def _classify(character: str) -> int:
        category, code = unicodedata.category(character), ord(character)
        if character in _LOOKALIKES:
            return _LOOKALIKES[character]
        if character.isspace() or category == "Cc":
            return ord(" ")
        if code < 128:
            return code
        if category[0] == "M" or category == "Cf" or 0x1F3FB <= code <= 0x1F3FF:  # Skin tones.
            return _MARK
        if category[0] == "L":
            if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
                return _ALONE
            return _UPPER if category in ("Lu", "Lt") else _LOWER
        if category == "Nd":
            return ord("0")
        if 0x1F1E6 <= code <= 0x1F1FF:
            return _FLAG
        if 0x2500 <= code <= 0x259F or character == "\u2014":
            return _RULE
        return _SYMBOL if category in ("So", "Sm", "Cn") else _ALONE


_CLASSES = _Classes()
_ASCII_CLASSES = bytes(_CLASSES[code] for code in range(128)).ljust(256)
_QUOTE_MARKS = re.compile(rb"\n {0,8}+(?:>[> ]*+|\|[|> ]*(?<= ))")

_LETTER = r"A-Za-z\xc0\xe0"
_ALNUM = rf"{_LETTER}0-9"
_INNER = rf"{_ALNUM}\xa2\xa3"
_CLITIC = rf"(?i:s|m|d|ll|re|ve)(?![{_INNER}])"
_NOT = rf"[nN]'[tT](?![{_INNER}])"
_ABBREVIATION = "|".join(map(re.escape, sorted(ABBREVIATIONS)))
_RUN = "|".join(re.escape(mark) + "++" for mark in "-=_*#~+/\\<>^$%|`'")

# The first alternative that matches wins.
_TOKEN = re.compile(
    rf"""[ \n]*+(?:
      [{_LETTER}]++(?=[ \n,]) | ,                                   # most tokens
    | (?=[{_ALNUM}])(?:
        (?i:https?://|ftp://|file://|www\.)
          (?:[.,;:!?']{{0,8}}+(?:[\#-&*+\-/-9=@-Z\\^-~\xc0\xe0\xa2]|\([\w.,%-]{{0,64}}+\)))++
      | [{_INNER}_.+'-]{{1,64}}+@[{_INNER}-]{{1,63}}+(?:\.[{_INNER}-]{{1,63}}+){{1,8}}+   # address
      | (?=[A-Za-z]{{1,6}}+\.)(?:
          (?:[A-Za-z]\.){{2,8}}+(?![a-z0-9])                        # U.S.
        | (?i:{_ABBREVIATION})\.(?![a-z0-9.])
        | (?i:jan|feb|mar|apr|aug|sept?|oct|nov|dec|no|vol|fig)\.(?=\ ?[0-9])
        )
      | (?<![&/'])[A-HJ-Z\xc0]\.(?![a-z0-9.]) | I\.(?=\ [A-Z][a-z])  # an initial
      | [0-9]++(?:[-.,:/][0-9]++)++(?:st|nd|rd|th|s)?               # 713-853-1234, 10:30, 1,000.5
      | [A-Z]{{1,3}}&[A-Z]{{1,3}}(?![{_INNER}])                     # AT&T
      | [A-Za-z]{{1,6}}?(?={_NOT}) | {_NOT}                         # do n't
      | [dl]'(?=[A-Z\xc0])                                          # d' Alice
      | (?i:(?:e|re|co|non|pre|anti|mid)-(?=[a-z]))?                # e-mail
        [{_INNER}]++
        (?: _++[{_INNER}]++
          | '(?!{_CLITIC})[{_LETTER}][{_INNER}]*+                   # O'Neil
          | \.[a-z0-9][{_INNER}]*+                                  # enron.com, notes.txt
        )*+
      )
    | (?<![{_INNER}])(?:@|\#(?=[0-9]{{0,4}}[{_LETTER}]))[{_INNER}_]++   # @handle, #hashtag
    | '{_CLITIC}(?!'[^{_ALNUM}])                                    # Smith 's
    | (?:[:;]['-]?(?:\)++|\(++|[DPpO/|](?![/\\]))|<3++|\^_*+\^|-_++-)(?![{_ALNUM}])   # emoticons
    | &(?:amp|lt|gt|quot|nbsp|\#[0-9]{{2,5}});
    | =(?:09|20|0A|0D|3D)                                           # undecoded quoted-printable
    | \.++ | [!?]++ | {_RUN} | \xa6++
    | \xa5\xa5 | [^ \n]\xa2*+(?:\xa3\xa4?\xa2*+)*+                  # a flag; any other, or an emoji
    )""".encode(),
    re.VERBOSE,
)


class InformalTokenizer:
    """Keeps addresses, URLs, handles and emoji whole, and reads across wrapped and quoted lines."""

    name = "informal"

    def tokenize(self, text: str) -> Tokens:
        """The tokens and sentences of `text`. The quote marks that begin a line are no tokens."""
        plain = text.replace("\r\n", " \n") if "\r" in text else text
        if plain.isascii():
            marked = plain.encode().translate(_ASCII_CLASSES)
        else:
            marked = plain.translate(_CLASSES).encode("latin-1")
        outline = _QUOTE_MARKS.sub(_blank, b"\n" + marked)[1:].rstrip()
        if not outline:
            return no_tokens()
        pieces = _TOKEN.findall(outline)  # Each is a token with the white space before it.
        ends = np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
        starts = ends - np.fromiter(map(len, map(bytes.lstrip, pieces)), np.int64, len(pieces))
        starts, ends = cut_long_tokens(starts, ends)
        return Tokens(starts, ends, sentence_ends(text, marked, starts, ends))


def _blank(quote_marks: re.Match[bytes]) -> bytes:
    return b"\n".ljust(len(quote_marks[0]))
