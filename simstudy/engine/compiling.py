"""How kernels are compiled and loaded.

Ctrl-C inside numba or LLVM can be lost, or leave them broken. So an entry point is compiled by
another process, which can be killed, and loaded on another thread, which no signal reaches.
"""

import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, TypeVar, cast

from numba import types
from numba.core import compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from simstudy.engine import cache, clock

Function = TypeVar("Function", bound=Callable[..., Any])

# What entry points take. Read-only types accept writable arrays too, so one compilation serves.
INTS = types.Array(types.int64, 1, "C", readonly=True)
FLOATS = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float64, 2, "C", readonly=True)
ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True)
INT_MATRIX = types.Array(types.int64, 2, "C", readonly=True)
# What they fill.
OUT_INTS, OUT_INT_MATRIX = types.int64[::1], types.int64[:, ::1]
OUT_FLOATS, OUT_MATRIX = types.float64[::1], types.float64[:, ::1]

_ENTRY_POINTS: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {}

# The other process. It spares itself scipy, which numba would import, and collecting garbage.
_COMPILER = """
import gc, os, sys
gc.disable()
sys.modules["scipy"] = None
from simstudy.engine.compiling import print_code
print_code(sys.argv[1])
os._exit(0)
"""


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    """`numba.njit`, whatever NUMBA_DISABLE_JIT says: Python cannot run these functions."""
    shared = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return CPUDispatcher(function, locals={}, targetoptions=shared | options)


def allocating(function: Function, **options: bool) -> Function:
    """Compile a function that only other kernels call."""
    # Wrappers for calls from Python take most of the time of compiling a small function.
    compiled = _dispatcher(function, no_cpython_wrapper=True, **options)
    # Left alone, numba compiles it again for each constant that is passed to it.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve([*map(types.unliteral, given)], named)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """The same for one that allocates nothing, and so need not count references to arrays."""
    return allocating(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A kernel whose call, which copies each array's description, would cost much beside it.

    numba inlines the kernels that it calls as well.
    """
    return allocating(function, _nrt=False, forceinline=True)


def entry_point(*arguments: Any) -> Callable[[Function], Function]:
    """A function for Python to call with these types.

    It fills arrays that it is given, and returns at most a number. To return an array, numba runs
    Python code, and Ctrl-C there ends in a SystemError or a crash.
    """

    def declare(function: Function) -> Function:
        name, compiled = f"{function.__module__}.{function.__name__}", None
        _ENTRY_POINTS[name] = function, arguments

        @functools.wraps(function)
        def run(*given: Any) -> Any:
            nonlocal compiled
            if compiled is None:
                with clock.stopped():
                    _aside(cache.edition)  # it starts LLVM
                    code = cache.fetch(name, lambda: _compile_elsewhere(name))
                    compiled = _aside(lambda: _load(function, code))
            return compiled(*given)

        return cast(Function, run)

    return declare


@functools.cache
def _announce() -> None:
    print("Compiling simstudy's engine for this machine, once ...", file=sys.stderr)


def _compile_elsewhere(name: str) -> bytes:
    _announce()
    settings = {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "NUMBA_DISABLE_JIT": "0",
        "NUMBA_LOOP_VECTORIZE": "0",  # the loops are in lanes already
        "NUMBA_OPT": "1",  # so more optimization would only make compiling slower
    }
    ended = subprocess.run(
        [sys.executable, "-P", "-c", _COMPILER, name],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,  # Ctrl-C is for this process to answer
    )
    if code := cache.unseal(ended.stdout):
        return code
    if ended.returncode == 0:
        raise RuntimeError("simstudy or numba has changed since it was imported: start again")
    said = ended.stderr.decode(errors="replace")
    raise RuntimeError(f"compiling {name} ended with status {ended.returncode}\n{said}")


def print_code(name: str) -> None:
    import_module(name.rpartition(".")[0])
    function, arguments = _ENTRY_POINTS[name]
    compiled = _dispatcher(function, nogil=True)
    compiled.compile(arguments)
    sys.stdout.buffer.write(cache.seal(serialize.dumps(compiled.overloads[arguments]._reduce())))
    sys.stdout.flush()


def _load(function: Callable[..., Any], code: bytes) -> Any:
    compiled = _dispatcher(function, nogil=True)
    with global_compiler_lock:
        rtsys.initialize(compiled.targetctx)
        result = compiler.CompileResult._rebuild(compiled.targetctx, *pickle.loads(code))
    compiled.add_overload(result)
    compiled.disable_compile()
    return compiled


def _aside(function: Callable[[], Any]) -> Any:
    """Call it on a thread of its own, and wait."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()
