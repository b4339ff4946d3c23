import http.client
import signal
import socket
import sys
import threading

import pytest

from labelling import EXAMPLES, mailbox, names_in
from polycrf.labeller import Session
from polycrf.labeller.server import Site, listening
from polycrf.text.building import build_corpus

EDIT = {"first": 0, "last": 1, "label": "PER", "revision": 0}


def test_requests_need_the_token_and_our_host_and_origin(tmp_path, serve, output):
    server = serve(mailbox(tmp_path / "in.mbox", "Secret"))
    token, own = server.token, f"127.0.0.1:{server.port}"
    requests = [("/?token={}", None), ("/{}/input.js", None), ("/{}/do/label", EDIT)]
    for path, body in [*requests, ("/{}/export/jsonl", None)]:
        refused = [server.request(path.format(wrong), body) for wrong in ("", token[:-1], "%C3%A9")]
        for headers in (
            {"Host": f"example.com:{server.port}"},
            {"Host": "127.0.0.1"},
            {"Origin": "http://example.com"},
            {"Origin": "http://127.0.0.1"},
            {"Origin": "null"},
        ):
            refused.append(server.request(path.format(token), body, **headers))
        assert {status for status, _ in refused} == {403}
        assert not any(token.encode() in content for _, content in refused)
    assert not output.exists()
    for path, body in requests:
        assert server.request(path.format(token), body, Origin=f"http://{own}")[0] == 200
    assert output.stat().st_mode & 0o077 == 0


def test_it_listens_on_loopback(output):
    with listening(Session(build_corpus(["Ann"]), output)) as (_, server):
        assert server.socket.getsockname()[0] == "127.0.0.1"


def test_the_browsers_address_works_once(output):
    site = Site(Session(build_corpus(["Ann"]), output), 8000)
    address, client = site.single_use_address(), site.app.test_client()
    assert client.get(address).location == site.address
    assert client.get(address).status_code == 403


def test_bad_and_stale_edits_change_nothing(tmp_path, serve, output):
    server = serve(mailbox(tmp_path / "in.mbox", "Ann Lee", "Bo"))
    assert server.do("label", **EDIT)[0] == 200
    assert server.do("label", **EDIT | {"label": "ORG"})[0] == 409
    for wrong in ({"last": 3}, {"first": -1}, {"last": "2"}, {"label": "I-PER"}, {"last": None}):
        assert server.do("label", **EDIT | {"revision": 1} | wrong)[0] == 400
    assert names_in(output) == [[("Ann", "PER")]]


@pytest.mark.parametrize("edits", [7, 40])
def test_every_acknowledged_edit_outlives_a_kill(tmp_path, serve, output, edits):
    path = mailbox(tmp_path / "in.mbox", " ".join(f"w{number}" for number in range(1000)))
    before, server = path.read_bytes(), serve(path)
    acknowledged, enough = [], threading.Event()

    def edit():
        try:
            for at in range(1000):
                if server.do("label", first=at, last=at + 1, label="PER", revision=at)[0] == 200:
                    acknowledged.append((f"w{at}", "PER"))
                if at == edits:
                    enough.set()
        except (OSError, http.client.HTTPException, ValueError):
            enough.set()

    (thread := threading.Thread(target=edit)).start()
    enough.wait()
    server.kill()
    thread.join()
    assert len(acknowledged) > edits
    (stored,) = names_in(output)
    assert stored[: len(acknowledged)] == acknowledged
    assert len(serve(path).do("show", at=0)[1]["spans"]) == len(stored)
    assert path.read_bytes() == before


def test_the_ready_model_suggests_and_ctrl_c_ends_quietly(serve):
    server = serve(EXAMPLES / "inbox.mbox", model="ready")
    page = server.do("show", at=0)[1]
    found = [(page["words"][s["first"] : s["last"]], s["label"]) for s in page["suggestions"]]
    assert (["Tom", "Okafor"], "PER") in found
    server.process.send_signal(signal.SIGINT)
    server.process.communicate(timeout=30)
    assert server.process.returncode == 0


def test_the_command_names_what_is_wrong(run, tmp_path, output, monkeypatch):
    def refusal(*arguments):
        result = run("label", "--model", "none", *arguments)
        assert result.exit_code == 1
        return result.stderr

    path = mailbox(tmp_path / "in.mbox", "Ann")
    assert "part of the input" in refusal(path, "-o", path)
    assert "part of the input" in refusal(tmp_path, "-o", output)
    assert "No such file" in refusal(path, "-o", tmp_path / "absent" / "labels.jsonl")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in refusal(path, "-o", output, "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "flask", None)
    assert "polycrf[label]" in refusal(path, "-o", output)
