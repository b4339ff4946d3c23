"""The fixed lines that mail programs and their users put around a message.

The open corpora hold few of these, so they are made from templates, with the corpora's own names.
"""

import re
from itertools import chain
from string import ascii_letters, digits

from polycrf import Document, Span
from polycrf.text.building import build_corpus

# Fields in capitals are names of people.
OPENINGS = (
    "{FIRST},",
    "{FIRST}:",
    "{FIRST} -",
    "Hi {FIRST},",
    "Hello {FIRST},",
    "Dear {FIRST},",
    "Hey {FIRST}",
    "{FIRST} and {OTHER},",
    "{FIRST}/{OTHER},",
    "Hi all,",
    "Hi,",
    "Dear list,",
    "Folks,",
    "On {date}, {FULL} wrote:",
    "On {date} at {time}, {FULL} <{address}> wrote:",
    "{FULL} <{address}> writes:",
    '"{FULL}" <{address}> on {digits} {time}',
    "{FULL} wrote:",
    "-----Original Message-----\nFrom: {FILED}\nSent: {date} {time}\n"
    "To: {filed_list}\nCc: {filed_list}\nSubject: RE: {topic}",
    "-----Original Message-----\nFrom: {FULL} [mailto:{address}]\nSent: {date} {time}\n"
    "To: {filed_list}\nSubject: FW: {topic}",
    "---------- Forwarded message ----------\nFrom: {FULL} <{address}>\nDate: {date}\n"
    'Subject: {topic}\nTo: "{FILED}" <{address}>, "{FULL}" <{address}>',
    "---------------------- Forwarded by {FULL}/{route} on {digits} {time} ----------------------",
    "{FULL}@{unit}\n{digits} {time}\nTo: {routed_list}\ncc: {routed_list}\nSubject: Re: {topic}",
    "{FULL}\n{digits} {time}\nTo: {routed_list}\ncc:\nSubject: {topic}",
    "From: {FULL} on {digits} {time}\nTo: {full_list}\nCc: {full_list}\nSubject: {topic}",
)
CLOSINGS = (
    "{FIRST}",
    "{FULL}",
    "-{FIRST}",
    "-- {FIRST}",
    "Thanks,\n{FIRST}",
    "Thanks, {FIRST}",
    "Thanks.\n\n{FIRST}",
    "Regards,\n\n{FULL}",
    "Best regards,\n{FULL}\nPhone: {phone}\nFax: {phone}",
    "Cheers,\n{FIRST}",
    "Best,\n{FIRST}",
    "Sincerely,\n{FULL}\n{address}",
    "--\n{FULL} <{address}>",
    "Signed-off-by: {FULL} <{address}>\nReviewed-by: {FULL} <{address}>",
    "{FULL}, Ph.D.\n{address}",
    "{noise}\n{noise}",
    "{FULL}\n{word} at {word}.org",
    "Thanks",
    "Cheers",
    "{rule}\n{word} mailing list\n{address}",
    "{rule}",
    "{rule} {topic} {rule}",
    "{rule}\n{rule}",
    "Content-Type: text/plain; charset=us-ascii\nContent-Transfer-Encoding: 7bit",
    "- {camel}.doc",
    "{word} = {camel}({word}, {constant});",
    "from {word} import {camel}",
    "#define {constant} {word}_{word}",
    '  File "{word}.py", line 12, in {word}_{word}\n{camel}Error: {topic}',
)
_FIELD = re.compile(r"\{(\w+)\}")
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"


class Frames:
    """Makes messages: an opening, a few sentences of `documents`, and a closing."""

    def __init__(self, documents, people, random):
        self._random = random
        self._sentences = [own for document in documents for own in document if 4 < len(own) < 20]
        pairs = [name for name in people if len(name) == 2 and all(map(_is_plain, name))]
        self._firsts, self._lasts = (sorted(set(names)) for names in zip(*pairs, strict=True))
        tokens = chain.from_iterable(self._sentences)
        self._words = sorted(
            {w for w, label in tokens if label == "O" and w.isalpha() and w.islower()}
        )

    def messages(self, count):
        """Documents, as `corpora.documents_of` gives them."""
        pick = self._random.choice
        return [
            [*self._filled(pick(OPENINGS)), pick(self._sentences), *self._filled(pick(CLOSINGS))]
            for _ in range(count)
        ]

    def _filled(self, template):
        for name, item, mark in (
            ("filed_list", "{FILED}", "; "),
            ("full_list", "{FULL}", self._random.choice((", ", "; "))),
            ("routed_list", "{FULL}/{route}@{unit}", ", "),
        ):
            template = template.replace(
                f"{{{name}}}", mark.join([item] * self._random.randint(1, 3))
            )
        text, spans = "", []
        for at, piece in enumerate(_FIELD.split(template)):
            value = self._value(piece) if at % 2 else piece
            if at % 2 and piece.isupper():
                spans.append(Span(len(text), len(text) + len(value), "PER"))
            text += value
        corpus = build_corpus([Document("", text, spans)])
        tokens = list(zip(corpus.words, corpus.labels.strings(), strict=True))
        return [tokens[start:end] for start, end in corpus.sequences["sentence"]]

    def _value(self, field):
        pick, number = self._random.choice, self._random.randint
        first, last, word = pick(self._firsts), pick(self._lasts), pick(self._words)
        if self._random.random() < 0.15:  # A surname that no table knows.
            last = last[:4] + pick(self._lasts)[-4:].lower()
        middle = pick(["", "", "", "", f" {pick(self._lasts)[0]}", f" {pick(self._lasts)[0]}."])
        style = pick([str] * 10 + [str.upper, str.lower])
        day, month = pick(_DAYS.split()), pick(_MONTHS.split())

        def unit():
            return pick([pick(self._words)[:3].upper(), pick(self._words)[:4].title()])

        return {
            "FIRST": style(first),
            "OTHER": first,
            "FULL": style(f"{first}{middle} {last}"),
            "FILED": f"{last}, {first}{middle}",
            "address": f"{pick([first, first[0]])}{pick(['.', '', '_'])}{last}@{word}.com".lower(),
            "date": pick(
                [f"{day}, {month} {number(1, 28)},", f"{day[:3]}, {number(1, 28)} {month[:3]}"]
            )
            + f" {number(1995, 2025)}",
            "digits": f"{number(1, 12):02}/{number(1, 28):02}/{number(1995, 2025)}",
            "time": f"{number(1, 12):02}:{number(0, 59):02} {pick(['AM', 'PM'])}",
            "phone": f"({number(200, 999)}) {number(200, 999)}-{number(1000, 9999)}",
            "route": f"{unit()}/{unit()}",
            "unit": unit(),
            "topic": pick([str.capitalize, str.title, str])(f"{word} {pick(self._words)}"),
            "rule": pick("-=_#*~+") * number(3, 70),
            "word": word,
            "noise": "".join(self._random.choices(ascii_letters + digits, k=number(12, 70))),
            "camel": word.title() + pick(self._words).title(),
            "constant": f"{word}_{pick(self._words)}".upper(),
        }[field]


def _is_plain(word):
    return word.isalpha() and word.istitle() and len(word) > 1
