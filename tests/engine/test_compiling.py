from types import SimpleNamespace

import numba
import sympy
from numba.core import event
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


def test_a_time_limit_does_not_count_compiling(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr("steadfit._progress.time", SimpleNamespace(monotonic=lambda: seconds[0]))
    monkeypatch.setattr("steadfit._progress.CLOCK", clock := type(CLOCK)())
    deadline = Deadline(10)
    with clock.paused(), clock.paused():
        seconds[0] += 60
    seconds[0] += 9
    assert (deadline.has_spent(0.8), deadline.has_spent()) == (True, False)
