import multiprocessing
import os
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from steadfit._search.forking import forked
from steadfit._service.demo_table import demo_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def shared():
    """Makes jobs that do one thing in a copy. Here they wait until a copy has begun one."""
    parent, begun = os.getpid(), multiprocessing.Event()

    def job(number, in_copy):
        if os.getpid() == parent:
            assert begun.wait(60)
            return number, "here"
        begun.set()
        return number, in_copy()

    return lambda in_copy: (partial(job, number, in_copy) for number in range(9))


def test_results_of_any_size_come_in_order_from_several_processes(shared):
    large = "x" * 1_000_000
    numbers, answers = zip(*forked(shared(lambda: large), 3, threading.Event()), strict=True)
    assert numbers == tuple(range(9))
    assert large in answers


@pytest.mark.parametrize(
    "failure", [lambda: 1 / 0, lambda: os._exit(1), threading.Lock], ids=["error", "end", "pickle"]
)
def test_what_a_copy_fails_at_is_done_again_in_silence(shared, failure, capfd):
    assert list(forked(shared(failure), 2, threading.Event())) == [(n, "here") for n in range(9)]
    assert capfd.readouterr() == ("", "")


def test_a_stop_waits_for_no_copy_and_leaves_none(shared):
    stop = threading.Event()
    stop.set()
    assert len(list(forked(shared(partial(time.sleep, 3600)), 2, stop))) == 9
    for copy in multiprocessing.active_children():
        if copy.name == "steadfit copy":
            copy.join(60)
            assert not copy.is_alive()


def test_a_jobs_error_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        list(forked([partial(int, text) for text in "12x4"], 2, threading.Event()))


def test_the_command_prints_the_same_on_any_number_of_cores(tmp_path):
    demo_table().to_csv(tmp_path / "days.csv", index=False)
    command = [sys.executable, "-m", "steadfit", "fit", "days.csv", "--target", "water_use"]
    alone, together = (
        subprocess.check_output([*command, "--json", "--jobs", jobs], cwd=tmp_path) for jobs in "13"
    )
    assert alone == together
