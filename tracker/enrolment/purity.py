"""Features that tell a clip of one voice from a clip of two."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tracker.embedding.engine import Engine
from tracker.enrolment.overlap import WINDOW_FRAMES, OverlapDetector
from tracker.frontend import conditions
from tracker.frontend.clip import Piece
from tracker.frontend.tagger import Frames
from tracker.units import Floats, Places

WINDOW, STRIDE = WINDOW_FRAMES, 25
APART = WINDOW // STRIDE  # windows this far apart share no frame
RUN_FRAMES, MOST_RUNS = 150, 8  # a longer clip is sampled in runs
CLEAR_SPEECH = 8  # log-odds
NOISY = 1.2  # nine in ten clips without noise have more contrast
NOISE_ODDS, GAP_ODDS = 2, 5  # with these, no noisy training clip of one voice is refused


def _sampled(pieces: Sequence[Piece]) -> Frames:
    parts = [piece.frames for piece in pieces]
    frames = Frames(
        np.concatenate([part.logs for part in parts]),
        np.concatenate([part.speech for part in parts]),
        np.concatenate([part.high for part in parts]),
    )
    if (count := len(frames.logs)) <= RUN_FRAMES * MOST_RUNS:
        return frames
    starts = np.linspace(0, count - RUN_FRAMES, MOST_RUNS).astype(int)
    return _at(frames, (starts[:, None] + np.arange(RUN_FRAMES)).ravel())


def _at(frames: Frames, places: Places) -> Frames:
    return Frames(frames.logs[places], frames.speech[places], frames.high[places])


def _best_cut(ordered: Floats) -> int:
    """Where two-means would split sorted, centred values, leaving each side some windows."""
    count = len(ordered)
    cuts = np.arange(min(APART, count // 2), max(count - APART, count // 2) + 1)
    return int(cuts[np.argmax(np.cumsum(ordered)[cuts - 1] ** 2 / (cuts * (count - cuts)))])


def purity_features(
    engine: Engine, overlap: OverlapDetector, pieces: Sequence[Piece]
) -> dict[str, float]:
    """For a clip with 2 s of speech or more.

    Short windows are embedded, and ranked along the direction in which they differ most. If two
    people take turns, the two ends of that ranking are unlike. If they talk at once, even
    neighbouring windows are, and the overlap detector says so.
    """
    frames = _sampled(pieces)
    everything = np.arange(count := len(frames.logs))
    starts = np.arange(0, count - WINDOW + 1, STRIDE)
    # The whole clip goes before each window, as the context that its mean is taken from.
    windows = (_at(frames, np.r_[everything, start : start + WINDOW]) for start in starts)
    sums = np.array([engine.statistics(one, count, multithreaded=True).sums for one in windows])
    embeddings = np.array([engine.embedding(own) for own in sums])
    centred = embeddings - embeddings.mean(axis=0)
    direction = np.linalg.eigh(centred @ centred.T)[1][:, -1]

    ranked = np.argsort(np.interp(everything, starts + WINDOW / 2, direction), kind="stable")
    sides = [_at(frames, np.sort(half)) for half in np.array_split(ranked, 2)]
    halves = [engine.embedding(engine.statistics(one, multithreaded=True).sums) for one in sides]
    order = np.argsort(direction)
    cut = _best_cut(direction[order])
    clusters = [engine.embedding(sums[side].sum(axis=0)) for side in np.split(order, [cut])]

    recorded = conditions.Conditions.of(conditions.spectra(frames))
    low, middle, top = np.log(recorded.contrast + 0.5).tolist()
    at_once = [overlap.log_odds(frames, start) for start in starts.tolist()]
    # A half that is much quieter, or less clearly speech, is the background in a talker's pauses.
    levels = [np.log(np.exp(side.logs).mean()) for side in sides]
    features = {
        "overlap": np.mean(at_once),
        "most_overlap": np.max(at_once),
        "level_gap": abs(levels[0] - levels[1]),
        "least_speech": min(side.speech.clip(max=CLEAR_SPEECH).mean() for side in sides),
        "length": math.log(count),
        "smaller_cluster": math.log(min(cut, len(order) - cut)),
        "low_contrast": low,
        "mid_contrast": middle,
        "top_contrast": top,
        "narrow": recorded.narrow,
    }
    for part in engine.parts:
        name, own = part.name, embeddings[:, part.embedding]
        cosines = own @ own.T / part.weight
        features |= {
            f"{name}.halves": part.cosine(*halves),
            f"{name}.clusters": part.cosine(*clusters),
            f"{name}.neighbours": np.diagonal(cosines, 1).mean(),
            f"{name}.apart": cosines[np.triu_indices(len(own), APART)].mean(),
        }
    return {name: float(value) for name, value in features.items()}


def noise_margin(features: Mapping[str, float]) -> float:
    """The further log-odds that a refusal takes in noise, which by itself makes halves unlike.

    It does so most to a half that is quieter, and so further down in the noise.
    """
    return NOISE_ODDS + GAP_ODDS * features["level_gap"] if features["mid_contrast"] < NOISY else 0
