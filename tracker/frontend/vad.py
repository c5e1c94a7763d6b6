"""Voice activity detection: a small convolutional network over up to 2 s of frames."""

from pathlib import Path

import numpy as np

from tracker.assets import MODELS
from tracker.frontend.filterbanks import log_filterbanks
from tracker.runtime import INPUT, session
from tracker.units import WINDOW_FRAMES, Floats

STEP_FRAMES = 5


def network_input(logs: Floats) -> Floats:
    """From (frames, 80) log filterbanks. It starts at the middle of the first step."""
    centred: Floats = logs[STEP_FRAMES // 2 :] - logs.mean(axis=0)
    return centred


class VoiceActivityDetector:
    def __init__(self, model: bytes) -> None:
        self._session = session(model)

    @classmethod
    def load(cls, path: Path = MODELS / "speech.onnx") -> "VoiceActivityDetector":
        return cls(path.read_bytes())

    def window(self, logs: Floats) -> Floats:
        """Log-odds of speech for each frame of at most 2 s of log filterbanks, in whole steps."""
        odds: Floats = self._session.run(None, {INPUT: network_input(logs)[None]})[0]
        return odds.repeat(STEP_FRAMES)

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
