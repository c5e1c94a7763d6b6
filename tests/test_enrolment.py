from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import fftconvolve

from tracker import Tracker, TrackerError
from tracker.audio import samples, scene, simulate
from tracker.audio.decode import decode
from tracker.audio.pcm import to_wav
from tracker.store.database import FILE_NAME
from tracker.training.enrolment_trials import two_voices
from tracker.units import RATE

AMBER, INDIGO = samples.line("amber", 0), samples.line("indigo", 0)
SLATE = samples.line("slate", 0)
HISS = np.random.default_rng(0).standard_normal(len(AMBER), np.float32)


def codes(speaker):
    return {advice.code for advice in speaker.advice}


@pytest.fixture
def builtin(place):
    with Tracker(**place.keywords, engine="builtin") as tracker:
        yield tracker


@pytest.mark.parametrize(
    ("audio", "expected"),
    [
        (AMBER, set()),
        (simulate.mixed(AMBER, HISS, 5)[: 5 * RATE], set()),
        (AMBER[: 3 * RATE], {"little_speech"}),
        (np.clip(8 * AMBER, -1, 1), {"clipping"}),
        (simulate.mixed(AMBER, HISS, -5), {"noisy"}),
        (simulate.narrowed(AMBER), {"narrow_band"}),
    ],
    ids=["clean", "5 dB", "short", "clipped", "noisy", "narrow"],
)
def test_advice(tracker, audio, expected):
    assert codes(tracker.enroll("Amber", (audio, RATE))) == expected


@pytest.mark.parametrize(
    ("audio", "code"),
    [(0 * AMBER, "no_speech"), (HISS, "no_speech"), (AMBER[:RATE], "too_little_speech")],
)
def test_one_bad_clip_stores_nothing(builtin, audio, code):
    with pytest.raises(TrackerError, match="Clip 2") as refusal:
        builtin.enroll("Amber", (AMBER, RATE), (audio, RATE))
    assert refusal.value.code == code
    assert builtin.speakers() == []


def test_the_same_voice_under_another_name_is_noticed(tracker):
    tracker.enroll("Amber", (AMBER, RATE))
    assert codes(tracker.enroll("Indigo", (INDIGO, RATE))) == set()
    again = samples.speech("amber")[len(AMBER) :]
    assert codes(tracker.enroll("Ochre", (again, RATE))) == {"similar_speaker"}


def test_more_clips_help_and_settle_advice(tracker):
    test = simulate.over_phone(samples.line("amber", 1), np.random.default_rng(0)), RATE
    short = tracker.enroll("Amber", (AMBER[: 3 * RATE], RATE))
    before = tracker.identify(test).score
    longer = tracker.add_samples(
        short.id, (AMBER[3 * RATE :], RATE), (samples.line("amber", 2), RATE)
    )
    assert (len(longer.samples), codes(longer)) == (3, set())
    assert tracker.identify(test).score > before


@pytest.mark.parametrize("kind", ["in turn", "alternating", "overlapping"])
def test_a_clip_of_two_people_takes_force(tracker, tmp_path, kind):
    parts = (0.1 * one[: 3 * RATE] / one.std() for one in (AMBER, INDIGO))
    (path := tmp_path / "both.wav").write_bytes(
        to_wav(two_voices(*parts, kind, np.random.default_rng(0)))
    )
    with pytest.raises(TrackerError, match=r"both\.wav.*two people") as refusal:
        tracker.enroll("Both", path)
    assert (refusal.value.code, tracker.speakers()) == ("second_voice", [])
    assert "second_voice" in codes(tracker.enroll("Both", path, force=True))


def test_files_of_two_people_take_force(server, tmp_path):
    for name, clip in (("first.wav", SLATE), ("second.wav", INDIGO)):
        (tmp_path / name).write_bytes(to_wav(clip))
    files = sorted(tmp_path.iterdir())
    with pytest.raises(TrackerError, match=r"Clip 2, second\.wav.*somebody else") as refusal:
        server.api.enroll("Both", *files)
    assert refusal.value.code == "different_voice"
    assert len(server.api.enroll("Both", *files, force=True).samples) == 2


def test_a_clip_of_somebody_else_takes_force(tracker):
    amber = tracker.enroll("Amber", (AMBER, RATE))
    for voice in samples.VOICES[1:]:
        with pytest.raises(TrackerError, match="somebody else"):
            tracker.add_samples(amber.id, (samples.line(voice, 0), RATE))
    assert len(tracker.add_samples(amber.id, (INDIGO, RATE), force=True).samples) == 2


def test_a_clip_is_checked_while_the_voiceprint_is_being_prepared(builtin, models, place):
    amber = builtin.enroll("Amber", (AMBER, RATE))
    elsewhere = simulate.in_room(samples.speech("amber")[len(AMBER) :], np.random.default_rng(0), 0)
    with Tracker(**place.keywords, engine="neural", models=models, prepare=False) as neural:
        assert neural.registry.unprepared
        with pytest.raises(TrackerError, match="somebody else"):
            neural.add_samples(amber.id, (INDIGO, RATE))
        assert len(neural.add_samples(amber.id, (elsewhere, RATE)).samples) == 2


def test_real_strangers_are_refused_and_own_clips_from_another_room_are_not(
    models, corpus, tmp_path
):
    """Neighbours in the list are of one sex."""
    sexes = dict(line.split() for line in (corpus / "sexes.tsv").read_text().splitlines())
    folders = [path.parent for path in corpus.glob("speakers/*/b.flac")]
    folders = sorted(folders, key=lambda folder: (sexes[folder.name], folder.name))[:31]
    rooms, passed = [decode(path) for path in sorted(corpus.glob("rooms/*"))], Counter()
    with Tracker(tmp_path, engine="neural", models=models) as tracker:
        for number, (own, other) in enumerate(pairwise(folders)):
            first, later, stranger = (
                decode(path)[: 6 * RATE]
                for path in (own / "a.flac", own / "b.flac", other / "a.flac")
            )
            speaker = tracker.enroll(own.name, (first, RATE))
            elsewhere = fftconvolve(later, rooms[number % len(rooms)])
            for kind, clip in (("stranger", stranger), ("own", elsewhere)):
                with suppress(TrackerError):
                    tracker.add_samples(speaker.id, (clip, RATE))
                    passed[kind] += 1
    assert passed["stranger"] <= 1
    assert passed["own"] >= 27


def test_only_the_minute_that_is_used_is_stored(builtin):
    speaker = builtin.enroll("Amber", (np.resize(samples.speech("amber"), 600 * RATE), RATE))
    assert (
        50 < speaker.speech_seconds <= len(builtin.store.audio(speaker.samples[0].id)) / RATE <= 60
    )


def test_names_are_tidied_and_unique(builtin):
    zoe = builtin.enroll("  Zoe\u0308   O'Neil ", (AMBER, RATE))
    assert zoe.name == "Zoë O'Neil"
    other = builtin.enroll("李雷", (INDIGO, RATE))
    for twin in ("ZOË o'neil", "\ufeffZoë O\u2019Neil", "Zo\u00adë\u00a0O'Neil"):
        with pytest.raises(TrackerError, match="enrolled already"):
            builtin.rename(other.id, twin)
    assert builtin.rename(zoe.id, "ZOË o'neil").name == "ZOË o'neil"


@pytest.mark.parametrize("name", ["", " \u200d", "x" * 201, "a\x1b[31m", "\ud800"], ids=range(5))
def test_bad_names_are_refused(builtin, name):
    with pytest.raises(TrackerError, match="A name"):
        builtin.enroll(name, (AMBER, RATE))


def test_a_change_of_engine_needs_no_new_enrolment(builtin, models, place, lines):
    builtin.enroll("Amber", (scene.enrolments()["Amber"], RATE))
    with Tracker(**place.keywords, engine="neural", models=models) as neural:
        assert neural.identify((lines["Amber"], RATE)).speaker == "Amber"


def test_of_two_at_once_with_one_name_one_wins(place):
    def enrol(_):
        with Tracker(**place.keywords, engine="builtin") as tracker:
            try:
                return tracker.enroll("Amber", (AMBER, RATE)).name
            except TrackerError as error:
                return error.code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(enrol, range(4))) == ["Amber", *["name_taken"] * 3]


def test_a_damaged_store_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(TrackerError, match="not a database"):
        Tracker(tmp_path, engine="builtin")
