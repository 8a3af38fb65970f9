"""Holds NumPy's BLAS to one thread while the network runs, because its thread count changes the rounding."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np  # noqa: F401  # the controller finds only the libraries that are loaded
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController()
_lock = threading.Lock()
_limit = ExitStack()
_callers = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the first caller in sets it and the last one out restores it."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_controller.limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
