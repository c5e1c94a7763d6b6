import asyncio
import json
import os
import subprocess
import sys
import threading
import time

import jsonschema
import numpy as np
import openapi_spec_validator
import pytest
from calls import STOP, TRACKER, eventually, exchange, metric, opened, run, running, until
from conftest import ROOT

from tracker import TrackerError
from tracker.audio import samples, scene
from tracker.audio.pcm import to_pcm, to_wav
from tracker.bench.harness import serving
from tracker.client import AsyncClient, Client
from tracker.units import RATE

CORAL = samples.line("coral", 0)


def token_of(server):
    return server.headers["Authorization"].split()[1]


def remote(server):
    return "--server", server.page, "--token", token_of(server)


def test_a_speakers_life(server, tmp_path):
    (path := tmp_path / "coral.wav").write_bytes(to_wav(CORAL))
    client = server.api
    coral = client.enroll("Coral", path, (np.c_[CORAL, CORAL] * 9000, RATE), channel=0)
    with path.open("rb") as file:
        assert len(client.add_samples(coral.id, file).samples) == 3
    assert len(client.remove_sample(coral.id, coral.samples[0].id).samples) == 2
    assert client.rename(coral.id, "李雷") == client.speaker(coral.id) == client.speakers()[-1]
    assert client.identify((samples.line("coral", 1), RATE)).speaker == "李雷"
    client.remove(coral.id)
    with pytest.raises(TrackerError, match="No speaker") as refusal:
        client.speaker(coral.id)
    assert refusal.value.code == "unknown_speaker"


def test_both_clients_give_what_the_wire_does(server, talk):
    async def pieces():
        yield talk[:1001]
        yield to_pcm(talk[1001:])

    async def main():
        async with AsyncClient(server.page, token_of(server)) as client:
            watcher = client.events(stream="both")
            first = asyncio.ensure_future(anext(watcher))
            assert await client.speakers() == server.api.speakers()
            assert await asyncio.to_thread(eventually, lambda: metric(server, "watchers"))
            own = [event async for event in client.stream(pieces(), name="both")]
            seen = [await first]
            while seen[-1].event.type != "end":
                seen.append(await anext(watcher))
            assert [one.event for one in seen if one.stream_name == "both"] == own
            return own

    wire, _ = exchange(server, "", [to_pcm(talk), STOP])
    for events in (asyncio.run(main()), list(server.api.stream([talk]))):
        assert [event.model_dump() for event in events[1:]] == wire[1:]
    assert len(server.api.turns(stream="both", limit=2).turns) == 2


def test_failures_have_their_codes(server):
    def code(action):
        with pytest.raises(TrackerError) as refusal:
            action()
        return refusal.value.code

    nobody, stranger = Client("127.0.0.1:9"), Client(server.page, "wrong")
    assert code(nobody.health) == code(lambda: next(nobody.events())) == "unreachable"
    assert code(stranger.speakers) == code(lambda: next(stranger.follow([]))) == "unauthorized"
    assert code(lambda: list(server.api.stream([], sample_rate=1))) == "bad_parameter"
    assert code(lambda: list(server.api.track(b"not audio"))) == "bad_audio"


def test_following_outlasts_a_restart(tmp_path):
    clip, done, seen = scene.enrolments()["Amber"], threading.Event(), []

    def live():
        while not done.is_set():
            yield clip
            time.sleep(0.2)

    options = "--engine", "builtin", "--data", str(tmp_path)
    with serving(*options, guarded=False) as first:
        first.enroll("Amber", clip)
        (
            follower := threading.Thread(
                target=seen.extend, args=[Client(first.page).follow(live())]
            )
        ).start()
        assert eventually(lambda: running(first))
    with serving(*options, "--port", first.page.rpartition(":")[2], guarded=False) as second:
        try:
            assert eventually(lambda: [one for one in running(second) if one["seconds"]])
        finally:
            done.set()
            follower.join()
    assert [event.type for event in seen].count("ready") == 2
    assert (seen[-2].speaker, seen[-1].type) == ("Amber", "end")


def test_the_command_line_uses_a_server_and_nothing_local(home, tmp_path):
    with serving("--engine", "builtin") as server:
        assert "is enrolled" in run("enroll", "amber", "amber.wav", *remote(server))
        run("speakers", "rename", "AMBER", "Amber", *remote(server))
        assert run("identify", "line.wav", *remote(server)).startswith("Amber")
        assert "Amber" in run("track", "the talk.wav", *remote(server))
        run("speakers", "remove", "Amber", *remote(server))
        assert "Nobody" in run("speakers", *remote(server))
    assert "No connection" in run("speakers", *remote(server), fails=True)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_track_reads_a_pipe_as_it_comes(home, server, talk, where):
    if where == "here":
        run("enroll", "Amber", "amber.wav")
    options = remote(server) if where != "here" else ()
    command = [*TRACKER, "track", "-", "--format", "jsonl", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        (watchdog := threading.Timer(60, process.kill)).start()
        process.stdin.write(to_wav(talk[:0]) + to_pcm(talk[: 8 * RATE]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["speaker"] == "Amber"
        rest, _ = process.communicate(to_pcm(talk[8 * RATE :]))
        watchdog.cancel()
    assert json.loads(rest.splitlines()[-1])["end"] > len(talk) / RATE - 2


def test_the_examples_run(home):
    with serving("--engine", "builtin") as server:
        given = {"env": os.environ | {"TRACKER_TOKEN": token_of(server)}, "text": True}
        watch, remote = (
            [sys.executable, ROOT / f"examples/{n}.py", server.page] for n in ("watch", "remote")
        )
        with subprocess.Popen(watch, stdout=subprocess.PIPE, **given) as watcher:
            try:
                assert eventually(lambda: metric(server, "watchers") == 1)
                printed = subprocess.check_output(
                    [*remote, "Amber", "amber.wav", "line.wav"], **given
                )
                assert printed.split()[-1] == "Amber"
                assert any("Amber" in line for line in watcher.stdout)
            finally:
                watcher.kill()


def test_openapi_is_valid_and_describes_real_answers(server, talk):
    document = server.http.get(f"{server.page}/openapi.json").json()
    openapi_spec_validator.validate(document)
    exchange(server, "", [to_pcm(talk), STOP])
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            assert operation["description"]
            answer = server.http.request(method, server.page + path)
            responses, status = operation["responses"], str(answer.status_code)
            described = responses.get(status) or responses[f"{status[0]}XX"]
            if "json" in (kind := answer.headers.get("content-type", "")):
                jsonschema.validate(answer.json(), described["content"][kind]["schema"] | document)


def test_every_event_fits_the_schema(server, talk):
    schema = server.http.get("/events/schema").json()
    checker = jsonschema.Draft202012Validator(schema)
    checker.check_schema(schema)
    with opened(server, "events?frames=true") as watcher:
        server.api.remove(server.enroll("Coral", CORAL).id)
        server.api.rename(server.api.speakers()[0].id, "AMBER")
        events = until(watcher, lambda event: event["type"] == "speaker")
        events += exchange(server, "", [to_wav(talk[: 9 * RATE]), STOP])[0]
        events += exchange(server, "", ["?"])[0]
        events += until(watcher, lambda event: event["type"] == "error")
    assert {event["type"] for event in events} >= {
        "ready", "decision", "turn", "frames", "warning", "error", "end", "speaker",
    }  # fmt: skip
    for event in events:
        checker.validate(event)
    assert not checker.is_valid({"type": "turn", "start": 1})
