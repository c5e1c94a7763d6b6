"""Lets one stream at a time run its many small array operations.

Each of those gives up Python's own lock, and threads that hand it back and forth thousands of times
a second spend up to a third of their CPU on that.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock, _mine = threading.Lock(), threading.local()


@contextmanager
def held() -> Iterator[None]:
    with _lock:
        _mine.held = True
        try:
            yield
        finally:
            _mine.held = False


@contextmanager
def released() -> Iterator[None]:
    """Lets another thread through during one long native call. Outside `held`, it does nothing."""
    if holding := getattr(_mine, "held", False):
        _lock.release()
    try:
        yield
    finally:
        if holding:
            _lock.acquire()
