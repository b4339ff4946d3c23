import multiprocessing
import os
import sys
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np
import pytest

import polycrf
from pipeline.mailboxes import mbox, message, name_tagger, names, tag
from polycrf.features import Threads, WordFunction
from polycrf.pipeline import batches, survey

forks = pytest.mark.skipif(sys.platform != "linux", reason="the tagger cannot be pickled")


def forked_workers():
    """Other tests leave joblib's workers behind."""
    return [child for child in multiprocessing.active_children() if "Fork" in child.name]


@pytest.fixture
def scattered(tmp_path, monkeypatch):
    """Threads of 1 to 4 messages, shuffled over a file of many tasks and batches."""
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1500)
    monkeypatch.setattr(survey, "_TASK_BYTES", 3000)
    messages = [
        message(
            f"> tell Zoe about {thread} {step - 1}\n" * bool(step)
            + f"tell Zoe about {thread} {step}",
            f"{thread}.{step}",
            parent=step and f"{thread}.{step - 1}",
        )
        for thread in range(24)
        for step in range(1 + thread % 4)
    ]
    return mbox(tmp_path, *np.random.default_rng(0).permutation(messages))


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_features_see_whole_threads_on_any_number_of_workers(scattered, workers):
    whole = polycrf.read(scattered)
    sizes = whole.threads["reply"].sizes()
    labelled = [
        replace(document, spans=[polycrf.Span(0, len(document.text), f"SIZE{size}")])
        for document, size in zip(whole.documents, sizes, strict=True)
    ]
    corpus = polycrf.text.building.build_corpus(labelled)
    tagger = polycrf.train(corpus, features=Threads(), c1=0, c2=0.01)
    found = list(polycrf.tag_files(scattered, tagger, keep_all=True, workers=workers))
    assert [each.document for each in found] == list(tagger.annotate(whole).documents)
    assert [each.entities[0].label for each in found] == [f"SIZE{size}" for size in sizes]
    assert [each.thread - 1 for each in found] == whole.threads["reply"].thread_ids().tolist()


def test_a_thread_in_parts_still_loses_its_quotes(scattered, monkeypatch):
    monkeypatch.setattr(batches, "MAX_THREAD_CHARACTERS", 200)
    assert names(scattered, workers=1) == [["Zoe"]] * 60


@forks
def test_workers_end_when_the_reader_stops_or_one_dies(scattered):
    messages = iter(tag(scattered, workers=2))
    next(messages)
    assert len(forked_workers()) == 2
    messages.close()
    assert not forked_workers()
    dying = replace(name_tagger(), features=WordFunction(lambda _: os._exit(1), "exit"))
    with pytest.raises(ChildProcessError, match="worker process ended"):
        list(polycrf.tag_files(scattered, dying, workers=2))


@dataclass
class Interrupt:
    def add_to(self, extraction):
        import signal

        signal.raise_signal(signal.SIGINT)


@forks
def test_ctrl_c_leaves_an_earlier_output_whole(scattered, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    tagger = replace(name_tagger(), features=Interrupt())
    with pytest.raises(KeyboardInterrupt):
        polycrf.tag_files(scattered, tagger, workers=2).write(output)
    assert output.read_text() == "earlier"
    assert not forked_workers()


def test_mixed_input_keeps_its_order(tmp_path):
    mbox(tmp_path, message("Zoe", "a"), name="1.mbox")
    (tmp_path / "2.conll").write_text("ask\tO\nOmar\tO\n")
    (tmp_path / "3.txt").write_text("Please ask Ravi.")
    mbox(tmp_path, message("Zoe", "a"), message("Ann", "b"), name="4.mbox")
    rows = [(mention.text, mention.thread) for mention in tag(tmp_path).mentions()]
    assert rows == [("Zoe", 1), ("Omar", None), ("Ravi", None), ("Ann", 2)]


def test_tag_many_reads_little_ahead():
    numbers = count()
    tagged = name_tagger().tag_many(f"ask Zoe {number}" for number in numbers)
    assert [each.text for each in islice(tagged, 3)] == ["ask Zoe 0", "ask Zoe 1", "ask Zoe 2"]
    assert next(numbers) < 10
    with pytest.raises(polycrf.InputError, match="text 2 is float"):
        list(name_tagger().tag_many(["Zoe", float("nan")]))
