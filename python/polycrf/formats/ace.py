"""The names in an ACE annotation file, X.apf.xml. `formats.sgml` puts them on their text."""

import re
from xml.parsers import expat

from polycrf.formats.offsets import NUMBER, Quote
from polycrf.formats.source import Source

_NAME_TYPES = ("NAM", "NAME")


def read_names(source: Source) -> list[tuple[Quote, str]]:
    """The head of each mention by name, or its extent if it has no head, and the entity's type.

    The parser opens no other file, and entity declarations, which can expand without bound, are
    refused.
    """
    parser = expat.ParserCreate()
    names: list[tuple[Quote, str]] = []
    path: list[tuple[str, dict[str, str], int]] = []  # open elements, attributes and lines
    parts: dict[str, Quote] = {}
    characters: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if not path and tag.lower() != "source_file":
            raise source.error(f"expected ACE's <source_file>, not <{tag[:40]}>")
        named = {name.upper(): value.strip() for name, value in attributes.items()}
        path.append((tag.lower(), named, parser.CurrentLineNumber))
        characters.clear()

    def end(_: str) -> None:
        tag, attributes, line = path.pop()
        if tag == "charseq" and len(path) > 1 and path[-2][0] == "entity_mention":
            first, last = attributes.get("START", ""), attributes.get("END", "")
            if not (re.fullmatch(NUMBER, first) and re.fullmatch(NUMBER, last)):
                raise source.error("a charseq needs whole numbers as START and END", line)
            parts[path[-1][0]] = Quote(int(first), int(last) + 1, "".join(characters) or None, line)
        elif tag == "entity_mention":
            quote, label = parts.get("head") or parts.get("extent"), path[-1][1].get("TYPE")
            if attributes.get("TYPE", "").upper() in _NAME_TYPES:
                if quote is None or not label:
                    raise source.error("a mention needs a head, and its entity a TYPE", line)
                names.append((quote, label))
            parts.clear()

    def refuse(*_: object) -> None:
        message = "XML entity declarations are not read: write out the text that they stand for"
        raise source.error(message, parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = characters.append
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(source.text().lstrip(), True)
    except expat.ExpatError as error:
        message = f"this is not well-formed XML ({expat.ErrorString(error.code)}): repair it"
        raise source.error(message, error.lineno) from None
    return names
