"""librosa's routines. Import them from here, so that numba's cache is this process's own."""

import atexit
import os
import shutil
import tempfile

# Two processes that fill one cache at once can spoil it, and every later one then crashes.
os.environ["NUMBA_CACHE_DIR"] = _cache = tempfile.mkdtemp(prefix="tracker-numba-")
atexit.register(shutil.rmtree, _cache, ignore_errors=True)

import librosa  # noqa: E402

__all__ = ["librosa"]
