"""The pairs of enrolled voices that may be mixed up, and what that means for each person."""

from collections import defaultdict

from tracker.messages import PairAtRisk, Remark, RemarkCode, Risks, VoiceRisk
from tracker.scoring.confusability import AT_RISK, NEAREST, Forecast
from tracker.scoring.roster import Roster

MAPPED = 24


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
    forecast = Forecast(roster.engine, roster.calibration.confusability, [*roster.entries.values()])
    names = [roster.names[key] for key in ids]
    worst = sorted(forecast.worst_pairs(), reverse=True)
    pairs, like, imitators = [], defaultdict(list), defaultdict(list)
    for chance, talker, other in worst:
        if chance >= AT_RISK:
            like[talker].append(names[other])
            imitators[other].append(names[talker])
            who = {"speaker": names[talker], "speaker_id": ids[talker]}
            whom = {"taken_for": names[other], "taken_for_id": ids[other]}
            pairs.append(PairAtRisk(**who, **whom, chance=round(chance, 3)))
    often = roster.calibration.confusability.often_missed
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
