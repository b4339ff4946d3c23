"""Wherever the jobs run, and whatever is killed, the folder ends up the same."""

import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import experiment_data
import polycrf
from experiment_data import STALLING, mail, stored
from polycrf import Bagging, Experiment, InputError, InputWarning, Knockout, run_experiment
from polycrf.ensemble import Include
from polycrf.experiment import dask_executor
from polycrf.features import WordFunction

CORPUS = mail()
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return run_experiment(CORPUS, tmp_path_factory.mktemp("local"), **STALLING).path


@pytest.fixture
def copy(local, tmp_path):
    return shutil.copytree(local, tmp_path / "copy")


@pytest.fixture
def start(tmp_path):
    """Starts Python in a process that ends with the test. It can be made to stall."""
    processes = []

    def start(*arguments, stall_after=None):
        folders = [Path(experiment_data.__file__).parent, Path(polycrf.__file__).parents[1]]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
        if stall_after is not None:
            environment |= {"STALL_AFTER": str(stall_after), "STALL_FILE": "stalled"}
        command = [sys.executable, *map(str, arguments)]
        processes.append(subprocess.Popen(command, env=environment, cwd=tmp_path))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_run_resumes_and_redoes_no_job(local, start, tmp_path):
    folder = tmp_path / "run"
    script = "import experiment_data as e, polycrf"
    script += "; polycrf.run_experiment(e.mail(), 'run', threads=1, **e.STALLING)"
    process = start("-c", script, stall_after=8)
    wait_for((tmp_path / "stalled").exists)
    process.kill()
    process.wait()
    finished = {path: path.stat().st_ino for path in folder.glob("fold-*/*")}
    assert len(finished) == 2 * 8
    with pytest.raises(InputError, match="10 of the experiment's 18 jobs"):
        Experiment(folder)

    (folder / "fold-02" / ".polycrf-0.tmp").write_bytes(b"half a model")
    run_experiment(CORPUS, folder, threads=2, **STALLING)
    assert stored(folder) == stored(local)
    assert finished == {path: path.stat().st_ino for path in finished}


@pytest.mark.filterwarnings("ignore:the scheduler has no workers")
def test_a_dask_cluster_that_loses_a_worker(local, start, tmp_path, run):
    pytest.importorskip("distributed")
    folder, card = tmp_path / "run", tmp_path / "scheduler.json"
    start("-m", "dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", card)
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    worker = ["-m", "dask", "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", 1]

    def through_the_cluster():
        with dask_executor(address) as executor:
            run_experiment(CORPUS, folder, executor=executor, **STALLING)

    with pytest.warns(InputWarning, match="no workers yet"), dask_executor(address):
        doomed = start(*worker, stall_after=5)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(through_the_cluster)
        wait_for(lambda: running.done() or (tmp_path / "stalled").exists())
        finished = len(stored(folder))
        doomed.kill()
        start(*worker)
        running.result()
    assert finished == 2 * 5
    assert stored(folder) == stored(local)

    polycrf.write(CORPUS, tmp_path / "mail.jsonl")
    command = [
        "experiment",
        "run",
        tmp_path / "mail.jsonl",
        "--folds",
        2,
        "--ensemble",
        "ivoting:members=3",
    ]
    assert run(*command, "-o", tmp_path / "there", "--scheduler", address).exit_code == 0
    assert run(*command, "-o", tmp_path / "here").exit_code == 0
    assert stored(tmp_path / "there") == stored(tmp_path / "here")


def test_no_scheduler_and_no_dask(monkeypatch):
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            dask_executor(address, timeout=0.2).__enter__()
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match=r"polycrf\[dask\]"):
            dask_executor(address).__enter__()


def test_other_processes_need_none_of_the_users_code(tmp_path):
    own = WordFunction(lambda word: [word], name="word")
    options = {"folds": 3, "ensemble": Knockout(3), "features": own}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        run_experiment(CORPUS, tmp_path / "there", executor=executor, **options)
    run_experiment(CORPUS, tmp_path / "here", **options)
    assert stored(tmp_path / "there") == stored(tmp_path / "here")


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, order, place):
            return super().submit(replace(order, path=str(tmp_path / "unmounted")), place)

    with Elsewhere(1) as executor, pytest.raises(InputError, match="all workers share"):
        run_experiment(CORPUS, tmp_path, executor=executor, **STALLING)


def test_threads_as_the_executor(local, tmp_path):
    with ThreadPoolExecutor(3) as executor:
        run_experiment(CORPUS, tmp_path, executor=executor, **STALLING)
    assert stored(tmp_path) == stored(local)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c2": 0.123}, "c2: .* there, 0.123 here"),
        ({"seed": 1}, "seed: 0 there, 1 here"),
        ({"folds": 4}, "3 folds by document"),
        ({"ensemble": Bagging(7)}, "members: 6 there, 7 here"),
        ({"ensemble": None}, "ensemble: bagging:.*members=6.* there, none here"),
        ({"ensemble": Bagging(6, vote="first")}, "vote: random-tie there, first here"),
        ({"ensemble": Bagging(6, sampling="classes:0.5")}, " there, classes:share=0.5 here"),
        ({"features": WordFunction(str.split)}, "other features"),
        ({"corpus": mail(seed=1)}, "other data"),
    ],
)
def test_other_settings_are_refused(local, copy, change, message):
    with pytest.raises(InputError, match=message):
        run_experiment(**{"corpus": CORPUS, "folder": copy} | STALLING | change)
    assert stored(copy) == stored(local)


def test_the_same_settings_in_other_words_resume(local, copy):
    c2 = Experiment(copy).settings["training"]["c2"]
    frozen = polycrf.read(copy / "corpus.frozen")
    run_experiment(frozen, copy, c2=c2, c1=0, scheme="iob2", threads=1, **STALLING)
    assert stored(copy) == stored(local)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "plan").write_text("mine")
    for folder, message in [(tmp_path, "other files"), (tmp_path / "plan", "needs a folder")]:
        with pytest.raises(InputError, match=message):
            run_experiment(CORPUS, folder, **STALLING)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_settings_that_cannot_run_leave_the_folder_free(tmp_path):
    with pytest.raises(InputError):
        run_experiment(CORPUS, tmp_path, ensemble=Bagging(2, sampling=Include("no such feature")))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["plan", "corpus.frozen", "fold-02/member-003.model", "fold-02/member-003.predictions"]
)
@pytest.mark.parametrize("damage", ["cut", "misplaced"])
def test_a_damaged_file_is_named_and_made_again(local, copy, name, damage):
    path = copy / name
    other = (
        copy / "fold-01" / f"member-003{'.model' if path.suffix == '.model' else '.predictions'}"
    )
    path.write_bytes(path.read_bytes()[:-9] if damage == "cut" else other.read_bytes())
    with pytest.raises(InputError, match=f"{path.name}: .*again"):
        Experiment(copy).report("marginals")
    path.unlink()
    run_experiment(CORPUS, copy, **STALLING)
    assert path.read_bytes() == (local / name).read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2"),
        ('"seed": 0', '"seed": 1', "undo any edit"),
        ("{", "[", "damaged"),
    ],
)
def test_edited_settings_are_noticed(copy, old, new, message):
    path = copy / "experiment.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Experiment(copy)
