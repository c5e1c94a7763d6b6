"""Clients written from Twilio's and Asterisk's descriptions of what they send."""

import base64
import configparser
import hmac
import json
import ssl
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest
from calls import drain, eventually, opened, running, until
from conftest import ROOT, missing
from files import at_rate
from websockets.exceptions import InvalidStatus

from tracker.audio import samples
from tracker.bench.harness import serving

TWIML = ElementTree.parse(ROOT / "examples/twilio.xml").find("Start/Stream")
(ASTERISK := configparser.ConfigParser()).read(ROOT / "examples/websocket_client.conf")
URL = urlsplit(TWIML.get("url"))


@pytest.fixture(scope="module")
def server(models):
    options = "--engine", "neural", "--models", str(models), "--limit", "idle_s=4"
    with serving(*options, "--twilio-token=12345", f"--public-url=https://{URL.netloc}") as client:
        for voice in ("amber", "indigo"):
            client.enroll(voice, samples.line(voice, 0))
        yield client


def packets(voice, rate=8000, subtype="ULAW"):
    data = at_rate(
        0.5 * np.r_[samples.line(voice, 1), samples.line(voice, 2)], rate, "RAW", subtype
    )
    size = rate // 50 * (2 if subtype == "PCM_16" else 1)
    return [data[at : at + size] for at in range(0, len(data), size)]


def twilio(server, token="12345", url=URL.geturl()):  # noqa: B008
    signature = base64.b64encode(hmac.digest(token.encode(), url.encode(), "sha1")).decode()
    return opened(server, URL.path[4:], additional_headers={"X-Twilio-Signature": signature})


def start(link, parameters):
    link.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
    form = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    about = {"callSid": "CA1", "tracks": ["inbound", "outbound"], "customParameters": parameters}
    link.send(
        json.dumps(
            {"event": "start", "sequenceNumber": "1", "start": about | {"mediaFormat": form}}
        )
    )


def media(link, track, index, packet):
    payload = base64.b64encode(packet).decode()
    about = {
        "track": track,
        "chunk": str(index + 1),
        "timestamp": str(20 * index),
        "payload": payload,
    }
    link.send(json.dumps({"event": "media", "media": about, "streamSid": "MZ1"}))


def asterisk(server, password=None, query=""):
    given = ASTERISK["tracker"]
    password = password or server.headers["Authorization"].split()[1]
    basic = base64.b64encode(f"{given['username']}:{password}".encode()).decode()
    return opened(
        server,
        urlsplit(given["uri"]).path[4:] + query,
        additional_headers={"Authorization": f"Basic {basic}"},
        subprotocols=[given["protocols"]],
    )


def named(watcher, streams):
    events = [e for _ in range(streams) for e in until(watcher, lambda e: e["type"] == "end")]
    assert not [event for event in events if "detail" in event]
    return {
        (e["stream_name"], e["speaker"]) for e in events if e["type"] == "turn" and e["speaker"]
    }


@pytest.mark.parametrize("slash", ["", "/"])
def test_both_tracks_of_a_twilio_call_are_followed(server, slash):
    with opened(server, "events") as watcher, twilio(server, url=URL.geturl() + slash) as link:
        start(link, {one.get("name"): one.get("value") for one in TWIML})
        for index, both in enumerate(zip(packets("amber"), packets("indigo"), strict=False)):
            for track, packet in zip(("inbound", "outbound"), both, strict=True):
                media(link, track, index, packet)
        link.send(json.dumps({"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "1"}}))
        link.send(json.dumps({"event": "stop", "stop": {"callSid": "CA1"}}))
        assert (drain(link), link.close_code) == ([], 1000)
        assert named(watcher, 2) == {
            ("Help desk inbound", "amber"),
            ("Help desk outbound", "indigo"),
        }


def test_a_silence_that_twilio_leaves_out_keeps_its_time(server):
    first, second = packets("amber"), packets("indigo")
    with opened(server, "events") as watcher, twilio(server) as link:
        start(link, {"name": "gap"})
        for index, packet in [*enumerate(first), *enumerate(second, len(first) + 150)]:
            media(link, "inbound", index, packet)
        link.send(json.dumps({"event": "stop"}))
        until(watcher, lambda event: event["type"] == "end")
    turns = server.api.turns(stream="gap inbound").turns
    began = min(turn.start for turn in turns if turn.speaker == "indigo")
    assert began == pytest.approx(len(first) / 50 + 3, abs=0.5)


def test_asterisks_values_can_be_reset_and_hold_commas(server):
    """What Asterisk appends for v(name=) and for v(name=desk,speakers=ID%2CID)."""
    ids = "%2C".join(speaker.id for speaker in server.api.speakers())
    for query, name in [("?name=", "WebSocket/1"), (f"?name=desk&speakers={ids}", "desk")]:
        with opened(server, "events") as watcher:
            with asterisk(server, query=query) as link:
                for message in ["MEDIA_START channel:WebSocket/1 format:ulaw", *packets("amber")]:
                    link.send(message)
            assert named(watcher, 1) == {(name, "amber")}
    with asterisk(server, query="?speaker=x") as link:
        link.send("MEDIA_START format:ulaw")
        assert (drain(link), link.close_reason) == ([], "bad_parameter")


def test_the_asterisk_example_can_verify_a_certificate():
    if not (trusted := Path(ASTERISK["tracker"]["ca_list_file"])).exists():
        missing("Debian's certificates")
    assert ssl.create_default_context(cafile=trusted).get_ca_certs()


def test_a_track_that_was_on_hold_is_taken_up_again(server):
    def names():
        return {stream["name"] for stream in running(server)}

    with twilio(server) as link:
        start(link, {})
        media(link, "outbound", 0, b"\xff" * 160)
        assert eventually(names)
        assert eventually(
            lambda: media(link, "inbound", 0, b"\xff" * 2000) or names() == {"CA1 inbound"}
        )
        assert eventually(lambda: media(link, "outbound", 1, b"\xff" * 160) or len(names()) == 2)
    assert eventually(lambda: not names())


@pytest.mark.parametrize(
    ("codec", "rate", "subtype", "as_json"),
    [
        ("ulaw", 8000, "ULAW", False),
        ("alaw", 8000, "ALAW", True),
        ("slin16", 16000, "PCM_16", False),
    ],
)
def test_an_asterisk_call_is_followed(server, codec, rate, subtype, as_json):
    about = {"connection_id": "c1", "channel": "WebSocket/tracker/0x7f", "format": codec}
    plain = " ".join(["MEDIA_START", *map(":".join, about.items()), "optimal_frame_size:160"])
    with opened(server, "events") as watcher:
        with asterisk(server) as link:
            assert link.subprotocol == "media"
            link.send(json.dumps(about | {"event": "MEDIA_START"}) if as_json else plain)
            link.send("DTMF_END digit:1")
            for packet in packets("indigo", rate, subtype):
                link.send(packet)
        assert named(watcher, 1) == {("WebSocket/tracker/0x7f", "indigo")}


@pytest.mark.parametrize(
    ("call", "message", "reason"),
    [
        (asterisk, b"audio", "bad_message"),
        (asterisk, "MEDIA_START format:g729", "bad_parameter"),
        (twilio, "[", "bad_message"),
        (twilio, '{"event": "media", "media": {"payload": "a"}}', "bad_message"),
    ],
)
def test_a_mistake_ends_the_call_with_its_reason(server, call, message, reason):
    with call(server) as link:
        link.send(message)
        assert (drain(link), link.close_code, link.close_reason) == ([], 1008, reason)


def test_phones_are_never_let_in_unproven(server):
    def status(attempt):
        with pytest.raises(InvalidStatus) as refusal, attempt():
            pass
        return refusal.value.response.status_code

    assert status(lambda: twilio(server, token="other")) == 403
    assert status(lambda: twilio(server, url="wss://other.example/v1/twilio")) == 403
    assert status(lambda: asterisk(server, "wrong")) == 401
    with serving("--engine", "builtin", guarded=False) as unguarded:
        assert status(lambda: twilio(unguarded, token="")) == 403
        assert status(lambda: opened(unguarded, "asterisk")) == 401
