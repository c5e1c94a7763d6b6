"""The speech detector: a small dilated convolutional network over up to 2 s of bands."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracker.assets import MODELS
from tracker.features.bands import BANDS, log_bands
from tracker.units import WINDOW_FRAMES, Floats

STEP_FRAMES = 5
DILATIONS = (1, 2, 4, 8, 1)
INPUT_GAIN = 0.4


def steps(logs: Floats) -> Floats:
    """(steps, 400) inputs from (frames, 80) log bands, where frames is a multiple of five."""
    inputs: Floats = INPUT_GAIN * (logs - logs.mean(axis=0)).reshape(-1, STEP_FRAMES * BANDS)
    return inputs


def activations(weights: Sequence[Floats], inputs: Floats) -> list[Floats]:
    """Every layer's output, (..., steps, channels). The last is the log-odds of speech."""
    layers = [np.maximum(inputs @ weights[0] + weights[1], 0)]
    width = len(weights[1])
    for dilation, kernel, bias in zip(DILATIONS, weights[2:-2:2], weights[3:-2:2], strict=True):
        taps = layers[-1] @ kernel
        total = taps[..., :width] + bias
        total[..., dilation:, :] += taps[..., :-dilation, width : 2 * width]
        total[..., :-dilation, :] += taps[..., dilation:, 2 * width :]
        layers.append(layers[-1] + np.maximum(total, 0))
    return [*layers, layers[-1] @ weights[-2] + weights[-1]]


class SpeechDetector:
    def __init__(self, weights: Sequence[Floats]) -> None:
        self._weights = weights

    @classmethod
    def load(cls, path: Path = MODELS / "speech.npz") -> "SpeechDetector":
        with np.load(path) as arrays:
            return cls([arrays[f"arr_{at}"] for at in range(len(arrays))])

    def window(self, logs: Floats) -> Floats:
        """Log-odds of speech for each frame of at most 2 s of log bands, in whole steps."""
        return activations(self._weights, steps(logs))[-1][:, 0].repeat(STEP_FRAMES)

    def clip(self, power: Floats) -> Floats:
        """The same for any length of band power. Frames are judged well inside a window."""
        odds, margin = np.full(len(power), -9, np.float32), WINDOW_FRAMES // 8
        whole = len(power) - len(power) % STEP_FRAMES
        done = 0
        while done < whole:
            end = min(whole, max(0, done - margin) + WINDOW_FRAMES)
            start = max(0, end - WINDOW_FRAMES)
            odds[done:end] = self.window(log_bands(power[start:end]))[done - start :]
            done = end if end == whole else end - margin
        return odds
