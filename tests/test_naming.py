"""Who gets a name or a label in a stream: strangers on a member's line, overlaps and non-speech."""

import numpy as np
import pytest

from tracker import Tracker
from tracker.audio import samples, simulate
from tracker.audio.decode import decode
from tracker.training.corpus import audio_files
from tracker.units import RATE


@pytest.fixture
def neural(models, tmp_path):
    with Tracker(tmp_path, engine="neural", models=models) as tracker:
        yield tracker


def decisions(tracker, audio):
    return [event for event in tracker.track(audio) if event.type == "decision"]


def said(voice, *lines):
    speech = np.concatenate([samples.line(voice, line) for line in lines])
    return 0.05 * speech / speech.std()


def test_two_voices_that_a_stream_tells_apart_are_not_both_one_member(neural):
    amber, coral = said("amber", 1, 2), said("coral", 1, 2)
    both = neural.enroll("Amber", (said("amber", 0)[: 5 * RATE], RATE))
    neural.add_samples(both.id, (said("coral", 0)[: 5 * RATE], RATE), force=True)
    assert {neural.identify((one, RATE)).speaker for one in (amber, coral)} == {"Amber"}
    found = decisions(neural, (np.r_[amber, coral, amber, coral], RATE))
    again_s, last_s = (len(amber) + len(coral)) / RATE, (2 * len(amber) + len(coral)) / RATE
    shares = [
        np.mean([one.accepted for one in found if start + 1 < one.end < end])
        for start, end in ((again_s, last_s), (last_s, np.inf))
    ]
    assert min(shares) < 0.1 < 0.8 < max(shares)


@pytest.mark.parametrize("other", ["amber", "olive"])
def test_two_members_at_once_make_no_stranger(neural, other):
    for voice in (other, "indigo"):
        neural.enroll(voice, (samples.line(voice, 0), RATE))
    both = said(other, 2, 3)[: 5 * RATE] + said("indigo", 2, 3)[: 5 * RATE]
    events = list(neural.track((np.r_[said(other, 1), said("indigo", 1), both], RATE)))
    assert {event.speaker for event in events} - {None} == {other, "indigo"}
    assert {event.stranger for event in events if event.type == "turn"} == {None}


@pytest.mark.parametrize("call", ["auto_repairs_40", "auto_repairs_49"])
def test_the_other_side_of_a_real_call_seldom_gets_the_members_name(neural, corpus, call):
    audio = decode(corpus / f"conversations/{call}.flac")[: 120 * RATE]
    rows = map(str.split, (corpus / f"conversations/{call}.rttm").read_text().splitlines())
    talking = {side: np.zeros(len(audio), bool) for side in ("agent", "caller")}
    for _, _, _, start, seconds, _, _, who, *_ in rows:
        talking[who.split("_")[1]][int(RATE * float(start)) :][: int(RATE * float(seconds))] = True
    neural.enroll("Agent", (audio[talking["agent"] & ~talking["caller"]][: 10 * RATE], RATE))
    named = {side: [] for side in talking}
    for one in decisions(neural, (audio, RATE)):
        last = slice(max(0, int(RATE * (one.end - 0.75))), int(RATE * one.end))
        for side, other in (("agent", "caller"), ("caller", "agent")):
            if talking[side][last].all() and not talking[other][last].any():
                named[side].append(one.accepted)
    assert np.mean(named["caller"]) < 0.05
    assert np.mean(named["agent"]) > 0.85


def test_animals_and_music_seldom_get_a_strangers_label(neural, corpus):
    found = [d for path in audio_files(corpus / "noise/nonspeech") for d in decisions(neural, path)]
    assert np.mean([bool(one.stranger) for one in found]) < 0.01


def test_speech_in_an_echoing_hall_is_heard(tracker):
    rng, speech = np.random.default_rng(0), samples.speech("olive")
    far = simulate.convolved(speech, simulate.hard_room(rng, 1.8, -6))
    found = decisions(tracker, (simulate.mixed(far, simulate.noise(len(far), rng), 12), RATE))
    assert np.mean([one.speech for one in found[4:]]) > 0.98
