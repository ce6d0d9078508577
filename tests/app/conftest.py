import html
import io
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest

from steadfit._app.bench import Bench
from steadfit._app.server import make_app
from steadfit._app.workspace import Workspace


def line(mistyped=False, slope=2):
    x = np.arange(30.0)
    y = 5 + slope * x + np.random.default_rng(0).normal(size=30)
    y[10] *= 10 if mistyped else 1
    return pd.DataFrame({"x": x, "y": y.round(2)}).to_csv(index=False).encode()


class Tab:
    """Sends what the screen's scripts would, to a new run of the app."""

    def __init__(self, folder):
        self.space = Workspace(folder)
        app = make_app(self.space, "secret")
        app.config.update(TESTING=True, SERVER_NAME="127.0.0.1")
        self.client, self.count = app.test_client(), 0

    def _arrive(self, response):
        if address := response.json.get("address"):
            self.id, number = address.split("/")[-2:]
            self.number = int(number)
        return response.json.get("message")

    @property
    def address(self):
        return f"/secret/projects/{self.id}/{self.number}"

    @property
    def bench(self):
        project = self.space.store.load(self.id)
        return Bench(self.space, self.id, project, project.fit(self.number))

    def open(self, name, content):
        """Each of these gives any refusal."""
        data = {"file": (io.BytesIO(content), name)}
        return self._arrive(self.client.post("/secret/projects", data=data))

    def open_example(self, name):
        return self._arrive(self.client.post("/secret/projects", data={"example": name}))

    def attach(self, part, name, content, **fields):
        data = {"file": (io.BytesIO(content), name), "as": part, **fields}
        return self._arrive(self.client.post(f"{self.address}/files", data=data))

    def do(self, what, name="", value="", **rest):
        self.count += 1
        change = {
            "do": what,
            "fit": self.number,
            "number": self.count,
            "name": name,
            "value": value,
        }
        sent = {"tab": "first", "changes": [change | rest]}
        return self._arrive(self.client.post(f"/secret/projects/{self.id}/changes", json=sent))

    def set(self, **choices):
        for flag, value in choices.items():
            assert self.do("set", flag.replace("_", "-"), value) is None

    def page(self, panel=""):
        """Once any fit has ended."""
        while 'id="job"' in (text := self.client.get(f"{self.address}?panel={panel}").text):
            if job := self.bench.start():
                job.done.wait()
        return text

    def words(self, panel=""):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.page(panel))).split())

    def download(self, name):
        self.page()
        response = self.client.get(f"{self.address}/downloads/{name}?stamp={self.bench.stamp}")
        assert response.status_code == 200, response.text
        return response.data


@pytest.fixture
def tab(tmp_path):
    return Tab(tmp_path / "projects")


@contextmanager
def running_app(folder, **environment):
    """The command's process, and the address that it prints."""
    command = [sys.executable, "-m", "steadfit", "app", "--no-browser", "--projects", folder]
    # A shell may have told this process to ignore Ctrl-C.
    heeding = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=heeding, env=os.environ | environment
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()
