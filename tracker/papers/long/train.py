"""Builds long.npz, with its card."""

from collections.abc import Sequence

import numpy as np
from rich.progress import Progress

from tracker.embedding.engine import Engine
from tracker.papers.long.fused_systems import fit_fused_systems
from tracker.papers.long.recogniser import Recogniser
from tracker.papers.long.recordings import cohort, trials
from tracker.papers.long.transcript import transcripts
from tracker.training.run import Run


def train_long(run: Run, engines: Sequence[Engine], recogniser: str, progress: Progress) -> None:
    fitting, calibrating = run.corpus.split()
    sets, transcribe = [cohort(fitting), *trials(calibrating)], Recogniser(recogniser)
    others, enrolments, tests = (transcripts(own, transcribe, progress) for own in sets)
    arrays = fit_fused_systems(others, enrolments, tests, engines)
    np.savez_compressed(run.out / "long.npz", allow_pickle=False, **arrays)
    run.write_card(
        "long",
        "long.npz",
        "For `tracker compare --papers`: three background mixtures, the phone trigrams and "
        f"keywords, the vectors of {len(others)} recordings that serve as impostors and for score "
        f"normalisation, and the fusions, fitted to {len(enrolments)} other speakers "
        f"with two sessions. Words were recognised by {recogniser}, and pronounced by the "
        "CMU dictionary. It holds none of that model's weights, and no embeddings from CAM++.",
    )
