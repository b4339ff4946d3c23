import pytest

import polycrf
from labelling import EXAMPLES, Server


@pytest.fixture(scope="session")
def tagger():
    return polycrf.train(polycrf.read(EXAMPLES / "train.conll"), features="report", c2=0.01)


@pytest.fixture(scope="session")
def model(tagger, tmp_path_factory):
    tagger.save(path := tmp_path_factory.mktemp("model") / "small.crf")
    return path


@pytest.fixture
def output(tmp_path):
    return tmp_path / "labels.jsonl"


@pytest.fixture
def serve(output):
    """Starts `polycrf label` on some input."""
    servers = []

    def serve(path, *options, model="none"):
        servers.append(Server(path, "-o", output, "--model", model, *options))
        return servers[-1]

    yield serve
    for server in servers:
        if server.process.poll() is None:
            server.kill()
