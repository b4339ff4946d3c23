from pipeline.mailboxes import mbox, message, tag

PACKARD = '"Packard, Keith (X)" <KeithP@example.org>'


def rows(path):
    return {(row.name, row.address): row for row in tag(path).summary()}


def test_forms_and_address_join(tmp_path):
    path = mbox(
        tmp_path,
        message("Keith, hello", "b", parent="a"),
        message("ask Keith Packard, or Keith Packard", "c"),
        message("from Keith, or Packard", "a", sender=PACKARD),
        message("another Keith", "d"),
    )
    assert [tuple(row) for row in tag(path).summary()] == [
        (
            "Keith Packard",
            "PER",
            5,
            3,
            2,
            "keithp@example.org",
            ("Keith", "Keith Packard", "Packard"),
        ),
        ("Keith", "PER", 1, 1, 1, None, ("Keith",)),
    ]


def test_a_first_name_of_two_people_joins_neither(tmp_path):
    for rival in (
        message("hello", "b", parent="a", Cc="keith.smith@example.org"),
        message("```\nKeith Smith\n```", "b", parent="a"),
    ):
        found = rows(mbox(tmp_path, message("Keith, or Packard", "a", sender=PACKARD), rival))
        assert {key: row.forms for key, row in found.items()} == {
            ("Keith", None): ("Keith",),
            ("Keith Packard", "keithp@example.org"): ("Packard",),
        }


def test_namesakes_stay_apart(tmp_path):
    path = mbox(
        tmp_path,
        message("Keith", "a", sender="Keith Smith <one@example.org>"),
        message("Keith", "b", sender="Keith Smith <two@example.org>"),
        message("Keith Smith", "c"),
    )
    addresses = "one@example.org", "two@example.org", None
    assert rows(path).keys() == {("Keith Smith", address) for address in addresses}


def test_a_plain_text_is_its_own_thread(tmp_path):
    (tmp_path / "a.txt").write_text("I met Zoe Smith, and Zoe was well.")
    (tmp_path / "b.txt").write_text("So was Zoe.")
    assert [(row.name, row.mentions) for row in tag(tmp_path).summary()] == [
        ("Zoe Smith", 2),
        ("Zoe", 1),
    ]
