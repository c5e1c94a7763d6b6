"""Features that tell a clip of one voice from a clip of two."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tracker.features import conditions
from tracker.features.clip import Piece
from tracker.features.tagger import Frames
from tracker.neural.overlap import WINDOW_FRAMES, OverlapDetector
from tracker.tracking.engine import Engine
from tracker.units import Floats, Places

WINDOW, STRIDE = WINDOW_FRAMES, 25
APART = WINDOW // STRIDE  # windows this far apart share no frame
RUN_FRAMES, MOST_RUNS = 150, 8  # a longer clip is sampled in runs
CLEAR_SPEECH = 8  # log-odds
QUIETER, NOISY = 0.7, 1.2  # 3 dB; nine in ten clips without noise have more contrast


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
    voices = np.array([engine.measure(window, count, hurry=True) for window in windows])
    keys = np.array([engine.key(voice) for voice in voices])
    centred = keys - keys.mean(axis=0)
    direction = np.linalg.eigh(centred @ centred.T)[1][:, -1]

    ranked = np.argsort(np.interp(everything, starts + WINDOW / 2, direction), kind="stable")
    sides = [_at(frames, np.sort(half)) for half in np.array_split(ranked, 2)]
    halves = [engine.key(engine.measure(side, 0, hurry=True)) for side in sides]
    order = np.argsort(direction)
    cut = _best_cut(direction[order])
    clusters = [engine.key(voices[side].sum(axis=0)) for side in np.split(order, [cut])]

    heard_in = conditions.Conditions.of(conditions.spectra(frames))
    low, middle, top = np.log(heard_in.contrast + 0.5).tolist()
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
        "narrow": heard_in.narrow,
    }
    for part in engine.parts:
        name, own = part.ear.name, keys[:, part.key]
        cosines = own @ own.T / part.share
        features |= {
            f"{name}.halves": halves[0][part.key] @ halves[1][part.key] / part.share,
            f"{name}.clusters": clusters[0][part.key] @ clusters[1][part.key] / part.share,
            f"{name}.neighbours": np.diagonal(cosines, 1).mean(),
            f"{name}.apart": cosines[np.triu_indices(len(own), APART)].mean(),
        }
    return {name: float(value) for name, value in features.items()}


def is_masked(features: Mapping[str, float]) -> bool:
    """Whether half of a noisy clip is so quiet that the noise could explain its embedding."""
    return features["level_gap"] > QUIETER and features["mid_contrast"] < NOISY
