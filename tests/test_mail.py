import email
import email.policy
import gzip
import io
import mailbox
import pickle
import warnings
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polycrf
from polycrf import InputError, InputWarning
from polycrf.formats import mail
from polycrf.formats.mail import limits, mailboxes
from polycrf.formats.mail.headers import addresses
from polycrf.formats.mail.html import html_to_text
from polycrf.formats.source import Source


def compose(text="Ask Zoë.\n", number=0, **content):
    message = EmailMessage()
    message["From"] = '"Küpper, Jo" <jo@example.org>'
    message["Subject"] = "Grüße aus Köln und aus 東京, " * 3 + str(number)
    message["Message-ID"] = f"<{number}@example.org>"
    if number:
        message["In-Reply-To"] = f"<{number - 1}@example.org>"
    message.set_content(text, **content)
    return message


def elaborate():
    message = compose(cte="quoted-printable")
    message.add_alternative("<p>Ask <b>Zoë</b> in HTML.</p>", subtype="html", cte="base64")
    message.add_attachment(
        bytes(range(256)), "application", "pdf", filename="résumé " * 12 + ".pdf"
    )
    message.add_attachment("Not read.", filename="notes.txt")
    message.add_attachment(compose("Forwarded by Åsa.\n", charset="latin-1"))
    for number, part in enumerate(part for part in message.walk() if part.is_multipart()):
        if part.get_content_maintype() == "multipart":
            part.set_boundary("b" * (number + 1))
    return message


def decode(data):
    return mail.decode(mail.RawMessage(bytes(data), "m.eml", 1, None))


def read(path):
    return list(mail.read(Source.of(path)))


def mbox_of(*messages):
    return b"".join(b"From jo Mon May  2 16:07:05 2005\n" + bytes(m) + b"\n" for m in messages)


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("charset", "text"),
    [("utf-8", "Zoë 😀"), ("latin-1", "Zoë"), ("koi8-r", "Жанна"), ("iso-2022-jp", "田中")],
)
def test_charsets_and_transfer_encodings(charset, text, cte):
    message = compose(f"{text} " * 40 + "\n", charset=charset, cte=cte)
    document = decode(message)
    assert document.text == f"{text} " * 40 + "\n"
    assert document.headers["Subject"] == message["Subject"]
    assert addresses(document.headers["From"]) == [("Küpper, Jo", "jo@example.org")]


def test_alternatives_attachments_and_enclosed_messages():
    document = decode(elaborate())
    assert document.text.startswith("Ask Zoë.\n\n---------- Enclosed message ----------\nFrom: ")
    assert document.text.endswith("0\n\nForwarded by Åsa.\n")
    assert document.meta["attachments"] == ["résumé " * 12 + ".pdf", "notes.txt"]


@pytest.mark.parametrize(
    ("fields", "body", "expected"),
    [
        (b"Content-Type: text/plain; format=flowed; delsp=yes", b"> An \n> na\nb", "> Anna\nb"),
        (b"Content-Transfer-Encoding: BASE64", b"QW5uYQ\n-- \nList", "Anna\n-- \nList"),
        (b"Content-Transfer-Encoding: base64", b"QQ==\nbm5h", "Anna"),
        (b"Content-Transfer-Encoding: x-uuencode", b"begin 644 a\n$06YN80``\n`\nend\n", "Anna"),
        (b"Content-Transfer-Encoding: uue", b"$06YN80XX\n", "Anna"),
        (b"Content-Type: multipart/mixed; boundary=never", b"Anna", "Anna"),
        (b"Content-Type: multipart/mixed; boundary=b", b"--b\n\nAnna\n--bb", "Anna\n--bb"),
        (b"Content-Type: text/html", b'<meta charset="latin1"><p>Zo\xeb', "Zoë"),
        (b"Content-Type: text/plain; charset=iso-8859-1", b"Jo\x92s", "Jo\u2019s"),
        (b"Content-Type: text/plain; charset=rot13", "Zoë".encode(), "Zoë"),
    ],
)
def test_irregular_bodies(fields, body, expected):
    assert decode(fields + b"\n\n" + body).text == expected


def test_html_keeps_lines_and_quotes_and_drops_what_is_not_shown():
    html = """<style>p {}</style><div style="DISPLAY: none">Hidden</div><div>Hi <b>An</b>na
        Lee &amp; Jo,<br>yes</div><blockquote><p>One<p>Two<blockquote>Three</blockquote>
        </blockquote>
        <table><tr><td>a<td>b</table><script>x()</script><!-- y --><pre>c\n  d</pre>"""
    expected = "Hi Anna Lee & Jo,\nyes\n\n> One\n>\n> Two\n>\n> > Three\n\na\tb\n\nc\n  d"
    assert html_to_text(html) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("jo at example.org (Jo Lee)", [("Jo Lee", "jo@example.org")]),
        ("Lee, Jo <jo@x.org>, bo@x.org", [("Lee, Jo", "jo@x.org"), ("", "bo@x.org")]),
        ('team: "Jo \\"J\\" Lee" <jo@x.org>;', [('Jo "J" Lee', "jo@x.org")]),
        ("Jo Lee; Bo Ek", [("Jo Lee", ""), ("Bo Ek", "")]),
        ("jo, bo@x.org", [("jo", ""), ("", "bo@x.org")]),
        ("undisclosed-recipients:;", []),
    ],
)
def test_addresses(value, expected):
    assert addresses(value) == expected


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir])
def test_mailboxes_that_python_wrote(tmp_path, kind):
    texts = ["Hi Zoë\n\nFrom here on\nNote: no\n", "Two\n", "Three\n"]
    box = kind(tmp_path / "box")
    for number, text in enumerate(texts):
        (box.add_folder("Sent") if number == 2 and kind is mailbox.Maildir else box).add(
            compose(text, number)
        )
    box.close()
    if kind is mailbox.Maildir:
        (tmp_path / "box/tmp/partial").write_bytes(bytes(compose()))
        (tmp_path / "box/dovecot.index").write_bytes(b"\0\1")
    corpus = polycrf.read(tmp_path / "box")
    assert sorted(document.text for document in corpus.documents) == sorted(texts)
    assert sorted(corpus.threads["reply"].paths()) == ["/", "/1", "/1/1"]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf\n\n" + data,
        lambda data: data.replace(b"Subject:", b"SUBJECT:").replace(b"Content-T", b"content-t"),
        lambda data: data.replace(b"From jo Mon May  2 16:07:05 2005", b"From jo@example.org"),
    ],
)
def test_variants_of_an_mbox_give_the_same_documents(tmp_path, change):
    path, data = tmp_path / "archive.txt", mbox_of(elaborate(), compose(number=1))
    path.write_bytes(data)
    expected = read(path)
    path.write_bytes(change(data))
    assert mail.recognises(Source.of(path))
    assert read(path) == expected
    assert len(expected) == 2


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_thunderbird_has_deleted_is_left_out(tmp_path, line_end):
    text = "".join(
        f"From - Mon Mar  2 09:00:00 2026\nX-UIDL: 1\nX-Mozilla-Status: {status}\n"
        f"From: jo@example.org\n\nX-Mozilla-Status: 0008\n{status}\n\n"
        for status in ("0001", "0009", "8000", "001a")
    )
    (path := tmp_path / "Inbox").write_text(text, newline=line_end)
    with pytest.warns(InputWarning, match="deleted or moved them: 2"):
        found = [(message.id[-2:], message.text.split()[-1]) for message in read(path)]
    assert found == [("#1", "0001"), ("#3", "8000")]


def test_an_empty_mbox_has_no_message(tmp_path, recwarn):
    (path := tmp_path / "Trash.mbox").touch()
    assert (read(path), len(recwarn)) == ([], 0)


def test_a_gzipped_mbox(tmp_path):
    path, data = tmp_path / "May.txt.gz", gzip.compress(mbox_of(compose(), compose()))
    path.write_bytes(data)
    assert len(polycrf.read(path).documents) == 2
    path.write_bytes(data[:-20])
    with pytest.raises(InputError, match=r"May\.txt\.gz"):
        read(path)


@pytest.mark.parametrize("chunk", [40, 41, 333, 1 << 20])
def test_splitting_does_not_depend_on_the_chunks(monkeypatch, chunk):
    monkeypatch.setattr(mailboxes, "_CHUNK", chunk)
    monkeypatch.setattr(mailboxes, "MAX_MESSAGE_BYTES", 3000)
    bodies = [b"To: a\n\nFrom Monday 10:30 on\nNote: x\n", b"To: b\n\n" + b"x\n" * 5000, b"To: c\n"]
    raw = list(mailboxes.split_messages(io.BytesIO(mbox_of(*bodies)), "box"))
    assert [(m.data, m.line) for m in raw] == [(bodies[0], 1), (None, 7), (bodies[2], 5011)]
    assert mail.decode(pickle.loads(pickle.dumps(raw[2]))).id == "box#3"


NEST = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n"
PAST_LIMITS = {
    "parts are nested": b"".join(NEST % (n, n) for n in range(5000)),
    "nested deeper": b"Content-Type: message/rfc822\n\n" * 5000,
    "more parts": NEST % (1, 1) + b"\nx\n--1\n" * limits.MAX_PARTS,
    "header is over": b"To: a\n" + b" b\n" * limits.MAX_HEADER_BYTES,
    "text is over": b"To: a\n\n" + b"x" * (limits.MAX_TEXT_BYTES + 1) + b"\n",
    "HTML is nested": b"Content-Type: text/html\n\n" + b"<div>" * 100_000 + b"\n",
}


@pytest.mark.parametrize("reason", PAST_LIMITS)
def test_a_message_past_a_limit_is_reported_and_the_rest_go_on(tmp_path, reason):
    (tmp_path / "box").write_bytes(mbox_of(b"To: a\n\nOne\n", PAST_LIMITS[reason], compose()))
    with pytest.warns(InputWarning) as caught:
        assert [document.text for document in read(tmp_path / "box")] == ["One\n", "Ask Zoë.\n"]
    first, summary = (str(warning.message) for warning in caught)
    assert "box:6: message left out" in first
    assert reason in first
    assert summary.startswith("1 of 3 messages")


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "no mail header"), ("To: a\n\nb".encode("utf-16"), "UTF-16")]
)
def test_a_file_that_is_no_message_is_reported(tmp_path, content, reason):
    (tmp_path / "m.eml").write_bytes(content)
    with pytest.warns(mail.UnreadableMessage, match=reason):
        assert read(tmp_path / "m.eml") == []


def test_bytes_outside_the_charset_are_reported(tmp_path):
    (tmp_path / "m.eml").write_bytes(b"To: a\n\nZo\xeb")
    with pytest.warns(InputWarning, match=r"m\.eml:1: some characters"):
        assert read(tmp_path / "m.eml")[0].text == "Zo\ufffd"


SPLICES = st.binary(max_size=4) | st.sampled_from(
    [
        *(b"\n", b"\n\n", b"\r", b"--b\n", b'"', b"(", b"=?", b"*0*=x''%ff", b"\xff", b"\0"),
        *(b"=?utf-7?q?+2AA-?=", b"=?utf-16?b?A?=", b"\nContent-Type: text/html; charset=\xff\n"),
        *(b"\nContent-Transfer-Encoding: uue\n", b"\nContent-Transfer-Encoding: base64\n"),
    ]
)
SAMPLE = mbox_of(elaborate(), compose("<p>Zoë<br>&#xD800;</p>", subtype="html"))


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 40), SPLICES), max_size=12))
def test_mutated_mail_gives_valid_text_or_a_warning(edits):
    data = bytearray(SAMPLE)
    for place, length, splice in edits:
        data[place : place + length] = splice
    raw = list(mailboxes.split_messages(io.BytesIO(data), "box"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        documents = list(mail.decode_all(raw))
    assert len(documents) + sum(w.category is mail.UnreadableMessage for w in caught) == len(raw)
    for document in documents:
        people = [part for person in addresses(document.headers.get("From", "")) for part in person]
        strings = [*document.headers.values(), *document.meta.get("attachments", []), *people]
        assert not any("\ud800" <= c <= "\udfff" for c in "".join([document.text, *strings]))


def test_real_lists(data):
    corpus = polycrf.read(data / "mail/lists/2001-November.txt")
    senders = [addresses(document.headers["From"])[0] for document in corpus.documents]
    assert len(senders) == 164
    assert ("Jochen Küpper", "jochen@jochen-kuepper.de") in senders
    assert len(polycrf.read(data / "mail/lists/3GPP_TSG_SA_WG4_EVS.mbox").documents) == 50


@pytest.mark.filterwarnings(
    "ignore:.*some characters", "error::polycrf.formats.mail.UnreadableMessage"
)
def test_real_messages_agree_with_the_email_package(data):
    compared = 0
    for path in (data / "mail").rglob("*.eml"):
        (document,) = read(path)
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        body = message.get_body(("plain",))
        if body and not message.defects and body.get_content_charset() != "x-unknown":
            expected = body.get_content().replace("\r\n", "\n").strip()
            if expected.isprintable() or not set(expected) & set("\ufffd\x82"):
                assert expected in document.text, path
                compared += 1
    assert compared > 60


def test_a_saved_html_message(tmp_path):
    (tmp_path / "m.HTM").write_bytes(b'<meta charset="windows-1252"><p>Zo\xeb<br>Lee')
    assert polycrf.read(tmp_path / "m.HTM").documents[0].text == "Zoë\nLee"


@pytest.mark.filterwarnings("ignore:.*some characters")
def test_the_whole_folder_of_samples_reads(data):
    files = [p for p in (data / "mail").rglob("*") if p.is_file() and p.name != "LICENSE"]
    assert len(polycrf.read(data / "mail").documents) == len(files) - 2 + 164 + 50
