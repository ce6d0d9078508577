import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import pytest

from steadfit._app.server import make_app
from steadfit._app.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def client(space):
    server = make_app(space, "secret")
    server.config.update(TESTING=True, SERVER_NAME="127.0.0.1")
    return server.test_client()


@contextmanager
def running_app():
    command = [sys.executable, "-m", "steadfit", "app", "--no-browser"]
    # A shell may have told this process to ignore Ctrl-C.
    heeding = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as process:
        try:
            yield process.stdout.readline().strip()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
