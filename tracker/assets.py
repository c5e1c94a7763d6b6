"""Where the files that ship with the package are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
SAMPLES = PACKAGE / "samples"
# The wheel carries the checkout's top-level models/ inside the package.
MODELS = PACKAGE / "models" if (PACKAGE / "models").is_dir() else PACKAGE.parent / "models"
