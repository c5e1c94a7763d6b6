"""Voiceprints are a cache: kept while they are valid, and made again when they are not."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from calls import eventually, run
from conftest import ROOT

from tracker import Tracker
from tracker.audio import samples, simulate
from tracker.bench.harness import serving
from tracker.embedding.neural import mean_normalised
from tracker.engines.loading import load_engine
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import Piece
from tracker.frontend.tagger import all_speech
from tracker.scoring.gallery import Gallery
from tracker.store.database import FILE_NAME
from tracker.store.tokens import Tokens
from tracker.units import RATE

CORAL, LATER = samples.line("coral", 0), (samples.line("coral", 1), RATE)


def execute(folder, statement, *values):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        return db.execute(statement, values).fetchall()


def test_voiceprints_change_only_with_their_declared_version():
    """If this fails, raise RECIPE_VERSION, and save `numbers` under the new version's name."""
    engine, pieces = (
        load_engine("builtin")[0],
        [Piece(clip := CORAL[: 3 * RATE], frames := all_speech(clip))],
    )
    voiceprint = make_voiceprint(engine, pieces).packed()
    numbers = np.r_[
        voiceprint, mean_normalised(frames, 200)[::20].ravel()
    ]  # the last is CAM++'s input
    np.testing.assert_allclose(
        numbers, np.load(ROOT / f"tests/stores/{engine.version}.npy"), 0.02, 0.02
    )


def test_the_releases_voiceprints_are_made_again_from_its_audio(tmp_path):
    shutil.copyfile(ROOT / "tests/stores/0.1.0.sqlite", tmp_path / FILE_NAME)
    with Tracker(tmp_path, engine="builtin", prepare=False) as tracker:
        assert tracker.registry.unprepared
        tracker.registry.prepare()
        assert (tracker.registry.unprepared, tracker.identify(LATER).speaker) == ([], "Zoë O'Neil")


def test_the_version_does_not_depend_on_the_build_for_this_machine(models, tmp_path):
    with Tracker(tmp_path, engine="neural", models=models) as tracker:
        assert tracker.engine.version == "neural-2.1-5c7a21c43553101d"


@pytest.mark.parametrize(
    "damage",
    [
        "voiceprints SET numbers = substr(numbers, 1, 101)",
        "voiceprints SET numbers = zeroblob(length(numbers))",
        "voiceprints SET numbers = 'text'",
        "samples SET advice = '{'",
        "samples SET advice = '[{\"code\": 7}]'",
    ],
)
def test_damaged_derived_data_is_reported_and_made_again(tmp_path, damage):
    with Tracker(tmp_path, engine="builtin") as tracker:
        coral = tracker.enroll("Coral", (clip := simulate.narrowed(CORAL), RATE))
    assert coral.advice
    execute(tmp_path, f"UPDATE {damage}")
    assert "Damaged voiceprints or advice: 1" in run("doctor", "--data", tmp_path)
    with serving("--engine", "builtin", "--data", str(tmp_path)) as server:
        assert eventually(lambda: not server.api.health().preparing)
        assert server.api.speakers() == [coral]
        assert server.api.identify((clip, RATE)).speaker == "Coral"
    assert "is whole" in run("doctor", "--data", tmp_path)


@pytest.mark.parametrize("length", [0, 57, 3000])
def test_a_stored_clip_that_is_cut_off_harms_nobody_else(tmp_path, length):
    with Tracker(tmp_path, engine="builtin") as tracker:
        amber, _ = (
            tracker.enroll(name, (samples.line(name, 0), RATE)) for name in ("amber", "coral")
        )
    execute(tmp_path, "UPDATE samples SET audio = ? WHERE speaker_id = ?", bytes(length), amber.id)
    execute(tmp_path, "DELETE FROM voiceprints")
    with Tracker(tmp_path, engine="builtin") as tracker:
        assert (tracker.registry.unprepared, tracker.identify(LATER).speaker) == ([], "coral")
    assert tracker.store.cut_off_clips() == [("amber", amber.samples[0].id)]


def test_only_what_has_changed_is_built_again_and_never_by_a_stream(tmp_path, monkeypatch):
    with Tracker(tmp_path, engine="builtin") as tracker:
        coral, before = tracker.enroll("Coral", (CORAL, RATE)), tracker.registry.roster
        Tokens(tracker.database).create("wall", "view")
        assert (tracker.speakers(), tracker.registry.roster) == ([coral], before)
        stream = tracker.stream()
        tracker.enroll("Amber", (samples.line("amber", 0), RATE))
        assert tracker.registry.speakers[coral.id] is coral
        assert tracker.registry.roster.entries[coral.id] is before.entries[coral.id]
        monkeypatch.delattr(Gallery, "__init__")
        assert "Coral" in {event.speaker for event in stream.push(LATER[0])}
