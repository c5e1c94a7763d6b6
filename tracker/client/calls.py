"""Each REST call, described once for both clients."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, Any, Generic, TypeVar
from urllib.parse import quote

import httpx

from tracker.audio.decode import Audio, file_name, opened, samples_and_rate
from tracker.audio.pcm import to_float_wav
from tracker.client.wire import refusal
from tracker.messages import (
    Decision,
    Health,
    Risks,
    RunningStream,
    Speaker,
    Speakers,
    Streams,
    TurnPage,
)
from tracker.store.names import checked_id

Result = TypeVar("Result")


@dataclass(frozen=True)
class Call(Generic[Result]):
    read: Callable[[bytes], Result]
    method: str
    path: str
    fields: dict[str, Any] = field(default_factory=dict)  # of the query, the form or the JSON
    audio: tuple[Audio, ...] = ()

    def request(self, http: httpx.Client | httpx.AsyncClient, files: ExitStack) -> httpx.Request:
        fields = {name: value for name, value in self.fields.items() if value is not None}
        if self.audio:
            parts = [("audio", _part(one, files)) for one in self.audio]
            return http.build_request(self.method, self.path, data=fields, files=parts)
        if self.method in ("GET", "DELETE"):
            return http.build_request(self.method, self.path, params=fields)
        return http.build_request(self.method, self.path, json=fields)

    def result(self, answer: httpx.Response) -> Result:
        if not answer.is_success:
            raise refusal(answer.status_code, answer.content)
        return self.read(answer.content)


def _part(audio: Audio, files: ExitStack) -> tuple[str, IO[bytes]]:
    """A file's name goes along for the server's error messages."""
    if isinstance(audio, tuple):
        return "samples", io.BytesIO(to_float_wav(*samples_and_rate(audio)))
    return file_name(audio) or "audio", files.enter_context(opened(audio))


def _speaker_path(speaker_id: str) -> str:
    return f"speakers/{quote(checked_id(speaker_id), safe='')}"


def health() -> Call[Health]:
    return Call(Health.model_validate_json, "GET", "health")


def speakers() -> Call[list[Speaker]]:
    return Call(lambda body: Speakers.model_validate_json(body).speakers, "GET", "speakers")


def speaker(speaker_id: str) -> Call[Speaker]:
    return Call(Speaker.model_validate_json, "GET", _speaker_path(speaker_id))


def enroll(
    name: str, *audio: Audio, force: bool = False, channel: int | None = None
) -> Call[Speaker]:
    fields = {"name": name, "force": force, "channel": channel}
    return Call(Speaker.model_validate_json, "POST", "speakers", fields, audio)


def add_samples(
    speaker_id: str, *audio: Audio, force: bool = False, channel: int | None = None
) -> Call[Speaker]:
    path, fields = f"{_speaker_path(speaker_id)}/samples", {"force": force, "channel": channel}
    return Call(Speaker.model_validate_json, "POST", path, fields, audio)


def remove_sample(speaker_id: str, sample_id: str) -> Call[Speaker]:
    path = f"{_speaker_path(speaker_id)}/samples/{quote(checked_id(sample_id), safe='')}"
    return Call(Speaker.model_validate_json, "DELETE", path)


def rename(speaker_id: str, name: str) -> Call[Speaker]:
    return Call(Speaker.model_validate_json, "PATCH", _speaker_path(speaker_id), {"name": name})


def remove(speaker_id: str) -> Call[None]:
    return Call(lambda _: None, "DELETE", _speaker_path(speaker_id))


def voices() -> Call[Risks]:
    return Call(Risks.model_validate_json, "GET", "voices")


def identify(audio: Audio, channel: int | None = None) -> Call[Decision]:
    return Call(Decision.model_validate_json, "POST", "identify", {"channel": channel}, (audio,))


def streams() -> Call[list[RunningStream]]:
    return Call(lambda body: Streams.model_validate_json(body).streams, "GET", "streams")


def name_stranger(
    stream_id: str,
    stranger: str,
    name: str | None = None,
    *,
    speaker_id: str | None = None,
    force: bool = False,
) -> Call[Speaker]:
    path = f"streams/{quote(stream_id, safe='')}/strangers"
    fields = {"stranger": stranger, "name": name, "speaker_id": speaker_id, "force": force}
    return Call(Speaker.model_validate_json, "POST", path, fields)


def turns(
    *,
    stream: str | None = None,
    speaker: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[TurnPage]:
    fields = {"stream": stream, "speaker": speaker, "limit": limit, "cursor": cursor}
    times = {"since": since and since.isoformat(), "until": until and until.isoformat()}
    return Call(TurnPage.model_validate_json, "GET", "turns", fields | times)
