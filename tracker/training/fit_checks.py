"""Fits the constants of `tracker.enrolment.checks` to simulated enrolments."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from sklearn.linear_model import LogisticRegression

from tracker.enrolment.checks import Checks, Logistic
from tracker.enrolment.purity import noise_margin
from tracker.training.enrolment_trials import AT_ONCE, IMPOSTOR, ONE, Trial
from tracker.units import Doubles, Flags

FOLDS = 5
OF_LENGTH = "length", "smaller_cluster"  # simulated overlaps are short, and real ones need not be
# Shares of the trials on the wrong side of each threshold:
ONE_VOICE_ADVISED, ONE_VOICE_REFUSED, IMPOSTORS_PASSED = 0.015, 0.005, 0.03


def _logistic(
    positive: Sequence[Trial], negative: Sequence[Trial], without: Sequence[str] = ()
) -> Logistic:
    names = [name for name in positive[0].features if name not in without]
    inputs = np.array([[one.features[name] for name in names] for one in (*positive, *negative)])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    labels = np.arange(len(inputs)) < len(positive)
    fitted = LogisticRegression(C=3, max_iter=1000).fit((inputs - mean) / spread, labels)
    weights = (fitted.coef_[0] / spread).round(4)
    bias = round(float(fitted.intercept_[0] - weights @ mean), 4)
    return Logistic(bias=bias, weights=dict(zip(names, weights.tolist(), strict=True)))


def _weights(clips: Sequence[Trial], pairs: Sequence[Trial]) -> Checks:
    """With no thresholds yet."""
    one = [clip for clip in clips if clip.kind == ONE]
    return Checks(
        taking_turns=_logistic([clip for clip in clips if clip.kind not in (ONE, AT_ONCE)], one),
        talking_at_once=_logistic([clip for clip in clips if clip.kind == AT_ONCE], one, OF_LENGTH),
        same_speaker=_logistic(
            [pair for pair in pairs if pair.kind != IMPOSTOR],
            [pair for pair in pairs if pair.kind == IMPOSTOR],
        ),
        second_voice_advised=0,
        second_voice_refused=0,
        same_speaker_needed=0,
    )


def _fold(trial: Trial) -> int:
    return crc32(trial.speaker.encode()) % FOLDS


def _table(title: str, trials: Sequence[Trial], refused: Flags) -> list[str]:
    def percent(kind: str, noisy: bool) -> str:
        own = [refused[at] for at, t in enumerate(trials) if (t.kind, t.noisy) == (kind, noisy)]
        return f"{100 * np.mean(own):.1f} of {len(own):,}" if own else "-"

    kinds = sorted({trial.kind for trial in trials})
    rows = (
        f"| {kind.capitalize()} | {percent(kind, False)} | {percent(kind, True)} |"
        for kind in kinds
    )
    return [f"| {title} | Percent refused | With noise at 5 dB SNR |", "| --- | --- | --- |", *rows]


def fit_checks(
    clips: Sequence[Trial], pairs: Sequence[Trial], caution: float
) -> tuple[Checks, str]:
    """With Markdown tables. They and the thresholds come from fits to the other speakers."""
    folds = [
        _weights(*([one for one in trials if _fold(one) != fold] for trials in (clips, pairs)))
        for fold in range(FOLDS)
    ]
    second = np.array([folds[_fold(clip)].second_voice(clip.features) for clip in clips])
    same = np.array([folds[_fold(pair)].same_speaker.log_odds(pair.features) for pair in pairs])

    def threshold(scores: Doubles, share: float) -> float:
        return round(float(np.quantile(scores, 1 - share)), 3)

    alone = second[[clip.kind == ONE for clip in clips]]
    checks = _weights(clips, pairs)
    checks.second_voice_advised = threshold(alone, ONE_VOICE_ADVISED)
    checks.second_voice_refused = threshold(alone, ONE_VOICE_REFUSED)
    checks.same_speaker_needed = threshold(
        same[[p.kind == IMPOSTOR for p in pairs]], caution * IMPOSTORS_PASSED
    )
    refused = second > checks.second_voice_refused + np.array(
        [noise_margin(c.features) for c in clips]
    )
    lines = [
        *_table("One clip", clips, refused),
        "",
        *_table("A further clip", pairs, same < checks.same_speaker_needed),
    ]
    return checks, "\n".join(lines)
