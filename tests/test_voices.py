import json
from dataclasses import replace

import numpy as np
import pytest
from calls import run

from tracker.audio import samples, simulate
from tracker.service import risks
from tracker.units import RATE

AMBER = samples.line("amber", 0)
LATER = samples.speech("amber")[len(AMBER) :]


def remarks(found):
    return {voice.speaker: {remark.code for remark in voice.remarks} for voice in found.voices}


def test_relatives_are_foreseen_and_others_are_not(tracker):
    assert tracker.voices().voices == []
    tracker.enroll("Amber", (AMBER, RATE))
    assert tracker.voices().chances == [[0]]
    tracker.enroll("Indigo", (samples.line("indigo", 0), RATE))
    assert remarks(tracker.voices()) == {"Amber": set(), "Indigo": set()}

    tracker.enroll("Sister", (simulate.at_speed(LATER, 1.02)[: 5 * RATE], RATE))
    found, both = tracker.voices(), {"easily_mistaken", "easily_imitated"}
    assert {(p.speaker, p.taken_for) for p in found.pairs} == {
        ("Amber", "Sister"),
        ("Sister", "Amber"),
    }
    assert remarks(found) == {"Amber": both, "Indigo": set(), "Sister": both}
    worst = found.pairs[0]
    row, column = map(found.mapped.index, (worst.speaker_id, worst.taken_for_id))
    assert found.chances[row][column] == worst.chance == np.max(found.chances)


def test_enrolment_warns_of_a_relative(tracker):
    """Somewhere between the same voice and another, there is one that is merely alike."""
    tracker.enroll("Amber", (AMBER, RATE))
    said = []
    for speed in (1, 1.04, 1.06, 1.065, 1.07, 1.075, 1.08, 1.11, 1.3):
        relative = tracker.enroll("Other", (simulate.at_speed(LATER, speed)[: 4 * RATE], RATE))
        said.append("".join(a.message for a in relative.advice if a.code == "similar_speaker"))
        tracker.remove(relative.id)
    assert "the same person" in said[0]
    assert any("may be mixed up" in message for message in said)
    assert not said[-1]


def test_a_poor_enrolment_is_hard_to_recognise(tracker):
    hiss = np.random.default_rng(0).standard_normal(len(AMBER), np.float32)
    tracker.enroll("Amber", (simulate.narrowed(simulate.mixed(AMBER, hiss, 0))[: 4 * RATE], RATE))
    assert remarks(tracker.voices()) == {"Amber": {"hard_to_recognise"}}


def test_the_answer_grows_only_as_the_roster_does(enrolled):
    roster = enrolled.registry.roster
    entries = dict(zip(map(str, range(600)), 200 * [*roster.entries.values()], strict=True))
    found = risks.risks(replace(roster, entries=entries, names={key: key for key in entries}))
    assert len(found.pairs) == risks.NEAREST * 600
    assert all(p.speaker != p.taken_for for p in found.pairs)
    assert all(int(p.speaker) % 3 == int(p.taken_for) % 3 for p in found.pairs)
    assert np.shape(found.chances) == (risks.MAPPED, risks.MAPPED)


def test_over_rest(server):
    found = server.api.voices()
    assert {voice.speaker_id for voice in found.voices} == {s.id for s in server.api.speakers()}
    assert np.shape(found.chances) == (3, 3)


@pytest.mark.usefixtures("home")
def test_the_command():
    assert "Nobody" in run("voices")
    run("enroll", "[red]Amber", "amber.wav")
    assert "No pair" in run("voices")
    run("enroll", "Twin", "amber.wav")
    assert "Twin is easily mistaken for [red]Amber." in run("voices")
    assert len(json.loads(run("voices", "--json"))["pairs"]) == 2
    assert "[red]Amber" in run("voices", "--measures")
    first, _ = map(json.loads, run("voices", "--measures", "--json").splitlines())
    assert 100 < first["pitch median"] < first["F1 median"] < first["F2 median"] < 3000
