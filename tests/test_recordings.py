"""A recording's turns come at its own times, however its tracks and channels are laid out."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from calls import TRACKER, problem, run
from files import at_rate, encoded, muxed, saved
from hypothesis import given
from hypothesis import strategies as st

from tracker import TrackerError
from tracker.audio import samples, simulate
from tracker.audio.decode import decode
from tracker.audio.timeline import Timeline
from tracker.bench.harness import serving
from tracker.papers.experiments.dataset import read_sexes
from tracker.units import RATE

A, B, STRANGER, ANOTHER = (
    0.3 * samples.speech(voice)[RATE // 4 :][: 6 * RATE]
    for voice in ("amber", "indigo", "slate", "coral")
)
BOTH, QUIET = np.r_[A, B], 0 * A
WAV = saved(BOTH)
IN_TURN, LATE, GAP = (
    [("A", 0, 6), ("B", 6, 12)],
    [("A", 8, 14), ("B", 14, 20)],
    [("A", 0, 6), ("B", 14, 20)],
)
OVERLAPPING, FIRST, SECOND = (
    [("A", 0, 6), ("B", 2, 8)],
    np.pad(A, (0, 2 * RATE)),
    np.pad(B, (2 * RATE, 0)),
)


def with_length(wav, riff, data):
    return wav[:4] + riff.to_bytes(4, "little") + wav[8:40] + data.to_bytes(4, "little") + wav[44:]


def near(mono, seed):
    return simulate.in_room(mono, np.random.default_rng(seed), direct_db=5)


def stereo(mono):
    return np.c_[mono, mono]


FILES = {
    "gap in WebM": (lambda: muxed("webm", "libopus", [[(0, A), (14, B)]]), GAP),
    "gap in MPEG-TS": (lambda: muxed("mpegts", "aac", [[(0, A), (14, B)]]), GAP),
    "gap in MP4": (lambda: muxed("mp4", "aac", [[(0, A), (14, B)]]), GAP),
    **{
        f"late in {container}": (
            lambda c=container, k=codec, v=video: muxed(c, k, [[(8, BOTH)]], v, 44100),
            LATE,
        )
        for container, codec, video in [
            ("matroska", "aac", "mpeg4"),
            ("mp4", "aac", "mpeg4"),
            ("flv", "aac", "flv"),
            ("mpeg", "mp2", "mpeg2video"),
            ("mpegts", "aac", "mpeg2video"),
        ]
    },
    "FLV": (lambda: muxed("flv", "libmp3lame", [[(0, BOTH)]], "flv", 44100), IN_TURN),
    "MPEG": (lambda: muxed("mpeg", "mp2", [[(0, BOTH)]], "mpeg1video"), IN_TURN),
    "two tracks": (lambda: muxed("matroska", "aac", [[(0, A)], [(14, B)]]), GAP),
    "two stereo tracks": (
        lambda: muxed("mp4", "aac", [[(0, stereo(A))], [(2, stereo(B))]]),
        OVERLAPPING,
    ),
    "the same track twice": (lambda: muxed("mp4", "aac", [[(0, BOTH)]] * 2), IN_TURN),
    "rate changes": (
        lambda: encoded(A, "adts", "aac", 16000) + encoded(B, "adts", "aac", 48000),
        IN_TURN,
    ),
    "layout changes": (
        lambda: muxed("adts", "aac", [[(0, A)]]) + muxed("adts", "aac", [[(0, stereo(B))]]),
        IN_TURN,
    ),
    "clock starts again": (
        lambda: b"".join(muxed("mpegts", "aac", [[(0, one)]]) for one in (A, B)),
        IN_TURN,
    ),
    "chained Ogg": (lambda: encoded(A, "ogg", "libopus") + encoded(B, "ogg", "libopus"), IN_TURN),
    "short header": (lambda: with_length(WAV, 32036, 32000), IN_TURN),
    "short data length": (lambda: with_length(WAV, len(WAV) - 8, 32000), IN_TURN),
    "a call": (lambda: at_rate(np.c_[FIRST, SECOND], 44100), OVERLAPPING),
    "both at once": (lambda: saved(np.c_[A, 0.5 * B]), [("A", 0, 6), ("B", 0, 6)]),
    "headsets": (lambda: saved(np.c_[FIRST + 0.05 * SECOND, SECOND + 0.05 * FIRST]), OVERLAPPING),
    "a stereo microphone": (
        lambda: saved(np.c_[near(np.r_[A, 0.4 * B], 1), near(np.r_[0.4 * A, B], 2)]),
        IN_TURN,
    ),
}


def assert_turns(turns, expected):
    """No turn reaches over 0.5 s beyond its speaker's time, and together they nearly fill it."""
    spans, covered = {name: span for name, *span in expected}, Counter()
    for turn in turns:
        start, end = spans[turn["speaker"]]
        assert start - 0.5 <= turn["start"] < turn["end"] <= end + 0.5
        covered[turn["speaker"]] += turn["end"] - turn["start"]
    assert all(covered[name] > 0.85 * (end - start) for name, start, end in expected), covered


def by_rest(server, content, **form):
    answer = server.http.post("/track", data=form, files={"audio": content})
    return answer.raise_for_status().json()["turns"]


@pytest.fixture(scope="module")
def server(models):
    with serving("--engine", "neural", "--models", str(models)) as client:
        client.enroll("A", samples.line("amber", 0))
        client.enroll("B", samples.line("indigo", 0))
        yield client


@pytest.mark.parametrize("kind", FILES)
def test_turns_come_at_the_files_own_times(server, kind):
    make, expected = FILES[kind]
    assert_turns(by_rest(server, make()), expected)


def test_a_call_gives_one_decision_a_hop_and_a_label_for_each_stranger(server):
    call = saved(np.c_[np.r_[STRANGER, A], np.r_[QUIET, ANOTHER]])
    events = list(server.api.track(call))
    kinds = [event.type for event in events]
    assert (kinds[0], kinds[-1], kinds.count("ready"), kinds.count("end")) == ("ready", "end", 1, 1)
    assert [event.end for event in events if event.type == "decision"] == [*np.arange(1, 49) / 4]
    turns = [event for event in events if event.type == "turn"]
    assert {turn.speaker or turn.stranger for turn in turns} == {"Unknown 1", "A", "Unknown 2"}
    assert [turn.id for turn in turns] == [*range(1, len(turns) + 1)]
    assert {turn["speaker"] for turn in by_rest(server, call, channel=1)} == {None}


def test_two_tracks_are_not_blended_into_one_voice(server):
    content = FILES["two stereo tracks"][0]()
    assert problem(server.http.post("/identify", files={"audio": content})) == (
        422,
        "several_voices",
    )
    assert [server.api.identify(content, channel).speaker for channel in (1, 2)] == ["A", "B"]


def test_a_pipe_with_a_talker_on_each_channel_is_refused(home):
    call = saved(np.c_[np.r_[A, QUIET], np.r_[QUIET, B]])
    done = subprocess.run([*TRACKER, "track", "-"], input=call, capture_output=True)
    assert (done.returncode, b"different people" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "after",
    [b"LIST\4\0\0\0INFO", b"TAG" + bytes(125), b"id3 \0\x10\0\0" + bytes(range(256)) * 16],
    ids=["LIST", "TAG", "id3"],
)
def test_what_follows_a_whole_wav_is_not_sound(after):
    assert np.array_equal(decode(WAV + after), decode(WAV))


def test_a_gap_counts_towards_the_limit():
    with pytest.raises(TrackerError, match="longer than 15 s"):
        decode(FILES["gap in WebM"][0](), limit_s=15)


@given(
    st.lists(
        st.tuples(st.integers(0, 1), st.integers(0, 50_000), st.integers(0, 90_000)), max_size=6
    )
)
def test_a_timeline_puts_each_piece_in_its_place(pieces):
    timeline, ends, blocks = Timeline([1, 2]), [0, 0], [np.zeros((0, 3))]
    expected = np.zeros((1_000_000, 3))
    for number, (track, gap, length) in enumerate(pieces, 1):
        start = max(ends[track] + gap, sum(map(len, blocks)))
        ends[track] = start + length
        expected[start : start + length, track : 1 + 2 * track] = number
        blocks += timeline.add(track, start, np.full((length, 1 + track), number, np.float32))
    assert np.array_equal(np.concatenate([*blocks, *timeline.finish()]), expected[: max(ends)])


def test_the_shared_inputs_give_their_right_results(inputs, models, home, monkeypatch):
    monkeypatch.setenv("TRACKER_ENGINE", "neural")
    monkeypatch.setenv("TRACKER_MODELS", str(models))
    usual = [("A", 0, 8), ("B", 8, 15)]
    expected = dict.fromkeys(
        ["two-tracks.mp4", "rate-changes.mp3", "short-header.wav", "old-video.flv"], usual
    )
    expected["muted-gap.webm"] = [("A", 0, 8), ("B", 16, 23)]
    expected["sound-starts-late.mkv"] = [("A", 4, 12), ("B", 12, 19)]
    assert "two-people.ogg" in run("enroll", "Both", inputs / "two-people.ogg", fails=True)
    for name in "AB":
        run("enroll", name, inputs / f"enrol-{name}.ogg")
    with serving("--data", str(Path("data").resolve())) as server:
        for file, turns in expected.items():
            printed = run("track", inputs / file, "--format", "jsonl").splitlines()
            assert_turns(map(json.loads, printed), turns)
            assert_turns(by_rest(server, (inputs / file).read_bytes()), turns)
        with pytest.raises(TrackerError, match=r"two-people\.ogg"):
            server.api.enroll("Both", inputs / "two-people.ogg")
        assert len(server.api.speakers()) == 2
    assert read_sexes(inputs / "numbered-rows.csv", "1234") == dict(
        zip("1234", "FMFM", strict=True)
    )
