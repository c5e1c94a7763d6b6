"""Where the files that ship with the package are."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parent
SAMPLES = PACKAGE / "samples"
# The wheel carries the checkout's top-level models/ inside the package.
MODELS = PACKAGE / "models" if (PACKAGE / "models").is_dir() else PACKAGE.parent / "models"


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(*patterns: str) -> str:
    """Changes with any of the package's files that match."""
    paths = [path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
