"""The manual's examples run, its links resolve, and its references are complete."""

import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
import pytest

import polycrf
from labelling import EXAMPLES, Server
from polycrf.cli import main

ROOT = EXAMPLES.parent
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
GUIDES = [ROOT / "README.md", *sorted(DOCS.glob("guide-*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
STAND_INS = {
    "train.conll": "train.conll",
    "test.conll": "test.conll",
    "dev.conll": "test.conll",
    "tagged.conll": "test.conll",
    "archive.mbox": "inbox.mbox",
    "posts.txt": "inbox.mbox",
}
"""The example that stands in for each of the reader's own files."""
NEEDS_MORE = ("dask_executor", "Encoder(", "Vectors.read(", "Clusters.read(", "Phrases.read(")


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.name


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder but for the examples."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def confirm_a_message(arguments):
    """What a reader does in the labelling page."""
    server = Server(*arguments)
    try:
        _, page = server.do("show")
        first, last = page["focus"]
        accepted = [[name["first"], name["last"], name["label"]] for name in page["suggestions"]]
        labels = page["status"]["labels"]
        status, _ = server.do(
            "confirm", first=first, last=last, revision=0, labels=labels, accepted=accepted
        )
        assert status == 200
    finally:
        server.kill()


def run_session(block, run):
    """Runs each `$` line. The lines shown below it must be printed, but for their spacing."""
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, *shown = step.splitlines()
        program, *arguments = shlex.split(line)
        assert program == "polycrf"
        if arguments[0] == "label":
            confirm_a_message(arguments[1:])
            continue
        result = run(*arguments)
        assert result.exit_code == 0, f"{line}\n{result.output}"
        printed = [row.split() for row in result.stdout.splitlines()]
        for row in shown:
            assert row == "..." or row.split() in printed, f"{line}\n{result.stdout}"
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).exists()


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_a_guide_runs_from_top_to_bottom(page, folder, run):
    names = {"__name__": "__main__"}
    blocks = BLOCK.findall(text_of(page))
    assert "console" in dict(blocks)
    for language, block in blocks:
        if language == "console":
            run_session(block, run)
        elif language == "python":
            exec(block, names)


@pytest.fixture(scope="module")
def given():
    """The names that a page's examples take for granted."""
    corpus, dev = (polycrf.read(EXAMPLES / f"{part}.conll") for part in ("train", "test"))
    return {
        "__name__": "__main__",
        "np": np,
        "dataclass": dataclass,
        "replace": replace,
        "X": [[{"word": "12"}, {"word": "elm"}], [{"word": "elm"}, {"word": "road"}]],
        "y": [["number", "street"], ["street", "kind"]],
        "gold": dev,
        "other_labels": dev.labels,
        "polycrf": polycrf,
        "corpus": corpus,
        "dev": dev,
        "tagger": polycrf.train(corpus, ensemble=polycrf.Bagging(2)),
    }


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in GUIDES and "```python" in text_of(page)],
    ids=name_of,
)
def test_the_python_of_a_topic_runs(page, folder, given):
    for name, example in STAND_INS.items():
        shutil.copy(EXAMPLES / example, name)
    for name in ("more.jsonl", "labels.jsonl"):
        polycrf.write(given["dev"], name)
    for name in ("bags.crf", "knockouts.crf"):
        given["tagger"].save(name)
    names = dict(given)
    for language, block in BLOCK.findall(text_of(page)):
        if language == "python" and not any(need in block for need in NEEDS_MORE):
            exec(block, names)


def links(page):
    """Each file and anchor of the project that the page links to."""
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(page)))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(DOCS.glob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


COMMANDS = dict(commands())


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_a_command_with_just_its_options(name):
    page = text_of(DOCS / "commands.md")
    row = re.search(rf"^\| `polycrf {name} .*", page, re.MULTILINE)[0]
    listed = set(re.findall(r"--[\w-]+", row.replace(" -o ", " --output ")))
    shared = set(re.findall(r"--[\w-]+", page.partition("\n## ")[2])) | {"--help-all"}
    real = {each.opts[-1] for each in COMMANDS[name].params if isinstance(each, click.Option)}
    assert listed <= real <= listed | shared


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_a_screen_and_names_every_option(name, run):
    short = run(*name.split(), "--help").stdout
    assert len(short.splitlines()) <= 42
    options = [each for each in COMMANDS[name].params if isinstance(each, click.Option)]
    assert [each.opts[-1] for each in options if each.opts[-1] not in short] == []
    if "--help-all" in short:
        full = run(*name.split(), "--help-all").stdout
        described = re.findall(r"^  (?:-\w, )?(--[\w-]+)", full, re.MULTILINE)
        assert {*described, "--help-all"} == {"--help", *(each.opts[-1] for each in options)}


def test_the_reference_has_every_public_name():
    named = set(re.findall(r"`(\w+)[`(]", text_of(DOCS / "api.md")))
    methods = {
        name for name, value in vars(polycrf.Tagger).items() if callable(value) and name[0] != "_"
    }
    assert {*polycrf.__all__, *methods} - named == set()
