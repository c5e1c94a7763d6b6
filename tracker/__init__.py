"""A real-time speaker tracker."""

from typing import TYPE_CHECKING, Any

from tracker.errors import TrackerError

if TYPE_CHECKING:
    from tracker.service.api import Tracker

__version__ = "0.1.0"
__all__ = ["Tracker", "TrackerError"]


def __getattr__(name: str) -> Any:
    """Imports the engine only once it is wanted, which keeps `tracker --help` quick."""
    if name != "Tracker":
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    from tracker.service.api import Tracker

    return Tracker
