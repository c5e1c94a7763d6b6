"""Tunes a diarizer's thresholds by coordinate descent on simulated conversations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rich.progress import Progress

from tracker.diarization.config import DiarizerConfig
from tracker.diarization.online import OnlineDiarizer
from tracker.training.replay import Errors, Replay

TUNED = ("named_odds", "doubted_odds", "join_odds", "merge_odds", "split_odds")
STEP = 0.6  # in log-odds
# A wrong name costs three times what "unknown" does: once as a wrong decision, and twice more.
WEIGHTS = Errors(der=1, decisions=1, wrong_names=2, lone_decisions=1, lone_strangers=2, work=3)
LEAST_GAIN = 0.2
SEEDS = 4  # the conversations are dealt into this many sets, for the spread


def measure(config: DiarizerConfig, replays: Sequence[Replay]) -> list[Counter[str]]:
    """One diarizer serves every roster, so the enrolments have no say in its clusters."""
    config = config.model_copy(update={"agreement_weight": 0})
    return [replay.errors(OnlineDiarizer(replay.engine, config)) for replay in replays]


def dealt(counts: Sequence[Counter[str]], sets: int) -> list[Errors]:
    return [Errors.of(sum(counts[at::sets], Counter())) for at in range(min(sets, len(counts)))]


def tune_diarizer(
    config: DiarizerConfig, replays: Sequence[Replay], progress: Progress
) -> tuple[DiarizerConfig, str]:
    """A step is kept only if it gains on both halves. Also gives a Markdown table."""
    before = best = measure(config, replays)
    for name in progress.track(TUNED, description="Tuning the thresholds"):
        for step in (STEP, -STEP):
            moved = config.model_copy(update={name: round(getattr(config, name) + step, 2)})
            counts = measure(moved, replays)
            if (np.subtract(dealt(best, 2), dealt(counts, 2)) @ WEIGHTS).min() > LEAST_GAIN:
                config, best = moved, counts
                break
    rows = [
        "| Thresholds | DER | Decisions wrong | With a name | One enrolled: wrong "
        "| Strangers named | Seconds embedded a second |",
        "| --- " * 7 + "|",
    ]
    for title, counts in (("Before", before), ("After", best)):
        sets = np.array(dealt(counts, SEEDS))
        cells = (f"{a:.1f} ± {b:.1f}" for a, b in zip(sets.mean(0), sets.std(0), strict=True))
        rows.append(f"| {title} | {' | '.join(cells)} |")
    legend = f"Percent, as the mean and the standard deviation over {SEEDS} sets of conversations."
    return config, "\n".join([legend, "", *rows])
