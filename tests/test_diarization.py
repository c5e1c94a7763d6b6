"""The online diarizer by itself, its tuning, and its error rate on real conversations."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from calls import run
from rich.progress import Progress

from tracker import Tracker, TrackerError
from tracker.audio import samples, scene
from tracker.audio.pcm import to_wav
from tracker.diarization.config import DiarizerConfig
from tracker.engines.loading import load_engine
from tracker.frontend.filterbanks import clip_power
from tracker.frontend.tagger import tag
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import Window
from tracker.scoring.calibration import Calibration
from tracker.scoring.roster import Roster
from tracker.training.conversations import simulated_conversations
from tracker.training.corpus import Corpus
from tracker.training.diarization_error import diarization_errors
from tracker.training.tune_diarizer import WEIGHTS, Evaluation, tune_diarizer
from tracker.units import FRAME_RATE, HOP_FRAMES, RATE, WINDOW_FRAMES

VAD, TURN_S = VoiceActivityDetector.load(), 4


@pytest.fixture(scope="module")
def neural(models):
    return load_engine("neural", models)[0]


def segments(engine, voices, pause_s=0.0, sparing=False):
    """All that the diarizer gives, with nobody enrolled, when the voices take turns."""
    turns = (
        samples.speech(voice)[(1 + 2 * at) * RATE :][: TURN_S * RATE]
        for at, voice in enumerate(voices)
    )
    power = clip_power(np.concatenate([np.pad(turn, (0, int(pause_s * RATE))) for turn in turns]))
    diarizer = DiarizerConfig(**engine.manifest.diarizer).new()
    nobody, found = Roster(engine, Calibration.of(engine), 0.02), []
    for end in range(HOP_FRAMES, len(power), HOP_FRAMES):
        if (window := Window.of(tag(power[:end][-WINDOW_FRAMES:], VAD), end)).talking:
            found.append(diarizer.step(window, nobody, sparing))
    return [segment for segment in found if segment]


@pytest.mark.parametrize("pause_s", [0, 0.3, 2])
def test_changes_are_found_and_a_speaker_who_returns_rejoins_their_cluster(neural, pause_s):
    voices = ["amber", "indigo", "amber", "slate", "indigo"]
    found, clusters = segments(neural, voices, pause_s), []
    for turn in range(len(voices)):
        start = turn * (TURN_S + pause_s) * FRAME_RATE
        last = [one for one in found if one.end <= start + TURN_S * FRAME_RATE][-1]
        assert last.start == pytest.approx(start, abs=75)
        assert last.statistics.seconds <= last.cluster.statistics.seconds
        clusters.append(last.cluster.id)
    assert [clusters.index(cluster) for cluster in clusters] == [0, 1, 0, 3, 1]


def test_one_speaker_stays_one_cluster_and_costs_less_when_spared(neural):
    full, spared = (segments(neural, ["coral"] * 4, sparing=sparing) for sparing in (False, True))
    assert len({segment.cluster.id for segment in full}) == 1
    assert len(spared) < len(full) / 2


def test_clusters_too_unlike_to_merge_may_share_a_label(neural):
    clustering = DiarizerConfig(**neural.manifest.diarizer).clustering
    nobody = Roster(neural, Calibration.of(neural), 0.02)
    found = {one.cluster.id: one.cluster for one in segments(neural, ["amber", "indigo"], 2)}
    first, second = sorted(found.values(), key=lambda one: -one.statistics.seconds)[:2]
    first, second = sorted((first, second), key=lambda one: one.id)
    second = replace(second, group=second.id)
    assert clustering.joined(second, [first], nobody).group == second.id
    lax = replace(clustering, same_stranger_odds=clustering.odds(first, second, nobody) - 1)
    grouped = lax.joined(second, [first], nobody)
    assert (grouped.id, grouped.group) == (second.id, first.group)


def test_tuning_mends_a_constant_that_is_wrong():
    engine = load_engine("builtin")[0]
    corpus = Corpus({voice: [samples.speech(voice)] for voice in samples.VOICES}, [])
    talks = simulated_conversations(corpus, 2)[1:] * 2  # the first has no pause to cluster at
    engine.manifest.diarizer["clustering"]["new_stranger_s"] = 2.5  # longer than any window
    wrong = DiarizerConfig(**engine.manifest.diarizer)
    tuned, _ = tune_diarizer(engine, VAD, talks, Progress(disable=True))
    evaluation = Evaluation(engine, VAD, talks)
    before, after = (evaluation.errors(one).mean(axis=0) @ WEIGHTS for one in (wrong, tuned))
    assert tuned.clustering.new_stranger_s == 2
    assert after < before - 3


def rttm(recording, lines):
    return "".join(
        f"SPEAKER {recording} 1 {line.start:.2f} {line.end - line.start:.2f} <NA> <NA> "
        f"{line.name or 'x'} <NA> <NA>\n"
        for line in lines
    )


def test_the_command_scores_a_folder(models, home, talk):
    (folder := Path("talks")).mkdir()
    lines = scene.conversation()[1]
    for name, own in (("right", lines), ("007", [replace(line, name="all") for line in lines])):
        (folder / f"{name}.wav").write_bytes(to_wav(talk))
        (folder / f"{name}.rttm").write_text(rttm(name, own), "utf-8-sig", newline="\r\n")
    assert "| all |" in run(
        "evaluate", "conversations", folder, "--engine=neural", "--models", models
    )
    figures = json.loads(Path("results/conversations.json").read_text())
    assert figures["right.wav"]["der"] < 10 < 50 < figures["007.wav"]["confusion"]


@pytest.mark.parametrize(
    "reference", [None, "", "not turns at all", "SPEAKER a 1 x y <NA> <NA> b <NA> <NA>"]
)
def test_a_recording_without_a_reference_is_named(tmp_path, reference):
    (tmp_path / "a.wav").write_bytes(to_wav(samples.line("amber", 1)))
    if reference is not None:
        (tmp_path / "a.rttm").write_text(reference)
    with (
        Tracker(tmp_path, engine="builtin") as tracker,
        pytest.raises(TrackerError, match=r"a\.(wav|rttm)"),
    ):
        diarization_errors(tracker, tmp_path)


def test_the_error_rate_on_real_conversations_holds(models, corpus, tmp_path):
    with Tracker(tmp_path, engine="neural", models=models) as tracker:
        assert diarization_errors(tracker, corpus / "conversations")["all"]["der"] < 23
