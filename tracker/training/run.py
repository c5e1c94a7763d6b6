"""One run of training: its data, where its results go, and the model cards that describe them."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from tracker import __version__
from tracker.errors import TrackerError
from tracker.training.corpus import SHORTEST_S, Corpus
from tracker.units import RATE

FEWEST_VOICES = 6


@dataclass(frozen=True)
class Run:
    corpus: Corpus
    out: Path
    effort: float  # scales every number of updates and trials
    credit: str
    command: str  # for the cards
    seed: int = 0  # of the calibration's trials and the diarizer's conversations

    def scaled(self, usual: int, least: int = 1) -> int:
        return max(least, round(usual * self.effort))

    def check_voices(self) -> None:
        if (able := len(self.corpus.split()[1].speakers)) < FEWEST_VOICES:
            raise TrackerError(
                "no_data",
                f"Calibration needs {FEWEST_VOICES} speakers of its own, with a recording of over "
                f"{SHORTEST_S} s, and only {able} can be spared.",
            )

    def write_card(self, name: str, title: str, method: str, *sections: str) -> None:
        hours = sum(map(len, self.corpus.clips())) / RATE / 3600
        minutes = sum(map(len, self.corpus.noises)) / RATE / 60
        seed = f" --seed {self.seed}" if self.seed else ""
        data = (
            f"Made by `{self.command} --effort {self.effort:g}{seed}` (version {__version__}) from "
            f"{len(self.corpus.speakers)} speakers ({hours:.1f} h), "
            f"{len(self.corpus.noises)} noises ({minutes:.0f} min) and "
            f"{len(self.corpus.rooms)} measured room responses."
        )
        wrapped = [textwrap.fill(text, 100) for text in (method, data, self.credit) if text]
        card = "\n\n".join([f"# {title}", *wrapped, *sections]) + "\n"
        (self.out / f"{name}.md").write_text(card, encoding="utf-8")
