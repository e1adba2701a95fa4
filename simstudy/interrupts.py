"""Ctrl-C and SIGTERM, which must come out as KeyboardInterrupt whatever they cut short."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from simstudy.errors import InputError

STATUS = 130
_GRACE_SECONDS = 1.5

_received: list[int] = []
_grace = _GRACE_SECONDS


@contextmanager
def interruptible(signals: Iterable[int] = (signal.SIGINT,)) -> Iterator[None]:
    """A block that remembers an interrupt, so that code which hides the exception cannot lose it.

    A signal that is ignored, as Ctrl-C is for a background job, or handled otherwise stays so.
    """
    usual = (signal.default_int_handler, signal.SIG_DFL)
    ours = [number for number in signals if signal.getsignal(number) in usual]
    if not (ours and _on_main_thread()):
        yield
        return
    with ExitStack() as undo:
        undo.callback(_received.clear)
        undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = partial(_raise_again, sys.unraisablehook)
        for number in ours:
            undo.callback(signal.signal, number, signal.signal(number, _interrupt))
        try:
            yield
        except Exception as error:
            # A library that is cut off half way, in an import above all, may raise anything.
            if _received and not isinstance(error, InputError):
                raise KeyboardInterrupt from error
            raise


def check() -> None:
    """Raise an interrupt that came earlier in this block, in case something swallowed it."""
    if _received and _on_main_thread():
        raise KeyboardInterrupt


def exit_if_stuck() -> None:
    """For the command line: end the process if compiled code keeps Python from an interrupt."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    os.register_at_fork(after_in_child=partial(signal.set_wakeup_fd, -1))

    def watch() -> None:
        while os.read(reader, 1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        start = time.monotonic()
        while time.monotonic() - start < _grace:
            time.sleep(0.05)
        with suppress(OSError):
            os.write(2, b"\nInterrupted.\n")
        os._exit(STATUS)

    threading.Thread(target=watch, name="simstudy interrupts", daemon=True).start()


def acknowledge() -> None:
    """Say that the interrupt was caught, so that a busy machine has time for a tidy end."""
    global _grace
    _grace = 10 * _GRACE_SECONDS


def _interrupt(number: int, frame: object) -> None:
    _received.append(number)
    raise KeyboardInterrupt


def _raise_again(usual: Any, unraisable: Any) -> None:
    """Python drops an exception that falls in a finalizer or a weak reference's callback."""
    if not (_received and issubclass(unraisable.exc_type, KeyboardInterrupt)):
        usual(unraisable)
        return

    def signal_later(number: int) -> None:
        time.sleep(0.05)  # or it would fall in this hook
        if _received:
            _thread.interrupt_main(signal.Signals(number))

    _thread.start_new_thread(signal_later, (_received[-1],))  # unlike a Thread, does not wait


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
