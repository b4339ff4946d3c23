"""Which parts of a message are its body, quotes, signature and code.

Patterns run on the text with a line end added before and after it. They start at the line end
before a line, so a match's offsets cover the same lines, with their line ends, in the text itself.
Code is left out of results, so only what is unmistakably code counts as such.
"""

import re
from collections.abc import Iterator
from typing import TypeAlias

BODY, SIGNATURE, CODE, QUOTE, INTRODUCTION = range(5)
"""An introduction is the part of a quote that says whose it is: "Jo wrote:", or header fields."""
ZONE_NAMES = ("body", "signature", "code", "quote", "quote")

Stretch: TypeAlias = tuple[int, int, int]
"""Start, end and kind."""

_RUNS = re.compile(rb"\x00+|\x01+|\x02+|\x03+|\x04+")
_MARKS = r"[ \t>|]*+"
_QUOTED_LINE = r"\n {0,8}+(?:>|[A-Z][A-Za-z]{1,15}+>[ >]|\| (?![^\n]*\|))[^\n]*+"
# A mail program that wraps a quote again leaves the end of a long line without its mark.
_SPILLED_LINE = r"(?<=[^\n]{59}[^\n.?!:])(?<![.?!:][ \r])\n[^\s>][^\n]{0,25}+(?=\n>)"
_QUOTED = re.compile(rf"{_QUOTED_LINE}(?:{_QUOTED_LINE}|{_SPILLED_LINE})*+")
_BLANK_LINES = r"(?:\n[ \t\r]*+(?=\n)){0,4}+"
_QUOTE_FOLLOWS = re.compile(_BLANK_LINES + _QUOTED_LINE)

_SUBJECT = "Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp|Ämne|Тема|主题|件名"
_FIELD = (
    rf"\n{_MARKS}\*?(?:From|Sent|Sent by|To|[Cc][Cc]|Bcc|Date|Reply-To|{_SUBJECT}|Von|Gesendet|An"
    r"|Datum|De|Envoyé|À|Enviado(?: el)?|Para|Da|Inviato|Van|Verzonden|Aan|Från|Skickat|Till"
    r"|От|Отправлено|Кому|发件人|发送时间|收件人)[ \xa0]?[:\uff1a][^\n]*+"
)
_FIELDS = re.compile(rf"{_FIELD}(?:(?:\n{_MARKS}\S[^\n]*+){{0,12}}?{_FIELD}){{2,20}}+")
_FIELDS_FOLLOW = re.compile(rf"{_BLANK_LINES}(?={_FIELDS.pattern})")
_OF_MAIL = re.compile(f"@|{_SUBJECT}|Sent|Отправлено")
_SEPARATOR = re.compile(
    rf"\n{_MARKS}(?:-{{2,}}+ ?(?i:original message|forwarded|enclosed message|reply message"
    r"|ursprüngliche nachricht|weitergeleitete nachricht|message d'origine|message transféré"
    r"|mensaje (?:original|reenviado)|messaggio originale|oorspronkelijk bericht)"
    r"|Begin forwarded message:)[^\n]*+"
)
_LINE_END_COLON = re.compile(r":[ \t\r]*+(?=\n)")
_VERB = "(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|написал)"
_WROTE = re.compile(rf"\b{_VERB}|@[\w.-]+>:")
_DATED = re.compile(r"\d:\d\d|\d{4}|\d/\d|\w@\w|\w at \w+\.\w")
_NAME_WROTE = re.compile(rf"{_MARKS}(?:[^\sa-z]\S*+ ){{1,4}}+{_VERB} ?:")
_ON = re.compile(rf"{_MARKS}(?:On|Am|Le|El|Op|Il|Em|Den) [^\n]{{0,20}}\d")
_LONGEST_ATTRIBUTION = 300

_HUNK = re.compile(r"\n@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@[^\n]*+")
_HUNK_LINE = re.compile(r"\n(?:([-+ \\])[^\n]*+|(?=\r?\n)\r?)")
_STATEMENT = (
    r"\n[ \t]*+(?![^\n\"'=(]*+[=(][ ]?[A-Z][a-z]++[ ][A-Z][a-z]++[ ,;)])"  # not "chair = Jo Lee;"
    r"(?:[{}][ ;)]*+"
    r"|\#[ ]?(?:include[ ]?[<\"]|define[ ][A-Z_]{2}|ifn?def[ ]|endif)[^\n]*+"
    r"|(?:from[ ][\w.]++[ ])?import[ ][\w.*]++(?:,[ ]?\w++|[ ]as[ ]\w++)*+;?"
    r"|(?:def|class)[ ]\w++\([^\n]*\):"
    r"|(?:if|for|while|switch)[ ]?\([^\n]*\)[ ]?\{"
    r"|return[ ][^\s;]++;"
    r"|(?:[a-z_][\w*]*+[ ]\*?){0,2}[a-z_][\w.\[\]>-]*+"  # an assignment or a call
    r"(?:[ ]?[-+*|]?=[ ]?(?:[^\n]*;|[\w.]*+[(\[][^\n]*[)\]]|[-\d.]++)|\([^\n]*\);)"
    r"|[a-z_][\w.]*+\([^\n]*\)"
    r")[ \t\r]*+(?=\n)"
)
_CODE = re.compile(
    r"\n(?:diff -[^\n]*+(?=\n(?:index|---|(?:new|deleted) file|old mode|similarity) )"
    r"(?:\n(?:index|new|deleted|old|similarity|rename) [^\n]*+){0,5}+"
    r"|--- [^\n]*+\n\+\+\+ [^\n]*+(?=\n@@ )"
    r"| \S++ ++\| ++\d++ [-+]++(?=\r?\n)"
    r"|Traceback \((?:most recent call|innermost) last\)[^\n]*+"
    r"(?:\n  [^\n]*+)++(?:\n[\w.]*(?:Error|Exception)\b[^\n]*+)?"
    r")"
)
# Base64 has digits and both cases, which tells it from a rule or a long word.
_BASE64_LINE = r"\n[ \t]*+(?=\S*\d)(?=\S*[a-z])(?=\S*[A-Z])[A-Za-z0-9+/]{40,}+={0,2}+[ \r]*+(?=\n)"
_ENCODED = re.compile(
    rf"(?:{_BASE64_LINE})++(?:\n[ \t]*+[A-Za-z0-9+/]++==?[ \r]*+(?=\n))?"
    r"|\nbegin [0-7]{3,4} [^\n]++(?:\nM[ -`]{60}\r?(?=\n))++(?:\n[!-L][!-`]{4,60}+\r?(?=\n))?"
    r"|\n-----BEGIN (PGP (?!SIGNED)[A-Z ]{1,20}+|CERTIFICATE)-----\r?"
    r"(?:\n(?:\w++: [^\n]*+|[A-Za-z0-9+/=]*+[ \r]*+(?=\n)))*+\n-----END \1-----\r?"
)
_STATEMENTS = re.compile(rf"{_STATEMENT}(?:{_STATEMENT})++")
_FENCED = re.compile(r"\n {0,3}+```[^\n`]*+(?:\n(?! {0,3}```)[^\n]*+)*+\n {0,3}+```++[ \r]*+")
# Five words in a row that open a line are prose, unless the line goes on as a statement would.
_PROSE = re.compile(
    r"\n[ \t]*+(?:[-*] |\d++\. )?(?:[^\W\d_]++(?:['\u2019-]\w++)?[,.:]? ){4}"
    r"[^\W\d_][^\n={}\[\]]*+\n"
)
_PROMPT = re.compile(
    r">>> (?:import [\w.]++(?: as \w++)?(?:[,;]|\s*$)|from \S+ import |print (?!\w++ \w)"
    r"|[a-z_][\w.]*+(?: ?=|[(\[]|\s*$))"
)

_SIGNATURE = re.compile(
    r"\n(?:(?:-- ?|-----BEGIN PGP SIGNATURE-----|_{20,}+(?=\n[^\n]*mailing list))\r?"
    r"(?:\n[^\n]*+){1,20}+"
    r"|Sent from my [^\n]{1,40}+"
    r"|[ \t]*+(?i:(?:(?:best|kind|warm|many) )?(?:regards|wishes|thanks)|best|cheers|sincerely"
    r"|thank you|yours(?: sincerely| truly)?)[,.!]?[ \r]*+"
    r"(?:\n++(?:[^\sa-z][^\n]{0,60}+(?<![?!:])(?<![a-z]{4}\.)|\S++|[ \r]++)(?=\n)){1,12}+"
    r"(?=\s*+\Z|\s*\n-- ?\r?\n))"
)


def find_zones(text: str) -> list[Stretch]:
    """Stretches that cover the text, in order. Blank lines go with what they follow."""
    lines, kinds = f"\n{text}\n", bytearray(len(text) + 2)

    def paint(start: int, end: int, kind: int) -> None:
        kinds[start:end] = bytes([kind]) * (end - start)

    for match in _QUOTED.finditer(lines):
        is_prompted = all(map(_PROMPT.match, match[0][1:].split("\n")))
        paint(*match.span(), CODE if is_prompted else QUOTE)
    for start, end in _code(lines):
        paint(start, end, CODE)
    introductions = sorted(span for span in _introductions(lines) if kinds[span[0]] != CODE)
    # What follows an introduction without quote marks is quoted to the end of the message.
    for start, end in introductions:
        if (
            kinds[start] == BODY
            and not _QUOTE_FOLLOWS.match(lines, end)
            and not _FIELDS_FOLLOW.match(lines, end)
        ):
            paint(start, len(kinds), QUOTE)
            break
    for start, end in introductions:
        paint(start, end, INTRODUCTION)
    for start, end in [run.span() for run in _RUNS.finditer(kinds) if not kinds[run.start()]]:
        for match in _SIGNATURE.finditer(lines, start, end + 1):
            paint(match.start(), min(match.end(), end), SIGNATURE)

    stretches: list[Stretch] = []
    for run in _RUNS.finditer(kinds, 0, len(text)):
        start, end = run.span()
        if stretches and (kinds[start] == stretches[-1][2] or text[start:end].isspace()):
            stretches[-1] = stretches[-1][0], end, stretches[-1][2]
        else:
            stretches.append((start, end, kinds[start]))
    return stretches


def _introductions(lines: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _SEPARATOR.finditer(lines))
    yield from (match.span() for match in _FIELDS.finditer(lines) if _OF_MAIL.search(match[0]))
    for colon in _LINE_END_COLON.finditer(lines):
        end = colon.end()
        start = lines.rfind("\n", 0, end)
        if end - start > _LONGEST_ATTRIBUTION or not _WROTE.search(lines, start, end):
            continue
        above = lines.rfind("\n", 0, start)
        if not _ON.match(lines, start + 1) and above >= 0 and _ON.match(lines, above + 1):
            start = start if lines[start - 1] in ".?!:" else above  # It was wrapped.
        dated = _DATED.search(lines, start, end)
        if (dated and _ON.match(lines, start + 1)) or (
            (dated or _NAME_WROTE.match(lines, start + 1)) and _QUOTE_FOLLOWS.match(lines, end)
        ):
            yield start, end


def _code(lines: str) -> Iterator[tuple[int, int]]:
    for pattern in (_CODE, _STATEMENTS, _ENCODED):
        yield from (match.span() for match in pattern.finditer(lines))
    yield from (block.span() for block in _FENCED.finditer(lines) if not _PROSE.search(block[0]))
    for hunk in _HUNK.finditer(lines):
        # A hunk says how many lines it has, so a list that follows it is not taken for a patch.
        old, new, end = int(hunk[1] or 1), int(hunk[2] or 1), hunk.end()
        gap = None
        while (old > 0 or new > 0) and (line := _HUNK_LINE.match(lines, end)):
            if not (gap or line[1]):
                gap = end
            old -= line[1] not in ("+", "\\")
            new -= line[1] not in ("-", "\\")
            end = line.end()
        # One that does not add up was cut short, and ends at its first empty line.
        yield hunk.start(), gap if gap and (old or new) else end
