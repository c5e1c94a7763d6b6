"""One way of measuring a voice. An engine listens with several."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from tracker.features.tagger import Frames
from tracker.units import Floats, Places

Comparison = Callable[[Floats, Floats, Places], Floats]
"""From a voice, its key and some speakers to their likenesses: (`likeness_names`, speakers)."""


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)
    return scaled


class Ear(ABC):
    name: str
    model_hash: str  # of its weights as published, not as built for this machine
    size: int  # of what `measure` gives
    key_size: int
    hears_copies = False  # whether its voiceprints hold the voice in other conditions too
    likeness_names: tuple[str, ...] = ()  # beyond the likeness of keys

    @abstractmethod
    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        """Additive numbers for the voice from frame `start` on. Earlier frames are context.

        With `hurry`, somebody is waiting, and more cores may be used for the same result.
        """

    @abstractmethod
    def key(self, voice: Floats) -> Floats:
        """A unit vector for what `measure` gave. The same voice gives a similar one."""

    def enrolled_key(self, voiceprint: Floats) -> Floats:
        """From (copies, size), of which the first is the clip itself."""
        return self.key(voiceprint[0])

    def comparison(self, count: int, voiceprints: Callable[[slice], Floats]) -> Comparison | None:
        """For `count` speakers. `voiceprints` gives some of them as (speakers, copies, size)."""
        return None
