"""Voice activity detection: a small dilated convolutional network over up to 2 s of frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracker.assets import MODELS
from tracker.frontend.filterbanks import MEL_BINS, log_filterbanks
from tracker.units import WINDOW_FRAMES, Floats

STEP_FRAMES = 5
DILATIONS = (1, 2, 4, 8, 1)
INPUT_GAIN = 0.4


def steps(logs: Floats) -> Floats:
    """(steps, 400) inputs from (frames, 80) log filterbanks, where frames is a multiple of five."""
    inputs: Floats = INPUT_GAIN * (logs - logs.mean(axis=0)).reshape(-1, STEP_FRAMES * MEL_BINS)
    return inputs


def log_odds(weights: Sequence[Floats], inputs: Floats) -> Floats:
    """Of speech, (steps,), from what `steps` gave."""
    x, width = np.maximum(inputs @ weights[0] + weights[1], 0), len(weights[1])
    for dilation, kernel, bias in zip(DILATIONS, weights[2:-2:2], weights[3:-2:2], strict=True):
        taps = x @ kernel
        total = taps[:, :width] + bias
        total[dilation:] += taps[:-dilation, width : 2 * width]
        total[:-dilation] += taps[dilation:, 2 * width :]
        x = x + np.maximum(total, 0)
    odds: Floats = (x @ weights[-2] + weights[-1])[:, 0]
    return odds


class VoiceActivityDetector:
    def __init__(self, weights: Sequence[Floats]) -> None:
        self._weights = weights

    @classmethod
    def load(cls, path: Path = MODELS / "speech.npz") -> "VoiceActivityDetector":
        with np.load(path) as arrays:
            return cls([arrays[f"arr_{at}"] for at in range(len(arrays))])

    def window(self, logs: Floats) -> Floats:
        """Log-odds of speech for each frame of at most 2 s of log filterbanks, in whole steps."""
        return log_odds(self._weights, steps(logs)).repeat(STEP_FRAMES)

    def clip(self, power: Floats) -> Floats:
        """The same for any length of band power. Frames are judged well inside a window."""
        odds, margin = np.full(len(power), -9, np.float32), WINDOW_FRAMES // 8
        whole = len(power) - len(power) % STEP_FRAMES
        done = 0
        while done < whole:
            end = min(whole, max(0, done - margin) + WINDOW_FRAMES)
            start = max(0, end - WINDOW_FRAMES)
            odds[done:end] = self.window(log_filterbanks(power[start:end]))[done - start :]
            done = end if end == whole else end - margin
        return odds
