import os
import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from polycrf import InputError
from polycrf.files import atomic_write, check_writable, read_arrays, stored_kind, write_arrays

ARRAYS = {
    "strided": np.arange(12, dtype=np.float32).reshape(3, 4).T,
    "flags": np.array([True, False, True]),
    "empty": np.zeros((0, 2), np.int64),
}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_a_write_keeps_links_and_permissions(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode)) == (b"new", 0o600)


@pytest.mark.parametrize("name", ["missing/out", "."])
def test_an_unwritable_path_is_named(tmp_path, name):
    with pytest.raises((FileNotFoundError, IsADirectoryError)) as caught:
        check_writable(tmp_path / name)
    assert caught.value.filename == str(tmp_path / name)


def test_arrays_come_back_read_only_and_are_plain_safetensors(tmp_path):
    path = tmp_path / "m"
    write_arrays(path, "model", 2, {"name": "é"}, ARRAYS)
    meta, arrays = read_arrays(path, "model", 2)
    assert (meta, stored_kind(path)) == ({"name": "é"}, "model")
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
        np.testing.assert_array_equal(load_file(path)[name], array, strict=True)
        assert not arrays[name].flags.writeable


def test_other_files_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "m"
    write_arrays(path, "model", 2, {}, ARRAYS)
    with pytest.raises(InputError, match="a model, not a frozen corpus"):
        read_arrays(path, "frozen corpus", 2)
    with pytest.raises(InputError, match="upgrade"):
        read_arrays(path, "model", 1)
    cut = tmp_path / "cut"
    cut.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="cut short"):
        read_arrays(cut, "model", 2)
    save_file({"x": np.zeros(1)}, tmp_path / "foreign")
    with pytest.raises(InputError, match="not a polycrf model"):
        read_arrays(tmp_path / "foreign", "model", 2)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("command", [["tag"], ["convert"], ["freeze", "--features", "none"]])
def test_what_is_made_of_a_private_file_is_private(run, tmp_path, command):
    given, usual = tmp_path / "in.txt", tmp_path / "usual"
    given.write_text("Ask Nils")
    usual.touch()
    for mode, expected in (0o600, 0o600), (0o644, stat.S_IMODE(usual.stat().st_mode)):
        given.chmod(mode)
        run(*command, given, "-o", output := tmp_path / f"{mode}.jsonl")
        assert stat.S_IMODE(output.stat().st_mode) == expected


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_deep_in_an_open_folder_counts(run, tmp_path):
    (inner := tmp_path / "mail" / "inner").mkdir(parents=True)
    (inner / "note.txt").write_text("Ask Nils")
    (inner / "note.txt").chmod(0o600)
    run("tag", inner.parent, "-o", output := tmp_path / "names.csv")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_the_name_of_a_folder_makes_no_file(tmp_path):
    with pytest.raises(IsADirectoryError), atomic_write(f"{tmp_path / 'new'}{os.sep}"):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_command_that_is_ended_leaves_no_temporary_file(tmp_path, name):
    command = [sys.executable, "-m", "polycrf", "convert", "-", "-o", tmp_path / "out.jsonl"]
    number, environment = signal.Signals[name], os.environ | {"TMPDIR": str(tmp_path)}

    def files():
        return [name for _, _, names in os.walk(tmp_path) for name in names]

    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        env=environment,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # as it is without nohup
    ) as process:
        while "input" not in files():
            assert process.poll() is None
            time.sleep(0.02)
        assert len(files()) == 2  # the output has been begun too
        process.send_signal(number)
        process.stdin.close()
        assert process.wait(60) == -number
    assert not files()
