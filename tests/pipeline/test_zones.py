from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polycrf.pipeline.zones import find_zones

# Each line starts with its kind: Body, Signature, Code, Quote or Introduction.
CASES = {
    "bottom posting": "I On 2 Mar 2026, Jo wrote:\nQ > One\nQ >> Two\nB Yes.\nQ > Three\nB No.",
    "wrapped attribution": "B Yes.\nI On 2 Mar 2026 at 10:00, Jo Lee\nI <jo@x.org> wrote:\nQ > A",
    "short attribution": "I Jo Lee schrieb:\nQ > Eins",
    "prose before a quote": "B Ask Tom about what Jo wrote:\nQ > One",
    "Outlook": "B Yes.\nI -----Original Message-----\nI From: Jo\nI Sent: Monday\nI To: Al;\n"
    "I  Bo\nI Subject: Hi\nQ One\nQ -- \nQ Jo",
    "fields alone": "B Ja.\nI Von: Jo\nI Gesendet: Montag\nI Betreff: Hallo\nQ Eins",
    "itinerary": "B From: London\nB To: Paris\nB Date: 3 May\nB Bring Jo.",
    "forward in marks": "I Begin forwarded message:\nQ > One\nB What do you think?",
    "forwarded code": "I ---- Forwarded by Jo ----\nQ import os\nQ import sys",
    "named marks": "Q Jo> One\nB Yes.",
    "spilled line": f"Q > {'word ' * 13}and\nQ Jo\nQ > more.",
    "short answer": f"Q > {'word ' * 13}who?\nB Jo\nQ > more.",
    "dashes": "B Yes.\nS -- \nS Jo Lee\nS Acme\nQ > One",
    "closing": "B Yes.\nS Best regards,\nS Jo Lee\nS Acme Ltd",
    "thanks in passing": "B Thanks,\nB that helps. I will ask Jo about it\nB Al",
    "patch, then a list": "B Fix:\nC --- a/x\nC +++ b/x\nC @@ -1,2 +1,2 @@\nC  same\nC -old\n"
    "C +new\nB - ask Jo\nB + and Al",
    "fence": "C ```\nC Jo\nC ```\nB Done.",
    "open fence": "B ```\nB Jo",
    "prose between fences": "C ```py title=a\nC x\nC ```\nB Ask Jo.\nC ```\nC y\nC ```",
    "prose in a fence": "B ```\nB Present: Jo and Al. We agreed to write.\nB ```",
    "prose about a diff": "B diff -u shows that Jo broke it.\nB new tests are coming",
    "prose about a traceback": "B Traceback (below) is from Jo\nB   and Al has it too",
    "for and against": "B --- Jo is against\nB +++ Al is in favour",
    "part of a patch": "C @@ -1,70 +1,80 @@\nC -old\nC +new\nB \nB - ask Jo\nB   and Al",
    "patch with an empty line": "C @@ -1,3 +1,3 @@\nC  same\nC \nC -old\nC +new\nB - ask Jo",
    "git": "C diff --git a/x b/x\nC index 1..2\nC --- a/x\nC +++ b/x\nC @@ -1 +1 @@\nC -a\nC +b",
    "roles": "B chair = Jo Lee;\nB minutes = Al Day;\nB sales(Bo Fox)\nB legal(Ed Roy)",
    "third level, like prompts": "Q >>> print it for Jo\nQ >>> import duties are paid by Al",
    "statements": "B Try\nC int n = size(Jo);\nC free(n);\nB and see.",
    "list with semicolons": "B invite Jo;\nB invite Al;\nB call Bo (today);\nB owner = Jo Lee",
    "prompts": "C >>> import os\nC >>> x = f(1)\nB Fine.",
    "third level": "Q >>> I asked Jo.\nQ >>> x = 1",
    "base64": f"B See:\nC {'QWx1' * 19}\nC {'Sm8y' * 19}\nC Sm8=\nB Jo",
    "a name after base64": f"C {'QWx1' * 19}\nB Anna",
    "a long word": f"B {'Nooo' * 12}\nB {'/' * 50}",
    "uuencode": f"C begin 644 a.zip\nC M{'2F.@' * 15}\nC #2F.*\nB JO LEE",
    "shouting": f"B M{'EET JO AT 10' * 5}\nB M{'EET AL AT 11' * 5}",
    "armour": "B -----BEGIN PGP SIGNED MESSAGE-----\nB Ask Jo.\nC -----BEGIN PGP SIGNATURE-----\n"
    "C Version: GnuPG v1\nC \nC QWx1\nC =Sm8y\nC -----END PGP SIGNATURE-----\nB Al",
    "prose between markers": "B -----BEGIN NOTES-----\nB Ask Jo.\nB -----END NOTES-----",
    "traceback": 'C Traceback (most recent call last):\nC   File "x"\nC KeyError: Jo\nB Why?',
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_each_line_has_its_zone(case, line_end):
    lines = CASES[case].split("\n")
    text = line_end.join(line[2:] for line in lines)
    kinds = "".join("BSCQI"[kind] * (end - start) for start, end, kind in find_zones(text))
    expected = "".join(line[0] * len(line[2:] + line_end) for line in lines)
    assert kinds == expected[: len(text)]


@given(st.lists(st.sampled_from([x[2:] for c in CASES.values() for x in c.split("\n")] + [""])))
def test_stretches_cover_any_text(lines):
    text = "\n".join(lines)
    stretches = find_zones(text)
    assert [0, *(end for _, end, _ in stretches)] == [*(s for s, _, _ in stretches), len(text)]
    assert all(one[2] != other[2] for one, other in pairwise(stretches))
