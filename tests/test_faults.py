"""Clients that misbehave, limits, and shutting down."""

import asyncio
import json
import time
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlencode

import numpy as np
import pytest
from calls import (
    STOP,
    answer_on,
    begun,
    deaf,
    drain,
    enrol_and_settle,
    eventually,
    exchange,
    feed,
    opened,
    problem,
    running,
    socket_to,
    until,
)
from files import saved
from hypothesis import given, settings
from hypothesis import strategies as st
from stress import SOAK_OPTIONS, Clients
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm, to_wav
from tracker.bench.harness import serving
from tracker.messages import TurnFilter
from tracker.store.database import Database
from tracker.store.history import History
from tracker.units import RATE

CORAL = to_wav(samples.line("coral", 0))
LIMITS = (
    "upload_mib=2 clip_s=20 uploads=2 message_mib=1 streams=2 watchers=1 speakers=1 clips=3 "
    "idle_s=2 stall_s=2"
)


@pytest.fixture(scope="module")
def tight():
    with serving("--engine", "builtin", *(f"--limit={one}" for one in LIMITS.split())) as server:
        yield server


def peak_mib(server):
    with open(f"/proc/{server.process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def test_too_many_bytes_are_refused_unread(tight, server):
    assert answer_on(begun(server, "/identify", 1 << 31)) == (413, "too_large")
    assert answer_on(begun(server, "/streams/x/strangers", 1 << 20)) == (413, "too_large")
    link = begun(tight, "/identify", None, {"Transfer-Encoding": "chunked"})
    part = b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    link.sendall(b"ffffff\r\n" + (part + bytes(3 << 20))[: (2 << 20) + 1])
    assert answer_on(link) == (413, "too_large")


def test_seconds_are_counted_while_decoding(tight):
    two_hours = saved(np.zeros(7200 * 8000, np.int16), 8000, "FLAC")  # 440 MiB, if decoded
    before = peak_mib(tight)
    assert problem(tight.http.post("/identify", files={"audio": two_hours})) == (413, "too_long")
    assert peak_mib(tight) < before + 50


def test_speakers_clips_and_names_are_limited(tight):
    def enrol(name, clips=1):
        return tight.http.post("/speakers", data={"name": name}, files=[("audio", CORAL)] * clips)

    assert problem(enrol("x" * 201)) == problem(enrol("Long", 3)) == (413, "too_long")
    assert problem(enrol("Many", 4)) == (413, "too_many")
    assert problem(enrol("Heaps", 6)) == (413, "too_large")
    path = f"/speakers/{enrol('First', 2).json()['id']}/samples"
    assert problem(enrol("Second")) == (413, "too_many")
    assert [tight.http.post(path, files={"audio": CORAL}).status_code for _ in "ab"] == [200, 413]


def test_uploads_are_limited_and_stalled_ones_give_up_their_places(tight):
    silent, stalled = socket_to(tight), [begun(tight, "/identify", 1000) for _ in range(2)]
    tight.http.get("/health")
    assert answer_on(begun(tight, "/identify", 1000)) == (429, "busy")
    assert [answer_on(link) for link in stalled] == [(408, "stalled")] * 2
    assert tight.http.post("/identify", files={"audio": CORAL}).status_code == 200
    with silent:
        assert silent.recv(1) == b""


def test_streams_are_limited_and_idle_ones_give_up_their_places(tight):
    with opened(tight, "stream") as first, opened(tight, "stream") as second:
        first.recv(), second.recv()
        (refusal,), code = exchange(tight, "", [])
        assert (refusal["code"], code) == ("busy", 1013)
        assert [drain(link)[-1]["code"] for link in (first, second)] == ["idle"] * 2
    assert exchange(tight, "", [STOP])[1] == 1000
    assert exchange(tight, "", [bytes((1 << 20) + 1)])[1] == 1009


def test_watchers_are_limited(tight):
    with opened(tight, "events"), opened(tight, "events") as second:
        assert (drain(second)[-1]["code"], second.close_code) == ("busy", 1013)


def test_clients_that_stop_reading_are_dropped_and_slow_nobody(tight, talk):
    with deaf(tight, "events"), deaf(tight, "stream?mode=file&name=deaf") as link:
        deadline = time.monotonic() + 60
        with suppress(ConnectionClosed):
            while time.monotonic() < deadline:
                link.send(bytes(1 << 20))
                assert list(tight.stream(talk[:RATE], live=False))[-1].type == "end"
        assert time.monotonic() < deadline
        assert eventually(lambda: not running(tight))
        assert eventually(lambda: len(tight.process.net_connections()) == 1)


def test_a_slow_watcher_loses_old_events_and_is_told(server):
    with deaf(server, "events?frames=true") as watcher:
        query = f"mode=file&name={'李' * 200}"  # long events fill the kernel's buffers sooner
        events, _ = exchange(server, query, [*[bytes(32_000 * 100)] * 12, STOP])
        assert len(events) == 2 + 4 * 1200
        seen = until(watcher, lambda event: event["type"] == "end")
    dropped = [int(event["detail"].split()[0]) for event in seen if "detail" in event]
    assert sum(dropped) == 2 + 8 * 1200 - (len(seen) - len(dropped)) > 0


def test_changes_take_effect_on_a_running_stream():
    clip = scene.enrolments()["Amber"][: 7 * RATE]
    with serving("--engine", "builtin") as server, opened(server, "stream?mode=file") as link:
        rounds = (feed(link, clip, 7 * at) for at in range(4))

        def names():
            return {event.get("speaker") for event in next(rounds)} - {None}

        assert names() == set()
        path = f"/speakers/{server.enroll('Amber', clip).id}"
        assert names() == {"Amber"}
        server.http.patch(path, json={"name": "Ochre"})
        assert names() == {"Ochre"}
        server.http.delete(path)
        assert names() == set()


def test_sigterm_flushes_and_closes_in_order(tmp_path):
    clip = scene.enrolments()["Amber"]
    with serving("--engine", "builtin", "--data", str(tmp_path)) as server, ExitStack() as stack:
        enrol_and_settle(server, {"Amber": clip})
        watcher, link = (stack.enter_context(opened(server, p)) for p in ("events", "stream"))
        feed(link, clip)
        server.process.terminate()
        for heard in (link, watcher):
            *_, turn, notice = drain(heard)
            assert (turn["type"], turn["speaker"]) == ("turn", "Amber")
            assert (notice["code"], heard.close_code) == ("shutting_down", 1012)
        assert server.process.wait() == 0
    with closing(Database(tmp_path)) as database:
        assert list(History(database).all(TurnFilter()))[-1].end == turn["end"]


@pytest.mark.parametrize(("mode", "count", "seconds"), [("file", 60, 60), ("live", 400, 4)])
def test_sigterm_reaches_every_stream_of_a_busy_server(models, tmp_path, mode, count, seconds):
    audio = to_pcm(np.resize(scene.enrolments()["Amber"], seconds * RATE))

    async def stream(link):
        await link.send(audio)
        events = []
        with suppress(ConnectionClosed):
            while True:
                events.append(json.loads(await link.recv()))
        spoke = sum(event.get("speech", False) for event in events) > 1
        turned = any(event["type"] == "turn" for event in events)
        return events[-1].get("code"), link.close_code, turned or not spoke

    async def all_streams(server):
        url, options = (
            f"ws://{server.address}/stream?mode={mode}",
            {"proxy": None, "max_queue": None},
        )
        links = [
            await connect(url, additional_headers=server.headers, **options) for _ in range(count)
        ]
        endings = asyncio.gather(*map(stream, links))
        await asyncio.sleep(2)
        server.process.terminate()
        return await endings

    with serving("--engine", "neural", "--models", str(models)) as server:
        assert set(asyncio.run(all_streams(server))) == {("shutting_down", 1012, True)}
        assert server.process.wait() == 0


def test_an_upload_that_outlasts_a_shutdown_gets_a_problem_document():
    with serving("--engine", "builtin") as server:
        link = begun(server, "/identify", 1000)
        server.http.get("/health")
        server.process.terminate()
        assert answer_on(link) == (503, "shutting_down")


def test_large_messages_from_clients_that_vanish_leave_no_memory_behind(server):
    def mib_after(visits):
        for _ in range(visits):
            Clients(server).large_and_gone()
        assert eventually(lambda: not running(server))
        return server.process.memory_info().rss / 2**20

    early = mib_after(5)
    assert mib_after(30) < early + 64  # each held on to 16 MiB or more


_TALK = to_pcm(scene.conversation()[0])
values = st.sampled_from(["0", "1", "2", "8000", "48000", "true", "file", "mulaw", "pcm_f32le"])
parameters = st.fixed_dictionaries(
    {},
    optional={
        "encoding": st.sampled_from(["pcm_s16le", "pcm_f32le", "mulaw", "alaw"]),
        "sample_rate": st.integers(7000, 400_000),
        "channels": st.integers(1, 33),
        "channel": st.integers(0, 2),
        "name": st.text(max_size=5),
    },
) | st.dictionaries(st.sampled_from(["mode", "frames", "speakers", "x"]), values | st.text())
messages = st.one_of(
    st.builds(lambda at, size: _TALK[at:][:size], st.integers(0, 500_000), st.integers(0, 200_000)),
    st.builds(lambda unit, times: unit * times, st.binary(max_size=9), st.integers(0, 9000)),
    st.builds(lambda size, rest: CORAL[:size] + rest, st.integers(0, 3000), st.binary()),
    st.text(max_size=9) | st.just(STOP),
)


@settings(max_examples=250)
@given(parameters, st.lists(messages, max_size=5))
def test_no_stream_breaks_or_hangs_the_server(server, query, sent):
    events, code = exchange(server, urlencode(query), [*sent, STOP])
    assert (events[-1]["type"], code) in (("end", 1000), ("error", 1008))


def test_a_short_soak_leaves_nothing_behind(tmp_path):
    with (
        (tmp_path / "log").open("w") as log,
        serving("--engine", "builtin", *SOAK_OPTIONS, log=log) as server,
    ):
        (_, *early), (_, *late) = (Clients(server).churn(5) for _ in range(2))
    assert all(
        last <= first + slack for first, last, slack in zip(early, late, (50, 6, 3), strict=True)
    )
    assert (tmp_path / "log").read_text() == ""


def test_no_stream_outlives_its_end(tmp_path):
    """soxr complains at exit of any resampler that is still alive, and each stream has one."""
    with (
        (tmp_path / "log").open("w") as log,
        serving("--engine", "builtin", log=log) as server,
        opened(server, "stream?sample_rate=8000") as running_on,
    ):
        exchange(server, "sample_rate=8000", [bytes(8000), "?"])
        with opened(server, "stream?sample_rate=8000") as vanishing:
            for link in (running_on, vanishing):
                link.send(bytes(8000))
                until(link, lambda event: event["type"] == "decision")
        server.process.terminate()
        drain(running_on)
    assert (tmp_path / "log").read_text() == ""
