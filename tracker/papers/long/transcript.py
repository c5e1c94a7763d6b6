"""A recording with what was said in it."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rich.progress import Progress

from tracker.papers.methods.front_end import Take
from tracker.units import Flags, Floats

OBSTRUENTS = {
    "B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "P", "S", "SH", "T", "TH", "V", "Z", "ZH",
}  # fmt: skip
LAST_PHONE_FRAMES = 4  # the recogniser marks a word's last letter as it begins


class Word(NamedTuple):
    phones: tuple[str, ...]  # none, if the dictionary lacks it
    start: int  # frames
    end: int


Transcriber = Callable[[Floats], list[Word]]


@dataclass(frozen=True)
class Transcript:
    samples: Floats
    take: Take
    words: list[Word]

    @classmethod
    def of(cls, speaker: str, samples: Floats, transcribe: Transcriber) -> "Transcript":
        return cls(samples, Take.of(speaker, samples), transcribe(samples))

    def phone_strings(self, lengths: Collection[int]) -> Counter[str]:
        phones = [phone for word in self.words for phone in word.phones]
        return Counter(
            " ".join(phones[at : at + length])
            for length in lengths
            for at in range(len(phones) - length + 1)
        )

    def word_pairs(self) -> Counter[str]:
        """Each as its phones."""
        pairs = (a.phones + b.phones for a, b in pairwise(self.words) if a.phones and b.phones)
        return Counter(map(" ".join, pairs))

    def classes(self) -> Sequence[Flags]:
        """The frames of sonorants, and of obstruents. A word's phones share its time evenly."""
        kinds = np.full(len(self.take.energy), -1)
        for word in self.words:
            if word.phones and len(own := kinds[word.start : word.end + LAST_PHONE_FRAMES]):
                obstruent = np.array([phone in OBSTRUENTS for phone in word.phones])
                own[:] = obstruent[np.arange(len(own)) * len(obstruent) // len(own)]
        return kinds == 0, kinds == 1


def transcripts(
    recordings: Sequence[tuple[str, Floats]], transcribe: Transcriber, progress: Progress
) -> list[Transcript]:
    shown = progress.track(recordings, description="Recognising words")
    return [Transcript.of(name, samples, transcribe) for name, samples in shown]
