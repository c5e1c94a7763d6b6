import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile
import soxr
from calls import STOP, drain, eventually, exchange, opened, until
from hypothesis import given, settings
from hypothesis import strategies as st

from tracker import Tracker
from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm
from tracker.bench.harness import serving
from tracker.units import RATE


def test_the_order_of_events(server, talk):
    (ready, *events, end), code = exchange(server, "", [to_pcm(talk), STOP])
    assert ready | {"stream_id": ""} == {
        "type": "ready", "stream_id": "", "engine": "builtin", "window": 2.0, "hop": 0.25,
    }  # fmt: skip
    assert (end, code) == ({"type": "end"}, 1000)
    assert sum(event["type"] == "decision" for event in events) == 4 * len(talk) // RATE
    assert {e["speaker"] for e in events if e["type"] == "turn"} == {*scene.enrolments(), None}


@settings(max_examples=20)
@given(st.sampled_from([8000, 16000, 44100]), st.lists(st.floats(0, 1), max_size=60).map(sorted))
def test_the_way_audio_is_cut_into_messages_changes_nothing(server, talk, rate, places):
    data, query = to_pcm(soxr.resample(talk[: 6 * RATE], RATE, rate)), f"sample_rate={rate}"
    cuts = [int(place * len(data)) for place in places]
    pieces = [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    whole, cut = (exchange(server, query, [*m, STOP])[0][1:] for m in ([data], pieces))
    assert cut == whole
    assert sum(event["type"] == "decision" for event in cut) == 24


@pytest.mark.parametrize(
    ("encoding", "subtype", "rate", "channels"),
    [("pcm_f32le", "FLOAT", 48000, 2), ("mulaw", "ULAW", 16000, 1), ("alaw", "ALAW", 32000, 1)],
)
def test_encodings(server, lines, encoding, subtype, rate, channels):
    audio = np.tile(soxr.resample(lines["Indigo"], RATE, rate)[:, None], channels)
    soundfile.write(raw := io.BytesIO(), audio, rate, subtype, "LITTLE", "RAW")
    query = f"encoding={encoding}&sample_rate={rate}&channels={channels}"
    events, _ = exchange(server, query, [raw.getvalue(), STOP])
    assert {event.get("speaker") for event in events} == {None, "Indigo"}


def test_speakers_narrows_a_stream(server, talk):
    ids = {s["name"]: s["id"] for s in server.http.get("/speakers").json()["speakers"]}
    events, _ = exchange(server, f"speakers={ids['Amber']},{ids['Olive']}", [to_pcm(talk), STOP])
    assert {c["speaker"] for e in events for c in e.get("candidates", [])} == {"Amber", "Olive"}


@pytest.mark.parametrize(
    ("query", "messages", "code", "cause"),
    [
        ("encoding=mp3", [], "bad_parameter", "encoding"),
        ("sample_rate=0", [], "bad_parameter", "sample_rate"),
        ("rate=48000", [], "bad_parameter", "rate"),
        ("speakers=nobody", [], "unknown_speaker", "nobody"),
        ("", ["hello"], "bad_message", "binary"),
        ("", ['{"type": "go"}'], "bad_message", "stop"),
        ("encoding=pcm_f32le", [np.full(RATE, np.nan, "<f4").tobytes()], "bad_audio", "NaN"),
    ],
)
def test_a_mistake_ends_only_its_own_stream(server, query, messages, code, cause):
    with opened(server, "stream") as bystander:
        events, close_code = exchange(server, query, messages)
        assert (events[-1]["type"], events[-1]["code"], close_code) == ("error", code, 1008)
        assert cause in events[-1]["detail"]
        bystander.send(bytes(8000))
        bystander.send(STOP)
        assert [event["type"] for event in drain(bystander)] == ["ready", "decision", "end"]


def test_streams_side_by_side_do_not_affect_each_other(server, talk):
    def follow(skip):
        return list(server.stream(talk[skip * RATE :][: 10 * RATE], live=False))[1:]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(follow, range(8))) == list(map(follow, range(8)))


def test_a_fast_sender_loses_nothing_and_is_not_warned(server, talk):
    data = to_pcm(np.resize(talk, 300 * RATE))
    events, _ = exchange(
        server, "mode=live", [*(data[at:][:64_000] for at in range(0, len(data), 64_000)), STOP]
    )
    assert {event["type"] for event in events} == {"ready", "decision", "turn", "end"}
    assert sum(event["type"] == "decision" for event in events) == 1200


def test_only_live_streams_behind_the_clock_are_warned_and_then_newcomers_refused(server, talk):
    with ExitStack() as stack:
        modes = ["file", "live", "live", "live"]
        links = [stack.enter_context(opened(server, f"stream?mode={mode}")) for mode in modes]
        for link in links:
            link.send(to_pcm(talk[:4000]))
            assert [json.loads(link.recv(30))["type"] for _ in range(2)] == ["ready", "decision"]
        server.process.suspend()  # as a machine with no time to spare would
        try:
            for link in links:
                link.send(to_pcm(talk[4000 : 3 * RATE]))
            time.sleep(2)
        finally:
            server.process.resume()
        heard = [[json.loads(link.recv(30)) for _ in range(11)] for link in links]
        warnings = [[e["code"] for e in events if e["type"] == "warning"] for events in heard]
        assert warnings == [[], ["overloaded"], ["overloaded"], ["overloaded"]]
        (refusal,), close_code = exchange(server, "", [])
        assert (refusal["code"], close_code) == ("busy", 1013)
    assert eventually(lambda: exchange(server, "", [STOP])[1] == 1000)


def test_running_streams_are_listed_until_they_vanish(server):
    def listed():
        return server.http.get("/streams").json()["streams"]

    with opened(server, "stream?name=kitchen") as link:
        stream_id = json.loads(link.recv())["stream_id"]
        link.send(bytes(8000))
        link.recv()
        assert {
            "stream_id": stream_id,
            "name": "kitchen",
            "mode": "live",
            "seconds": 0.25,
        } in listed()
    assert eventually(lambda: not listed())


def test_watchers_get_copies_of_the_streams_they_ask_for(server, lines):
    def until_end(link):
        events = []
        while not events or events[-1]["type"] != "end":
            events.append(json.loads(link.recv(30)))
        return [event for event in events if event["type"] != "speaker"]

    with opened(server, "events") as everything, opened(server, "events?stream=hall") as hall:
        other, _ = exchange(server, "", [STOP])
        own, _ = exchange(server, "name=hall", [to_pcm(lines["Amber"]), STOP])
        origin = {"stream_id": own[0]["stream_id"], "stream_name": "hall"}
        assert until_end(everything)[0]["stream_id"] == other[0]["stream_id"]
        assert until_end(everything) == until_end(hall) == [event | origin for event in own]


def test_a_server_sees_what_another_process_changes(models, tmp_path):
    """It uses another engine too, so the server has to make its own voiceprint."""
    options = "--engine", "neural", "--models", str(models), "--data", str(tmp_path)
    with (
        serving(*options) as server,
        opened(server, "events?stream=none") as watcher,
        Tracker(tmp_path, engine="builtin") as other,
    ):
        coral = other.enroll("Coral", (samples.line("coral", 0), RATE))
        added = {"type": "speaker", "change": "added", "speaker": coral.model_dump()}
        assert json.loads(watcher.recv(30)) == added
        assert eventually(lambda: server.http.get("/health").json()["preparing"] == 0)
        assert list(server.stream(samples.line("coral", 1), live=False))[-2].speaker == "Coral"
        other.remove(coral.id)
        assert json.loads(watcher.recv(30))["change"] == "removed"


def test_frame_tags_come_only_to_those_who_ask(server, lines):
    def kinds(link):
        return {event["type"] for event in until(link, lambda event: event["type"] == "end")}

    audio = [to_pcm(lines["Amber"]), STOP]
    with opened(server, "events?frames=true") as curious, opened(server, "events") as plain:
        assert "frames" not in {event["type"] for event in exchange(server, "", audio)[0]}
        assert kinds(curious) - kinds(plain) == {"frames"}
    tags = [e for e in exchange(server, "frames=true", audio)[0] if e["type"] == "frames"]
    assert {(len(tag["high"]), len(tag["speech"])) for tag in tags} == {(25, 25)}
    assert 0.5 < np.mean([tag["high"] for tag in tags]) < np.mean([t["speech"] for t in tags]) + 0.1


def test_a_decision_has_the_level_of_its_hop(server):
    tone = 0.1 * np.sin(np.arange(4000))
    _, loud, silent, _ = exchange(server, "", [to_pcm(np.r_[tone + 0.3, 0 * tone]), STOP])[0]
    assert (loud["level"], silent["level"]) == (-23, -100)


def test_a_change_of_surroundings_is_told_once(server, talk):
    hiss = np.random.default_rng(0).normal(0, 0.03, len(talk))
    events, _ = exchange(server, "", [to_pcm(np.r_[talk, talk + hiss]), STOP])
    (moved,) = (event for event in events if event["type"] == "surroundings")
    assert 0 < moved["end"] - len(talk) / RATE < 12
