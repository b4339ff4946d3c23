import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from polycrf.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# A shell ignores Ctrl-C in its background jobs, and commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    if not os.environ.get("POLYCRF_DATA"):
        pytest.skip("POLYCRF_DATA does not name the folder of real corpora")
    return Path(os.environ["POLYCRF_DATA"]).resolve()


@pytest.fixture
def run():
    """Runs the command in this process. A traceback fails the test."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, [str(a) for a in arguments], stdin, catch_exceptions=False)

    return run
