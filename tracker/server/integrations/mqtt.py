"""Tells an MQTT broker who is talking on each live stream, in the way Home Assistant discovers."""

import asyncio
import hashlib
import json
import logging
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from tracker import __version__
from tracker.errors import TrackerError
from tracker.messages import Decision, Message, Ready, Stalled, is_last
from tracker.server.streams.session import Session

QUIET_S = 2  # a breath must not set off an automation
MOST_QUEUED = 5000
PORTS = {"mqtt": 1883, "mqtts": 8883}
HOME_ASSISTANT = "homeassistant"
SERVERS = "tracker/servers"
GONE_S = 3  # that a server has been offline, before its sensors are cleared away
NOBODY = {"state": "Nobody", "speaker": None, "speaker_id": None, "stranger": None}

log = logging.getLogger(__name__)


def _key(name: str) -> str:
    """A name is its own topic if it can be. Any other gets a hash, so that no two collide."""
    plain = re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")[:40]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


@dataclass
class Sensor:
    key: str
    name: str
    lasting: bool  # whether it stays in Home Assistant, as unavailable, when its stream has ended
    state: Mapping[str, str | None] = field(default_factory=NOBODY.copy)
    spoken_at: float = 0


class Publisher:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        try:
            usual_port = PORTS[parts.scheme]
            self._address = parts.hostname or "localhost", parts.port or usual_port
        except (KeyError, ValueError):
            detail = "--mqtt takes mqtt://[user:password@]host[:port], or mqtts:// for TLS."
            raise TrackerError("bad_parameter", detail) from None
        # With a steady id, the broker ends a lost connection as soon as we are back, and so sends
        # its will before we say that we are online, not after.
        run = uuid.uuid4().hex[:12]
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"tracker-{run}")
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        # A topic for each run, so that what a crashed one left is never taken to be current.
        self._presence = f"{SERVERS}/{run}"
        client.will_set(self._presence, "offline", 1, retain=True)
        client.max_queued_messages_set(MOST_QUEUED)
        client.reconnect_delay_set(1, 4)
        self._sensors: dict[str, Sensor] = {}  # by stream id
        self._complained = False
        self._offline: set[str] = set()  # other servers' presence topics
        self._configs: dict[str, bytes] = {}  # of every server's sensors, by key

    async def run(self) -> None:
        loop, client = asyncio.get_running_loop(), self._client
        topics = [f"{HOME_ASSISTANT}/status", self._config_topic("+"), f"{SERVERS}/+"]

        def connected(_client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
            if reason.is_failure:
                return self._complain(reason)
            self._complained = False
            client.subscribe([(topic, 0) for topic in topics])
            loop.call_soon_threadsafe(self._announce_all)

        def received(_client: Client, _data: Any, message: MQTTMessage) -> None:
            loop.call_soon_threadsafe(self._receive, message.topic, bytes(message.payload))

        client.on_connect = connected
        client.on_connect_fail = lambda *_: self._complain("no connection")
        client.on_message = received
        client.connect_async(*self._address, keepalive=30)
        client.loop_start()
        try:
            await asyncio.Future()
        finally:
            self._complained = True
            # Leaving with anything unread would reset the connection, and set off the will.
            client.unsubscribe(topics)
            with suppress(RuntimeError, ValueError):  # the broker is away
                self._withdraw(self._presence).wait_for_publish(1)
            client.disconnect()
            client.loop_stop()

    def on_event(self, session: Session, event: Message, _text: str) -> None:
        if isinstance(event, Ready) and session.options.mode == "live":
            self._begin(session)
        elif sensor := self._sensors.get(session.id):
            if isinstance(event, Decision):
                self._update(sensor, event)
            elif isinstance(event, Stalled):
                self._set(sensor, NOBODY)
            elif is_last(event):
                self._end(self._sensors.pop(session.id), self._presence)

    def _receive(self, topic: str, payload: bytes) -> None:
        if topic.endswith("/config"):
            self._configs[key := topic.split("/")[-2]] = payload
            if not payload:
                del self._configs[key]
        elif topic == f"{HOME_ASSISTANT}/status" or (
            topic == self._presence and payload == b"offline"
        ):
            self._announce_all()
        elif payload == b"offline":
            self._offline.add(topic)
            asyncio.get_running_loop().call_later(GONE_S, self._clear_away, topic)
        else:
            self._offline.discard(topic)

    def _clear_away(self, presence: str) -> None:
        """Ends the sensors of a server that crashed. One that was only cut off announces anew."""
        if presence not in self._offline:
            return
        self._offline.remove(presence)
        for key, text in self._configs.items():
            with suppress(ValueError, LookupError, TypeError):  # anybody may publish anything
                config = json.loads(text)
                if config["availability"][0]["topic"] == presence:
                    nameless = re.fullmatch("[0-9a-f]{32}", key)
                    self._end(Sensor(key, "", not config.get("transient", nameless)), presence)
        self._client.publish(presence, "", retain=True)

    def _begin(self, session: Session) -> None:
        name = session.options.name
        key = _key(name) if name else session.id
        for stream_id, earlier in self._sensors.items():
            if earlier.key == key:  # the newcomer is most likely the same device, back again
                earlier.key, earlier.lasting = stream_id, False
                self._announce(earlier)
        lasting = bool(name) and not session.options.transient
        self._sensors[session.id] = sensor = Sensor(key, name or session.id[:6], lasting)
        self._announce(sensor)

    def _update(self, sensor: Sensor, decision: Decision) -> None:
        if who := decision.speaker or decision.stranger:
            sensor.spoken_at = decision.end
            self._set(sensor, {"state": who, **decision.model_dump(include=set(NOBODY))})
        elif decision.end - sensor.spoken_at >= QUIET_S:
            self._set(sensor, NOBODY)

    def _set(self, sensor: Sensor, state: Mapping[str, str | None]) -> None:
        if state != sensor.state:
            sensor.state = state
            self._send_state(sensor)

    def _end(self, sensor: Sensor, presence: str) -> None:
        self._withdraw(f"{presence}/{sensor.key}")
        self._client.publish(f"tracker/streams/{sensor.key}", json.dumps(NOBODY), 1, retain=True)
        if not sensor.lasting:
            for topic in (self._config_topic(sensor.key), f"tracker/streams/{sensor.key}"):
                self._client.publish(topic, "", 1, retain=True)

    def _announce_all(self) -> None:
        self._client.publish(self._presence, "online", retain=True)
        for sensor in self._sensors.values():
            self._announce(sensor)

    def _announce(self, sensor: Sensor) -> None:
        presence, topic = f"{self._presence}/{sensor.key}", f"tracker/streams/{sensor.key}"
        config = {
            "name": sensor.name,
            "unique_id": f"tracker_{sensor.key}",
            "icon": "mdi:account-voice",
            "state_topic": topic,
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": topic,
            "availability": [{"topic": self._presence}, {"topic": presence}],
            "availability_mode": "all",
            "transient": not sensor.lasting,  # for us: Home Assistant drops keys it does not know
            "device": {"identifiers": ["tracker"], "name": "tracker", "sw_version": __version__},
        }
        self._client.publish(self._config_topic(sensor.key), json.dumps(config), retain=True)
        self._send_state(sensor)
        self._client.publish(presence, "online", retain=True)

    def _send_state(self, sensor: Sensor) -> None:
        self._client.publish(f"tracker/streams/{sensor.key}", json.dumps(sensor.state), retain=True)

    def _withdraw(self, presence: str) -> MQTTMessageInfo:
        """Leaves nothing on the broker. At QoS 1 it is queued while the broker is away."""
        self._client.publish(presence, "", 1, retain=True)
        return self._client.publish(presence, "offline", 1)

    @staticmethod
    def _config_topic(key: str) -> str:
        return f"{HOME_ASSISTANT}/sensor/tracker/{key}/config"

    def _complain(self, reason: object) -> None:
        if not self._complained:
            log.warning("The MQTT broker at %s:%d: %s. Trying again.", *self._address, reason)
        self._complained = True
