"""Notices when a stream's acoustic environment changes, from its low-energy frames.

Make one `EnvironmentMonitor` for each stream, and call `changed(window)` on every hop.
"""

from collections import deque

import numpy as np

from tracker.frontend.conditions import Conditions, environment_match, spectra
from tracker.frontend.window import Window
from tracker.units import WINDOW_FRAMES, Floats

STEADY_WINDOWS = 3  # so a passing lorry is no change
CHANGED = 0.1  # a match this poor is another environment
QUIET_CONTRAST = 3.5  # nats; below such clean speech, low energy is just its own faint sounds
SETTLING = 0.2


class EnvironmentMonitor:
    def __init__(self) -> None:
        self._usual: Floats | None = None
        self._unlike: deque[Floats] = deque(maxlen=STEADY_WINDOWS)

    def changed(self, window: Window) -> bool:
        """True once, about 6 s after the sound behind the voices has become another."""
        if window.end % WINDOW_FRAMES or window.frames.high.all():
            return False
        conditions = Conditions.of(spectra(window.frames))
        if conditions.contrast.max() > QUIET_CONTRAST:
            return False
        environment = conditions.environment
        if self._usual is None:
            self._usual = environment
        if environment_match(self._usual, environment) > CHANGED:
            self._usual = self._usual + SETTLING * (environment - self._usual)
            self._unlike.clear()
            return False
        self._unlike.append(environment)
        steady = environment_match(np.array(self._unlike), environment).min() > CHANGED
        if moved := bool(steady and len(self._unlike) == STEADY_WINDOWS):
            self._usual = environment
            self._unlike.clear()
        return moved
