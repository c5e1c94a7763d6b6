import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker import Tracker, TrackerError
from tracker.audio import samples, scene, simulate
from tracker.audio.decode import decode
from tracker.pipeline import Effort
from tracker.training import distractors
from tracker.units import RATE


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def test_clips_get_their_names(enrolled, lines):
    for name, line in lines.items():
        decision = enrolled.identify((line, RATE))
        assert (decision.speech, decision.speaker, decision.accepted) == (True, name, bool(name))
        chances = [candidate.probability for candidate in decision.candidates]
        assert chances == sorted(chances, reverse=True)
        assert decision.probability == chances[0]
        assert sum(chances) <= 1.001


def test_a_conversation_is_followed(enrolled, talk):
    events = list(enrolled.track((talk, RATE)))
    decisions, turns = of_type(events, "decision"), of_type(events, "turn")
    assert [d.end for d in decisions] == [at / 4 + 0.25 for at in range(4 * len(talk) // RATE)]
    assert not decisions[-1].speech
    for line in scene.conversation()[1]:
        shown = [d.speaker for d in decisions if line.start + 1.5 < d.end < line.end - 0.3]
        assert shown.count(line.name) > len(shown) / 2
        assert set(shown) <= {line.name, None}
        middle = (line.start + line.end) / 2
        assert [t.speaker for t in turns if t.start <= middle < t.end] == [line.name]


@pytest.fixture(scope="module")
def opening(enrolled, talk):
    return talk[: 7 * RATE], list(enrolled.track((talk[: 7 * RATE], RATE)))


@settings(max_examples=25)
@given(st.lists(st.integers(0, 7 * RATE), max_size=200).map(sorted))
def test_the_way_audio_is_cut_changes_nothing(enrolled, opening, cuts):
    audio, expected = opening
    assert list(enrolled.follow(np.split(audio, cuts))) == expected


def test_a_decision_rests_only_on_the_past(enrolled, opening, talk):
    early = of_type(opening[1], "decision")
    assert of_type(enrolled.track((talk[: 12 * RATE], RATE)), "decision")[: len(early)] == early


@pytest.mark.parametrize("sound", ["silence", "offset", "coughs", "tune"])
def test_nobody_is_named_without_speech(enrolled, sound):
    flat = {"silence": np.zeros(5 * RATE), "offset": np.ones(5 * RATE)}
    audio = flat[sound] if sound in flat else getattr(distractors, sound)(np.random.default_rng(7))
    events = [enrolled.identify((audio, RATE)), *enrolled.track((audio, RATE))]
    assert {event.speaker for event in events} == {None}


def test_real_music_is_seldom_speech_and_never_a_name(enrolled, corpus):
    decisions = of_type(enrolled.track(corpus / "noise/nonspeech/jazz.opus"), "decision")
    assert np.mean([decision.speech for decision in decisions]) < 0.15
    assert not any(decision.accepted for decision in decisions)


@pytest.mark.parametrize("seconds", [0.001, 0.1, 0.3])
def test_a_scrap_of_speech_names_nobody_else(enrolled, lines, seconds):
    scrap = lines["Indigo"][RATE:][: int(seconds * RATE)]
    events = [enrolled.identify((scrap, RATE)), *enrolled.track((np.pad(scrap, RATE), RATE))]
    assert {event.speaker for event in events} <= {None, "Indigo"}


@pytest.mark.parametrize(("gain", "offset"), [(0.001, 0), (1, 0.3), (30_000, 0)])
def test_level_and_offset_do_not_matter(enrolled, lines, gain, offset):
    expected = enrolled.identify((lines["Olive"], RATE)).score
    found = enrolled.identify((gain * lines["Olive"] + offset, RATE)).score
    assert found == pytest.approx(expected, abs=0.7)


def test_with_nobody_enrolled_speech_has_no_score(tracker, lines):
    audio = lines["Amber"], RATE
    decisions = [tracker.identify(audio), *of_type(tracker.track(audio), "decision")[4:12]]
    assert {(d.speech, d.accepted, d.score, d.probability) for d in decisions} == {
        (True, False, None, None)
    }


def test_a_stream_can_be_narrowed(enrolled, talk):
    events = enrolled.stream([enrolled.store.id_of("Indigo")]).push(talk[: 15 * RATE])
    assert {event.speaker for event in events} == {None, "Indigo"}


def test_changes_reach_a_running_stream(tracker):
    audio, stream = scene.enrolments()["Amber"], tracker.stream()

    def names():
        return {decision.speaker for decision in of_type(stream.push(audio), "decision")} - {None}

    assert names() == set()
    amber = tracker.enroll("Amber", (audio, RATE))
    assert names() == {"Amber"}
    tracker.rename(amber.id, "Ochre")
    assert names() == {"Ochre"}
    tracker.remove(amber.id)
    assert names() == set()
    assert {turn.speaker for turn in stream.finish()} == {None}


def test_less_effort_gives_fewer_names_but_every_decision(enrolled, talk):
    named = {}
    for effort in Effort:
        (stream := enrolled.stream()).pipeline.effort = effort
        decisions = of_type(stream.push(talk[: 10 * RATE]), "decision")
        assert len(decisions) == 40
        named[effort] = {decision.speaker for decision in decisions} - {None}
    assert named == {
        Effort.FULL: {"Amber", "Indigo"},
        Effort.SPARING: {"Amber", "Indigo"},
        Effort.SPEECH_ONLY: set(),
    }


def test_a_stranger_who_talks_for_five_minutes_stays_one(enrolled):
    rng, speech = np.random.default_rng(0), samples.speech("coral")
    monologue = np.resize(speech, 300 * RATE)
    monologue = simulate.mixed(monologue, np.resize(simulate.noise(10 * RATE, rng), 300 * RATE), 10)
    events = list(enrolled.track((monologue, RATE)))
    assert np.mean([d.accepted for d in of_type(events, "decision")]) <= 0.02
    assert not any(turn.speaker for turn in of_type(events, "turn"))


@pytest.mark.parametrize("share", [0, 2, float("nan")])
def test_false_accepts_must_be_a_share(tmp_path, share):
    with pytest.raises(TrackerError, match=r"For 2%, give 0\.02"):
        Tracker(tmp_path, engine="builtin", false_accepts=share)


def test_a_voice_is_named_on_the_phone_too(enrolled, lines):
    on_the_phone = simulate.over_phone(lines["Indigo"], np.random.default_rng(0))
    assert enrolled.identify((on_the_phone, RATE)).speaker == "Indigo"


def test_real_voices_and_the_one_setting(engine, corpus, tmp_path):
    voices = [decode(path) for path in sorted(corpus.glob("speakers/*/a.flac"))[:20]]
    with Tracker(tmp_path, **engine) as tracker:
        for index, voice in enumerate(voices[:5]):
            tracker.enroll(str(index), (voice[: 6 * RATE], RATE))

    def names(false_accepts):
        with Tracker(tmp_path, **engine, false_accepts=false_accepts) as tracker:
            clips = (v[at * RATE :][: 2 * RATE] for v in voices for at in range(8, 28, 4))
            return [tracker.identify((clip, RATE)).speaker for clip in clips]

    usual = names(0.02)
    assert sum(name == str(at // 5) for at, name in enumerate(usual[:25])) >= 18
    assert sum(map(bool, usual[25:])) <= 4
    assert sum(map(bool, names(1e-6))) < sum(map(bool, usual)) < sum(map(bool, names(0.5)))
