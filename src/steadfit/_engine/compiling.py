"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from llvmlite.binding import ModuleRef, create_pass_builder, create_pipeline_tuning_options
from numba import njit, types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_lock import global_compiler_lock

from steadfit._collector import collector_paused
from steadfit._progress import CLOCK

Compiled = Callable[..., Any]

# Kernels never allocate: callers pass buffers. That lets us drop Numba's reference counting,
# which costs more than the arithmetic in short kernels. NumPy's error model keeps x / 0 quiet.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_DEFAULT_FLAGS = Flags().values()

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls, and keep the result on disk where possible."""
    # Numba's cache misses edits to a callee in another file, so the name carries all sources.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process instead
        compiled._cache = _OptionalCache(function)
    compiled.compile = partial(_compile_off_the_clock, compiled.compile)
    return compiled


class _OptionalCache(FunctionCache):
    """A cache whose failure costs only the time to compile again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first load all that it can compile, which machine code does not need.
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise almost anything
            with suppress(OSError):
                self.flush()  # so that the next save starts a sound index
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # the disk is full, or a damaged index could not be replaced
            super().save_overload(signature, compiled)


def helper(function: Compiled) -> Compiled:
    """Compile a function that only kernels call."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _HelperCompiler}
    return njit(**options, **_OPTIONS)(function)


class _KernelLibrary(JITCodeLibrary):
    """Optimised once, and without the passes that vectorise and unroll: `lanes` has done that."""

    def _optimize_functions(self, module: ModuleRef) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = create_pass_builder(self.codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """A helper runs only where it is inlined, so its own copy needs no machine code.

    Otherwise its body would be optimised and assembled again at each level of calls.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link with
        _set_linkage(self._shared_module, "linkonce_odr")
        _set_linkage(self._final_module, "available_externally")


def _set_linkage(module: ModuleRef, linkage: str) -> None:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage


class _QuickFlags(Flags):
    """Numba compares its flags at every operation, which would take a seventh of the time."""

    __slots__ = ()

    def values(self) -> dict[str, Any]:
        return _DEFAULT_FLAGS | self._values


class _KernelCompiler(Compiler):
    library_class: type[JITCodeLibrary] = _KernelLibrary

    def compile_extra(self, function: Compiled) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = self.library_class(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.flags = _QuickFlags(self.state.flags)
        # Only one rewrite is of use: it drops the branches that an argument of None rules out.
        self.state.flags.no_rewrites = types.none not in self.state.args
        return super().compile_extra(function)


class _HelperCompiler(_KernelCompiler):
    library_class = _HelperLibrary


def _compile_off_the_clock(compile_or_load: Compiled, signature: Any) -> Any:
    # Under Numba's lock nothing else compiles, so the listener hears only of our own functions.
    notice = event.install_listener("numba:compile", _Notice())
    with CLOCK.paused(), global_compiler_lock, collector_paused(), notice:
        return compile_or_load(signature)


class _Notice(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _announce_once()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce_once() -> None:
    logging.getLogger("steadfit.compiling").info(
        "Compiling the search for this machine. That takes some seconds, once: later runs reuse it."
    )
