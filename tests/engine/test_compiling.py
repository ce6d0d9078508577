import errno
import logging
import subprocess
import sys
from types import SimpleNamespace

import numba
import pytest
import sympy
from numba.core import event
from numba.core.caching import IndexDataCacheFile
from numba.experimental import jitclass

from steadfit._engine.compiling import _announce_once, kernel
from steadfit._options.table import Options
from steadfit._progress import CLOCK, Deadline
from steadfit._search import forking
from steadfit._service import side_by_side

ONE_SIGNATURE = """
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from steadfit import FormulaRegressor, TLGPRegressor, VRGPRegressor
from steadfit._engine.precompile import score_and_select

score_and_select()
X = np.random.default_rng(0).uniform(1, 2, (40, 3))
y = X[:, 0] * np.sin(3 * X[:, 1])
FormulaRegressor(effort=0.1, random_state=0).fit(X, y)
VRGPRegressor(generations=2, noise="auto").fit(X, y)
TLGPRegressor(generations=2).fit(X, y, source=(X, y))
modules = [module for name, module in sys.modules.items() if name.startswith("steadfit._engine.")]
kernels = {x for module in modules for x in vars(module).values() if isinstance(x, Dispatcher)}
counts = {x.__name__: len(x.signatures) for x in kernels if "compile" in vars(x)}
assert max(counts.values()) == 1, counts
"""


def test_each_kernel_is_compiled_for_one_signature():
    subprocess.run([sys.executable, "-c", ONE_SIGNATURE], check=True)


@pytest.mark.parametrize(("n_jobs", "compiles"), [(2, True), (2, False), (1, True)])
def test_a_second_process_lives_only_beside_one_that_compiles(
    n_jobs, compiles, monkeypatch, caplog
):
    started, options = [], Options(n_jobs=n_jobs)

    def start(*_, **__):
        started.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]))
        return started[-1]

    monkeypatch.setattr(side_by_side, "Popen", start)
    with caplog.at_level(logging.INFO, "steadfit"), side_by_side.side_by_side(options):
        if compiles:
            _announce_once.__wrapped__()
        forks = forking.ALLOWED.is_set()
    assert forks == (sys.platform == "linux" and n_jobs > 1 and not compiles)
    assert not forking.ALLOWED.is_set()
    assert len(started) == (compiles and n_jobs > 1)
    assert all(process.returncode for process in started)


def test_a_users_own_numba_code_is_left_alone():
    assert kernel(lambda x: x + 1)(1) == 2
    assert not any(event._registered.values())
    x = sympy.Symbol("x")
    assert numba.njit(sympy.lambdify(x, 2 * x))(4) == 8

    @jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    assert Counter().count == 3


def doubling():
    def double(x):
        return 2 * x

    return kernel(double)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_compiled_again_and_mended(suffix, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    doubling()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert doubling()(2) == 4
    assert (again := doubling())(3) == 6
    assert again.stats.cache_hits


def test_a_full_disk_only_loses_the_cache(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert doubling()(2) == 4


def test_a_time_limit_does_not_count_compiling(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr("steadfit._progress.time", SimpleNamespace(monotonic=lambda: seconds[0]))
    monkeypatch.setattr("steadfit._progress.CLOCK", clock := type(CLOCK)())
    deadline = Deadline(10)
    with clock.paused(), clock.paused():
        seconds[0] += 60
    seconds[0] += 9
    assert (deadline.has_spent(0.8), deadline.has_spent()) == (True, False)
