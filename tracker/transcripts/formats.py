"""Turns as CSV, RTTM and WebVTT. Whatever a name holds, it stays one field of plain text."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal
from urllib.parse import quote

from tracker.messages import PastTurn, Turn

Format = Literal["csv", "rttm", "vtt"]
MEDIA_TYPES: dict[Format, str] = {"csv": "text/csv", "rttm": "text/plain", "vtt": "text/vtt"}
CSV_COLUMNS = (
    "started_at", "stream_id", "stream_name", "start", "end", "speaker", "speaker_id", "stranger",
)  # fmt: skip
VTT_HEADING = "WEBVTT\n"


def _csv_line(cells: Iterable[object]) -> str:
    # A spreadsheet would run text that starts like a formula.
    inert = (re.sub(r"^(?=\s*[=+@-])", "'", c) if isinstance(c, str) else c for c in cells)
    csv.writer(line := io.StringIO()).writerow(inert)
    return line.getvalue()


def _rttm_field(text: str) -> str:
    return re.sub(r"[\s%<;]", lambda found: quote(found[0]), text)


def rttm_line(turn: Turn, recording: str) -> str:
    stranger = (turn.stranger or "unknown").lower().replace(" ", "-")
    who = _rttm_field(turn.speaker) if turn.speaker else f"<{stranger}>"
    times = f"{turn.start:.2f} {turn.end - turn.start:.2f}"
    return f"SPEAKER {_rttm_field(recording)} 1 {times} <NA> <NA> {who} <NA> <NA>\n"


def _vtt_time(seconds: float) -> str:
    minutes, ms = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"


def vtt_cue(turn: Turn, shift_s: float = 0) -> str:
    who = html.escape(turn.speaker or turn.stranger or "Unknown", quote=False)
    start, end = _vtt_time(turn.start + shift_s), _vtt_time(turn.end + shift_s)
    return f"\n{start} --> {end}\n<v {who}>{who}\n"


def _csv(turns: Iterable[PastTurn]) -> Iterator[str]:
    yield "\ufeff" + _csv_line(CSV_COLUMNS)  # without the mark, Excel misreads UTF-8
    for turn in turns:
        yield _csv_line(map(turn.model_dump(mode="json").get, CSV_COLUMNS))


def _rttm(turns: Iterable[PastTurn]) -> Iterator[str]:
    for turn in turns:  # streams may share a name, and each counts its seconds from zero
        yield rttm_line(turn, f"{turn.stream_name or 'stream'}-{turn.stream_id[:8]}")


def _vtt(turns: Iterable[PastTurn]) -> Iterator[str]:
    """One timeline, which starts where the first turn's stream did."""
    yield VTT_HEADING
    zero = None
    for turn in turns:
        stream_began = turn.started_at.timestamp() - turn.start
        zero = stream_began if zero is None else zero
        yield vtt_cue(turn, stream_began - zero)


WRITERS: dict[Format, Callable[[Iterable[PastTurn]], Iterator[str]]] = {
    "csv": _csv, "rttm": _rttm, "vtt": _vtt,
}  # fmt: skip
