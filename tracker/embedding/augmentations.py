"""The simulated rooms, noise and phone lines in which every enrolment clip is embedded too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from numpy.random import Generator

from tracker.audio import simulate
from tracker.frontend.tagger import Frames, all_speech
from tracker.units import Floats


class Augmentation(NamedTuple):
    room: bool = False
    hard_room: tuple[float, float] | None = None  # its decay in seconds, and direct sound in dB
    noise: Literal["steady", "babble"] | None = None
    snr_db: float = 0
    line: Literal["phone", "8 kHz"] | None = None


REVERBERANT = (
    Augmentation(hard_room=(0.7, -8), noise="steady", snr_db=18),
    Augmentation(hard_room=(1.4, -3), noise="babble", snr_db=12),
)
WIDEBAND = (
    *REVERBERANT,
    Augmentation(room=True),
    Augmentation(noise="steady", snr_db=8),
    Augmentation(noise="steady", snr_db=3),
    Augmentation(noise="babble", snr_db=5),
    Augmentation(room=True, noise="steady", snr_db=5),
    Augmentation(room=True, noise="babble", snr_db=10),
)
AUGMENTATIONS = (
    *WIDEBAND,
    Augmentation(line="phone"),
    Augmentation(noise="steady", snr_db=8, line="8 kHz"),
    Augmentation(room=True, noise="steady", snr_db=15, line="phone"),
)


@dataclass(frozen=True)
class Augmenter:
    other_speech: Callable[[], Floats]  # to make babble from

    def __call__(self, speech: Floats, rng: Generator) -> list[Frames]:
        """The frames of a clip without pauses, in each of the `AUGMENTATIONS`."""
        return [all_speech(self._augmented(speech, one, rng)) for one in AUGMENTATIONS]

    def _augmented(self, speech: Floats, how: Augmentation, rng: Generator) -> Floats:
        if how.room:
            speech = simulate.in_room(speech, rng)
        if how.hard_room:
            speech = simulate.convolved(speech, simulate.hard_room(rng, *how.hard_room))
        if how.noise == "steady":
            speech = simulate.mixed(speech, simulate.noise(len(speech), rng), how.snr_db)
        if how.noise == "babble":
            babble = simulate.babble(self.other_speech(), len(speech), rng)
            speech = simulate.mixed(speech, babble, how.snr_db)
        if how.line == "phone":
            return simulate.over_phone(speech, rng)
        return simulate.narrowed(speech) if how.line else speech
