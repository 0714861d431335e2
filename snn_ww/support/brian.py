"""Brian2, imported in a way that is safe on any thread."""

import signal
import sys
from threading import current_thread, main_thread
from typing import Any
from unittest.mock import patch

__all__ = ["b2"]

_set_handler = signal.signal


def _set_handler_if_possible(number: int, handler: Any) -> Any:
    """Stand in for `signal.signal` while Brian2 installs its handler for Ctrl-C.

    Python allows that on the main thread only. The handler also calls the one before it, so it
    fails in a process that ignores Ctrl-C, as a sweep's workers do.
    """
    earlier = signal.getsignal(number)
    is_brian2s = type(handler).__module__ == "brian2"
    if is_brian2s and not (current_thread() is main_thread() and callable(earlier)):
        return earlier
    return _set_handler(number, handler)


# Brian2 would also announce every uncaught error of the program as a possible bug of its own.
with (
    patch.object(signal, "signal", _set_handler_if_possible),
    patch.object(sys, "excepthook", sys.excepthook),
):
    import brian2 as b2
