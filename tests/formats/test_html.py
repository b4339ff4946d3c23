"""Pages as browsers and editors save them."""

import pytest

import polycrf

PAGE = "<meta charset={}>\n<p>Zoë</p>"


@pytest.mark.parametrize(
    ("declared", "saved"),
    [("windows-1252", "cp1252"), ("windows-1252", "utf-8-sig"), ("utf-16", "utf-8"), ("", "utf-8")],
)
def test_a_page_is_read_as_a_browser_reads_it(tmp_path, declared, saved):
    (tmp_path / "a.html").write_bytes(PAGE.format(declared).encode(saved))
    assert polycrf.read(tmp_path / "a.html").documents[0].text == "Zoë"


def test_a_page_that_is_not_in_its_charset_is_refused(tmp_path):
    (tmp_path / "a.html").write_bytes(PAGE.format("utf-8").encode("cp1252"))
    with pytest.raises(polycrf.InputError, match=":2: this is not UTF-8"):
        polycrf.read(tmp_path / "a.html")
