"""Streams that are not what their parameters say."""

import numpy as np
import pytest
from calls import STOP, exchange
from files import at_rate, encoded, saved

from tracker.audio import scene
from tracker.audio.decode import decode
from tracker.audio.pcm import Format, to_pcm
from tracker.service.pcm_stream import PcmStream
from tracker.units import RATE

TALK = scene.conversation()[0][: 14 * RATE]


def raw(audio=TALK, rate=RATE, subtype="PCM_16"):
    return at_rate(audio, rate, "RAW", subtype)


def outcome(server, query, data):
    events, _ = exchange(
        server, query, [data[at:][:9999] for at in range(0, len(data), 9999)] + [STOP]
    )
    notices = [event for event in events if "detail" in event]
    return notices, {event.get("speaker") for event in events} - {None}


MISTAKES = {
    "48 kHz as 16": ("", raw(rate=48000), "wrong_rate", "44100 or 48000"),
    "44.1 kHz as 16": ("", raw(rate=44100), "wrong_rate", "44100 or 48000"),
    "8 kHz as 16": ("", raw(rate=8000), "wrong_rate", "probably 8000"),
    "16 kHz as 48": ("sample_rate=48000", raw(np.tile(TALK, 2)), "wrong_rate", "probably 16000"),
    "stereo as mono": ("", raw(np.c_[TALK, TALK]), "wrong_rate", "more channels"),
    "float as int": ("", raw(subtype="FLOAT"), "wrong_encoding", "like pcm_f32le"),
    "int as float": ("encoding=pcm_f32le", raw(), "wrong_encoding", "like pcm_s16le"),
    "mu-law as int": ("", raw(subtype="ULAW"), "wrong_encoding", "like mulaw"),
    "int as mu-law": ("encoding=mulaw", raw(), "wrong_encoding", "like pcm_s16le"),
    "A-law as mu-law": ("encoding=mulaw", raw(subtype="ALAW"), "wrong_encoding", "like alaw"),
    "big-endian": ("", np.frombuffer(raw(), "<i2").byteswap().tobytes(), "wrong_encoding", "order"),
    "another rate's WAV": ("", at_rate(TALK, 22050), "wav_header", "sample_rate=22050"),
    "WebM": ("", encoded(TALK, "webm", "libopus"), "wrong_encoding", "WebM"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_and_nobody_is(server, mistake):
    query, data, code, cause = MISTAKES[mistake]
    (notice,), names = outcome(server, query, data)
    assert (notice["code"], names) == (code, set())
    assert cause in notice["detail"]


@pytest.mark.parametrize(("encoding", "subtype"), [("pcm_s16le", "PCM_16"), ("pcm_f32le", "FLOAT")])
def test_a_wav_header_that_agrees_is_only_mentioned(server, encoding, subtype):
    (notice,), names = outcome(server, f"encoding={encoding}", saved(TALK, subtype=subtype))
    assert (notice["code"], names) == ("wav_header", set(scene.enrolments()))


@pytest.mark.parametrize(
    ("query", "data"),
    [
        ("channels=2", raw(np.c_[TALK, -TALK])),
        ("channels=2&channel=1", raw(np.c_[TALK[::-1], TALK])),
        ("encoding=pcm_f32le", (32768 * TALK).tobytes()),
        ("", raw(np.r_[np.random.default_rng(0).uniform(-1, 1, 2 * RATE), TALK])),
    ],
    ids=["opposite phase", "one channel", "loud floats", "loud noise first"],
)
def test_odd_but_honest_streams_are_served(server, query, data):
    assert outcome(server, query, data) == ([], set(scene.enrolments()))


def test_real_voices_and_noises_are_not_accused(enrolled, corpus):
    paths = [*sorted(corpus.glob("speakers/*/a.flac"))[::6], *corpus.glob("noise/nonspeech/*")]
    for path in paths:
        events = PcmStream(enrolled.stream(), Format()).push(to_pcm(decode(path)[: 10 * RATE]))
        assert "warning" not in {event.type for event in events}, path
