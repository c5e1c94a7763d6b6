"""The pairs of enrolled voices that may be mixed up, and what that means for each person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tracker.messages import PairAtRisk, Remark, RemarkCode, Risks, VoiceRisk
from tracker.tracking.confusion import AT_RISK, frailties
from tracker.tracking.gallery import Entry
from tracker.tracking.roster import Roster
from tracker.units import Doubles

NEAREST = 3  # others listed for each talker, so that the answer grows only as the roster does
MAPPED = 24
BLOCK = 256


class Forecast:
    def __init__(self, roster: Roster, entries: Sequence[Entry]) -> None:
        self._model, self._keys = roster.calibration.confusion, np.array([e.key for e in entries])
        self._frailties = frailties(roster.engine, entries)

    def mistakes(self, talkers: Sequence[int]) -> Doubles:
        """(talkers, everyone)"""
        cosines = self._keys[talkers] @ self._keys.T
        chances = self._model.mistakes(cosines, self._frailties[talkers], self._frailties)
        chances[range(len(talkers)), talkers] = 0
        return chances

    def worst_pairs(self) -> Iterator[tuple[float, int, int]]:
        """For each talker: a chance, their own place, and that of whom they may be taken for."""
        for first in range(0, len(self._keys), BLOCK):
            talkers = range(len(self._keys))[first : first + BLOCK]
            for talker, chances in zip(talkers, self.mistakes(talkers), strict=True):
                for other in np.argpartition(-chances, min(NEAREST, len(chances) - 1))[:NEAREST]:
                    yield float(chances[other]), talker, int(other)

    def misses(self) -> Doubles:
        return self._model.misses(self._frailties)


def confusable(newcomer: Entry, others: Roster) -> bool:
    chances = Forecast(others, [newcomer, *others.entries.values()]).mistakes([0])
    return bool(chances.max() >= AT_RISK)


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= NEAREST else [*names[:NEAREST], "others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _remarks(name: str, like: list[str], imitators: list[str], hard: bool) -> list[Remark]:
    found: dict[RemarkCode, str] = {}
    if like:
        found["easily_mistaken"] = f"{name} is easily mistaken for {_listed(like)}."
    if imitators:
        found["easily_imitated"] = f"{name} is easily imitated by {_listed(imitators)}."
    if hard:
        found["hard_to_recognise"] = (
            f"{name} is hard to recognise, and will often be unknown. Add a longer or clearer clip."
        )
    return [Remark(code=code, message=message) for code, message in found.items()]


def risks(roster: Roster) -> Risks:
    if not (ids := list(roster.entries)):
        return Risks(voices=[], pairs=[], mapped=[], chances=[])
    forecast, names = Forecast(roster, [*roster.entries.values()]), [roster.names[k] for k in ids]
    worst = sorted(forecast.worst_pairs(), reverse=True)
    pairs, like, imitators = [], defaultdict(list), defaultdict(list)
    for chance, talker, other in worst:
        if chance >= AT_RISK:
            like[talker].append(names[other])
            imitators[other].append(names[talker])
            who = {"speaker": names[talker], "speaker_id": ids[talker]}
            whom = {"taken_for": names[other], "taken_for_id": ids[other]}
            pairs.append(PairAtRisk(**who, **whom, chance=round(chance, 3)))
    often = roster.calibration.confusion.often_missed
    voices = [
        VoiceRisk(
            speaker=names[at],
            speaker_id=ids[at],
            missed=round(missed, 3),
            remarks=_remarks(names[at], like[at], imitators[at], missed > often),
        )
        for at, missed in enumerate(forecast.misses().tolist())
    ]
    mapped = list(dict.fromkeys(at for _, *pair in worst for at in pair))[:MAPPED]
    chances = forecast.mistakes(mapped)[:, mapped].round(3).tolist()
    return Risks(voices=voices, pairs=pairs, mapped=[ids[at] for at in mapped], chances=chances)
