"""The online diarizer by itself, its training, and its errors on real conversations."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from calls import run
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.progress import Progress

from tracker import Tracker, TrackerError
from tracker.audio import samples, scene
from tracker.audio.pcm import to_wav
from tracker.diarization.clusters import MOST_CLUSTERS, MOST_SEGMENTS, Clusters
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.online import OnlineDiarizer
from tracker.engines.loading import load_engine
from tracker.frontend.vad import VoiceActivityDetector
from tracker.training.conversations import Conversation, simulated_conversations
from tracker.training.corpus import Corpus
from tracker.training.diarization_error import diarization_errors
from tracker.training.fit_diarizer import examples_from, refitted
from tracker.training.replay import Replay, enrol_all
from tracker.training.tune_diarizer import dealt, measure, tune_diarizer
from tracker.units import FRAME_RATE, RATE

VAD, TURN_S = VoiceActivityDetector.load(), 4


@pytest.fixture(scope="module")
def neural(models):
    return load_engine("neural", models)[0]


@pytest.fixture(scope="module")
def builtin():
    return load_engine("builtin")[0]


def config_of(engine, **changes):
    return DiarizerConfig(**engine.manifest.diarizer | changes)


def taking_turns(engine, voices, pause_s=0.0):
    turns = (
        samples.speech(voice)[(1 + 2 * at) * RATE :][: TURN_S * RATE]
        for at, voice in enumerate(voices)
    )
    audio = np.concatenate([np.pad(turn, (0, int(pause_s * RATE))) for turn in turns])
    return Replay(engine, VAD, "small", Conversation(audio, [], {}))


def diarized(replay, sparing=False):
    diarizer = OnlineDiarizer(engine := replay.engine, config_of(engine))
    for activity, hop in replay.hops:
        diarizer.step(hop, activity.end, sparing)
    diarizer.step(None, np.inf)
    return diarizer.clusters


@pytest.mark.parametrize("pause_s", [0, 0.3, 2])
def test_changes_are_found_and_a_speaker_who_returns_rejoins_their_cluster(neural, pause_s):
    voices = ["amber", "indigo", "amber", "slate", "indigo"]
    spans = diarized(taking_turns(neural, voices, pause_s)).spans(0)
    starts = [turn * (TURN_S + pause_s) * FRAME_RATE for turn in range(len(voices))]
    assert [span.start for span in spans] == pytest.approx(starts, abs=75)
    clusters = [span.who for span in spans]
    assert [clusters.index(cluster) for cluster in clusters] == [0, 1, 0, 3, 1]


def test_one_speaker_stays_one_cluster_and_costs_less_when_spared(neural):
    full, spared = (taking_turns(neural, ["coral"] * 4) for _ in range(2))
    assert len(diarized(full).by_id) == len(diarized(spared, sparing=True).by_id) == 1
    assert spared.embedded_frames < 0.85 * full.embedded_frames


def segments_of(engine, voices):
    clusters = diarized(taking_turns(engine, voices, 2)).by_id.values()
    return sorted((s for one in clusters for s in one.segments), key=lambda s: s.start)


def reviewed(engine, segments, ids):
    """The turns of each cluster, after segments were put in clusters by force."""
    clusters = Clusters(config_of(engine))
    for segment, cluster_id in zip(segments, ids, strict=True):
        clusters.add(segment, cluster_id)
    clusters.close()
    clusters.review(clusters.by_id[ids[-1]])
    turn_frames = (TURN_S + 2) * FRAME_RATE
    return sorted(
        sorted({one.end // turn_frames for one in cluster.segments if one.statistics})
        for cluster in clusters.by_id.values()
    )


def test_a_cluster_of_two_people_splits_and_two_of_one_person_merge(neural):
    both = segments_of(neural, ["amber", "coral", "amber", "coral"])
    assert reviewed(neural, both, [99] * len(both)) == [[0, 2], [1, 3]]
    one = segments_of(neural, ["amber"] * 4)
    assert reviewed(neural, one, [98 + (s.start > 1100) for s in one]) == [[0, 1, 2, 3]]


@pytest.fixture(scope="module")
def spoken(builtin):
    return [hop for _, hop in taking_turns(builtin, samples.VOICES).hops if hop]


@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 12), st.integers(0, 300)), max_size=60)
)
def test_any_order_of_voices_leaves_ordered_spans_and_bounded_memory(builtin, spoken, runs):
    diarizer, now = OnlineDiarizer(builtin, config_of(builtin, join_odds=3, segment_hops=4)), 0
    for first, count, pause in runs:
        diarizer.step(None, now := now + pause)
        for at, hop in enumerate(spoken[first:][:count]):
            now += 25
            diarizer.step(replace(hop, start=now - 25, end=now, pause=pause * (at == 0)), now)
            *earlier, last = diarizer.clusters.spans(0)
            assert last.who == diarizer.talker.id
            assert all(span.start < span.end <= last.start for span in earlier)
            assert len(clusters := diarizer.clusters.by_id.values()) <= MOST_CLUSTERS + 2
            assert max(len(cluster.segments) for cluster in clusters) <= 2 * MOST_SEGMENTS + 1


@pytest.fixture(scope="module")
def replays(builtin):
    corpus = Corpus({voice: [samples.speech(voice)] for voice in samples.VOICES}, [])
    talks = simulated_conversations(corpus, 6)
    made = [Replay(builtin, VAD, "small", talk) for talk in talks]
    for replay, entries in zip(made, enrol_all(builtin, VAD, talks), strict=True):
        replay.enrol(entries)
    return made


def test_fitting_mends_a_perceptron_that_takes_every_segment_for_a_new_voice(builtin, replays):
    wrong = config_of(builtin, same=builtin.manifest.diarizer["same"] | {"output_bias": -50})
    fitted = refitted(wrong, [examples_from(wrong, replays[:4])], seed=0)
    (before,), (after,) = (dealt(measure(one, replays[4:]), 1) for one in (wrong, fitted))
    assert after.der < before.der / 2


def test_tuning_mends_a_threshold_that_is_wrong(builtin, replays):
    wrong = config_of(builtin, named_odds=5.4)
    tuned, table = tune_diarizer(wrong, replays[:2] * 2, Progress(disable=True))
    (before,), (after,) = (dealt(measure(one, replays[:2]), 1) for one in (wrong, tuned))
    assert tuned.named_odds < 5.4
    assert after.decisions < before.decisions
    assert "| After |" in table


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
        assert diarization_errors(tracker, corpus / "conversations")["all"]["der"] < 15
