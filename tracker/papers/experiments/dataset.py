"""What an experiment is given: folders of speakers and noises."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from unicodedata import normalize

from tracker.errors import TrackerError
from tracker.training.corpus import Corpus, sounds_in, speakers_in, without_pauses
from tracker.units import RATE, Floats

FEWEST_SPEAKERS = 4
OWN_CONDITIONS = ("clean", "moved", "shared")
SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}
ROW_NUMBERS = r"|#|row|index|unnamed: \d+"


def read_sexes(path: Path, speakers: Sequence[str]) -> dict[str, str]:
    """From a table with any columns, in any order. The folders' names fill one column."""
    folders = {normalize("NFC", name): name for name in speakers}
    columns: defaultdict[tuple[int, int], dict[str, set[str]]] = defaultdict(dict)
    heading: list[str] = []
    for line in normalize("NFC", path.read_text("utf-8-sig", errors="replace")).splitlines():
        cells = [cell.strip().strip('"').strip() for cell in re.split(r"[\t,;]", line)]
        if not columns and len(cells) > 1 and SEXES.keys().isdisjoint(map(str.lower, cells)):
            heading = cells
        for (at, name), (beside, sex) in permutations(enumerate(cells), 2):
            if name in folders and sex.lower() in SEXES:
                columns[at, beside].setdefault(folders[name], set()).add(SEXES[sex.lower()])
    # Row numbers can pass for folders' names, but their column has no title, or one such as #.
    numbering = {at for at, title in enumerate(heading) if re.fullmatch(ROW_NUMBERS, title.lower())}
    readings = [found for (at, _), found in columns.items() if at not in numbering]
    fullest = max(readings, key=len, default={})
    if missing := [name for name in speakers if name not in fullest]:
        raise TrackerError(
            "no_data",
            f"{path} gives no sex for {missing[0]!r}. Save it as UTF-8, with a line for each "
            "speaker: the folder's name, a tab or comma, and F or M.",
        )
    for name in speakers:
        if len(set().union(*(found[name] for found in readings if len(found) == len(fullest)))) > 1:
            raise TrackerError(
                "no_data",
                f"{path} can be read as both F and M for {name!r}. Keep one line for each speaker, "
                "and only the columns of folder names and sexes.",
            )
    return {name: min(sexes) for name, sexes in fullest.items()}


@dataclass(frozen=True)
class Dataset:
    speakers: dict[str, list[Floats]]
    noises: dict[str, list[Floats]]  # sets of noises, by name
    background: Corpus | None  # other voices and noises, for whatever is fitted beforehand
    sexes: dict[str, str]
    effort: float

    @classmethod
    def read(
        cls,
        speakers: Path,
        noises: Sequence[Path],
        background: Path | None,
        background_noise: Path | None,
        sexes: Path | None,
        effort: float,
    ) -> "Dataset":
        names = [folder.resolve().name for folder in noises]
        if len({*names, *OWN_CONDITIONS}) < len(names) + len(OWN_CONDITIONS):
            raise TrackerError(
                "bad_parameter",
                "Results are named after the noise folders, so their names must differ from each "
                f"other and from {', '.join(OWN_CONDITIONS)}.",
            )
        tested, sounds = (
            speakers_in(speakers),
            sounds_in(background_noise) if background_noise else [],
        )
        return cls(
            tested,
            dict(zip(names, map(sounds_in, noises), strict=True)),
            Corpus(speakers_in(background), sounds) if background else None,
            read_sexes(sexes, list(tested)) if sexes else {},
            effort,
        )

    def others(self) -> Corpus:
        if not self.background or len(self.background.speakers) < FEWEST_SPEAKERS:
            raise TrackerError(
                "no_data",
                f"This experiment fits models to other voices. Give a folder of {FEWEST_SPEAKERS} "
                "or more with --background.",
            )
        return self.background

    def repeats(self, usual: int) -> int:
        return max(1, round(usual * self.effort))

    def talk(self, least: int, pauses: bool = False) -> dict[str, Floats]:
        """The longest recording of everyone who has `least` samples of speech in it."""
        talk = {name: max(own, key=len) for name, own in self.speakers.items()}
        talk = talk if pauses else {name: without_pauses(own) for name, own in talk.items()}
        able = {name: speech for name, speech in talk.items() if len(speech) >= least}
        if len(able) < FEWEST_SPEAKERS:
            raise TrackerError(
                "no_data",
                f"This experiment needs {FEWEST_SPEAKERS} speakers with {least // RATE} s of "
                f"speech in one recording, and there are {len(able)}.",
            )
        return able
