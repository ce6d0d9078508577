import errno
from types import SimpleNamespace

import numba
import pytest
import sympy
from numba.core import event
from numba.core.caching import IndexDataCacheFile
from numba.experimental import jitclass

from steadfit._engine.compiling import kernel
from steadfit._progress import CLOCK, Deadline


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
