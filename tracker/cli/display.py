"""How results look in a terminal. Names are always text, never markup."""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from tracker.messages import Decision, Event, Message, Notice, Speaker, Turn
from tracker.units import Floats

METER_CELLS, METER_FLOOR_DB = 20, -60
STALE_S = 2
TURN_HEADING = Text(f"{'start':>9} {'end':>9}  speaker", "dim")

console = Console(markup=False, highlight=False, emoji=False)


def _name(event: Decision | Turn) -> Text:
    if event.speaker:
        return Text(event.speaker, "bold green")
    return Text(f"({(event.stranger or 'unknown').lower()})", "yellow")


def decision_text(decision: Decision) -> Text:
    if not decision.speech:
        return Text("(no speech)", "dim")
    chance = f"  {decision.probability:.0%}" if decision.accepted else ""
    return _name(decision) + chance


def turn_row(turn: Turn) -> Text:
    return Text(f"{turn.start:9.2f} {turn.end:9.2f}  ") + _name(turn)


def warned(events: Iterable[Event]) -> Iterator[Event]:
    """Passes events on, and logs the warnings among them."""
    for event in events:
        if isinstance(event, Notice):
            logging.getLogger(__name__).warning("%s", event.detail)
        yield event


def plain_table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    table = Table(*heads, box=None, header_style="dim")
    for row in rows:
        table.add_row(*row)
    return table


def speaker_table(speakers: list[Speaker]) -> Table:
    def row(speaker: Speaker) -> list[str]:
        advice = ", ".join(advice.code for advice in speaker.advice)
        return [speaker.name, str(len(speaker.samples)), f"{speaker.speech_seconds:.1f} s", advice]

    return plain_table(("name", "clips", "speech", "advice"), map(row, speakers))


def show_comparison(scores: dict[str, float], ratio: float) -> None:
    favoured, other = ("one person", "two") if ratio >= 1 else ("two people", "one")
    console.print(plain_table(("system", "score"), ((n, f"{s:6.2f}") for n, s in scores.items())))
    console.print(
        f"\nLikelihood ratio {ratio:.3g}: these scores are {max(ratio, 1 / ratio):,.1f} times as "
        f"likely from {favoured} as from {other}."
    )


def level_meter(samples: Floats) -> Text:
    level_db = max(METER_FLOOR_DB, 20 * math.log10(float(samples.std()) + 1e-9))
    lit = min(METER_CELLS, round(METER_CELLS * (1 - level_db / METER_FLOOR_DB)))
    return Text(f"[{'#' * lit:.<{METER_CELLS}}] {level_db:3.0f} dB  ", "cyan")


class Watch:
    """One line that shows who is talking now, under a growing table of turns."""

    def __init__(self, line: Live) -> None:
        self._line, self._meter, self._now = line, Text(), Text()
        self._decided_at = 0.0

    def meter(self, samples: Floats) -> Floats:
        if time.monotonic() - self._decided_at > STALE_S:  # as when a server hangs
            self._now = Text()
        if len(samples):
            self._meter = level_meter(samples)
            self._line.update(self._meter + self._now)
        return samples

    def show(self, event: Message) -> None:
        if isinstance(event, Turn):
            console.print(turn_row(event))
        elif isinstance(event, Decision):
            self._now, self._decided_at = decision_text(event), time.monotonic()


@contextmanager
def watching() -> Iterator[Watch]:
    with Live(console=console, transient=True, refresh_per_second=10) as line:
        yield Watch(line)
