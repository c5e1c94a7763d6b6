"""The diarization error rate of a folder of recordings with RTTM references."""

import warnings
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm, load_uem
from pyannote.metrics.diarization import DiarizationErrorRate

from tracker.errors import TrackerError
from tracker.messages import Turn
from tracker.service.api import Tracker
from tracker.training.conversations import Span
from tracker.training.corpus import audio_files

COLLAR_S = 0.5  # left out around each reference boundary, half on either side
PARTS = {"missed": "missed detection", "false_alarm": "false alarm", "confusion": "confusion"}


def annotation(spans: Iterable[Span]) -> Annotation:
    found = Annotation()
    for number, (start, end, label) in enumerate(spans):
        found[Segment(start, end), number] = label
    return found


def _read(folder: Path, suffix: str, load: Any) -> dict[str, Any]:
    """By recording. A file about one recording is also found under its own name."""
    found: dict[str, Any] = {}
    for path in sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() == suffix):
        try:
            own = {str(k): v for k, v in load(StringIO(path.read_text("utf-8-sig"))).items()}
        except (ValueError, TypeError, LookupError) as error:
            detail = f"{path} is not a {suffix[1:].upper()} file in UTF-8: {error}"
            raise TrackerError("no_data", detail) from None
        found |= {path.stem: next(iter(own.values()))} | own if len(own) == 1 else own
    return found


def _references(folder: Path) -> Iterator[tuple[Path, Annotation, Timeline | None]]:
    turns, scored = _read(folder, ".rttm", load_rttm), _read(folder, ".uem", load_uem)
    if not (files := audio_files(folder)):
        raise TrackerError("no_data", f"{folder} holds no audio files.")
    for path in files:
        if path.stem not in turns:
            raise TrackerError(
                "no_data",
                f"No RTTM file in {folder} has SPEAKER lines for {path.name}. Give it one of the "
                f"same name, or use {path.stem} as the recording's id.",
            )
        yield path, turns[path.stem], scored.get(path.stem)


def _percents(seconds: dict[str, float]) -> dict[str, float]:
    shares = {
        name: 100 * seconds[part] / max(1e-9, seconds["total"]) for name, part in PARTS.items()
    }
    return {
        name: round(value, 1) for name, value in ({"der": sum(shares.values())} | shares).items()
    }


def diarization_errors(tracker: Tracker, folder: Path) -> dict[str, dict[str, float]]:
    """In percent, for each recording and for `all`. Overlapped speech is scored."""
    metric, figures = DiarizationErrorRate(collar=COLLAR_S), {}
    for path, reference, scored in list(_references(folder)):
        turns = (event for event in tracker.track(path) if isinstance(event, Turn))
        found = annotation((t.start, t.end, t.speaker or t.stranger or "") for t in turns)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'uem' was approximated")
            figures[path.name] = _percents(metric(reference, found, uem=scored, detailed=True))
    return figures | {"all": _percents(metric.accumulated_)}
