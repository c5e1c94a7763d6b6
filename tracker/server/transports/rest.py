"""The REST calls. Those that are not `async` run on a thread, off the event loop."""

from functools import partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import PlainTextResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from tracker import __version__
from tracker.engines.loading import FELL_BACK
from tracker.machine import cores
from tracker.messages import (
    Decision,
    Health,
    Naming,
    Risks,
    Speaker,
    Speakers,
    Streams,
    Turn,
    TurnFilter,
    TurnPage,
    Turns,
)
from tracker.server.access import remember
from tracker.server.streams.node import Node
from tracker.server.streams.recorder import Recorder
from tracker.server.transports.fields import strict_route
from tracker.server.transports.reference import events_schema
from tracker.service.api import Tracker
from tracker.settings import Limits, Serving
from tracker.transcripts import formats

Channel = Annotated[int | None, Form(description="Use one channel alone: 0 is the left.")]
Force = Annotated[bool, Form(description="Store a clip even if it seems to hold somebody else.")]


class Renaming(BaseModel, extra="forbid"):
    name: str


class PageQuery(TurnFilter):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern="^[0-9]{1,15}-[0-9a-f]{32}-[0-9]{1,9}$")


class ExportQuery(TurnFilter):
    format: formats.Format = "csv"


def server_routes(tracker: Tracker, serving: Serving) -> APIRouter:
    router = APIRouter(tags=["Server"], route_class=strict_route(serving.limits))

    @router.get("/v1/health")
    async def health(request: Request) -> Health:
        """Answers once the server is ready. It needs no token."""
        return Health(
            engine=tracker.engine.name,
            version=__version__,
            notice=tracker.notice and (tracker.notice if request.state.role else FELL_BACK),
            preparing=len(tracker.registry.unprepared),
            history_days=serving.history_days,
            guarded=serving.require_token,
            role=request.state.role,
        )

    @router.post("/v1/session", status_code=204, response_class=Response)
    async def sign_in(request: Request, response: Response) -> None:
        """Puts the call's token in a cookie, for a browser."""
        remember(request, response, keep=True)

    @router.delete("/v1/session", status_code=204, response_class=Response)
    async def sign_out(request: Request, response: Response) -> None:
        """Clears the cookie."""
        remember(request, response, keep=False)

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """This node's metrics, for Prometheus."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router


def speaker_routes(tracker: Tracker, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Speakers"], route_class=strict_route(limits))

    @router.get("/voices")
    def voices() -> Risks:
        """Who may be mixed up with whom, and who is hard to recognise."""
        return tracker.voices()

    @router.get("/speakers")
    def list_speakers() -> Speakers:
        """Everyone, in order of name."""
        return Speakers(speakers=tracker.speakers())

    @router.get("/speakers/{speaker_id}")
    def get_speaker(speaker_id: str) -> Speaker:
        """One speaker, with their clips and any advice."""
        return tracker.speaker(speaker_id)

    @router.patch("/speakers/{speaker_id}")
    def rename(speaker_id: str, renaming: Renaming) -> Speaker:
        """The new name reaches running streams and the history."""
        return tracker.rename(speaker_id, renaming.name)

    @router.delete("/speakers/{speaker_id}", status_code=204, response_class=Response)
    def remove(speaker_id: str) -> None:
        """Erases their clips, voiceprints and turns."""
        tracker.remove(speaker_id)

    @router.delete("/speakers/{speaker_id}/samples/{sample_id}")
    def remove_sample(speaker_id: str, sample_id: str) -> Speaker:
        """Erases one clip, unless it is their only one."""
        return tracker.remove_sample(speaker_id, sample_id)

    return router


def stream_routes(node: Node, recorder: Recorder, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Streams"], route_class=strict_route(limits))

    @router.get("/streams")
    async def list_streams() -> Streams:
        """Those running now, on every node."""
        return Streams(streams=await node.streams())

    @router.post("/streams/{stream_id}/strangers", status_code=201)
    async def name_stranger(stream_id: str, naming: Naming) -> Speaker:
        """Enrols a stranger from what the stream last heard of them."""
        return await node.name_stranger(stream_id, naming)

    @router.get("/events/schema")
    def event_schema() -> dict[str, Any]:
        """The JSON Schema of the websockets' events."""
        return events_schema()

    @router.get("/turns")
    def list_turns(query: Annotated[PageQuery, Query()]) -> TurnPage:
        """A page of the history, newest first."""
        return recorder.latest().page(query, query.limit, query.cursor)

    files: dict[str, Any] = {
        kind: {"schema": {"type": "string"}} for kind in formats.MEDIA_TYPES.values()
    }

    @router.get("/turns/export", response_class=Response, responses={200: {"content": files}})
    def export_turns(query: Annotated[ExportQuery, Query()]) -> Response:
        """The history as a file, oldest first."""
        lines = formats.WRITERS[query.format](recorder.latest().all(query))
        pieces = iter(lambda: "".join(islice(lines, 1000)), "")  # each costs a change of thread
        first = next(pieces, "")  # a failure is still a problem document
        download = {"Content-Disposition": f'attachment; filename="turns.{query.format}"'}
        kind = formats.MEDIA_TYPES[query.format]
        return StreamingResponse(chain([first], pieces), 200, download, kind)

    return router


def _file(upload: UploadFile) -> Any:
    """With the name that the sender gave it, for error messages."""
    methods = {name: getattr(upload.file, name) for name in ("read", "seek", "tell", "seekable")}
    return SimpleNamespace(filename=upload.filename, **methods)


def upload_routes(tracker: Tracker, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Speakers"], route_class=strict_route(limits))
    # Few are decoded at once, which bounds memory and leaves threads for the other calls.
    decoding, tracking = CapacityLimiter(cores() + 1), CapacityLimiter(max(1, cores() // 2))

    @router.post("/identify")
    async def identify(audio: UploadFile, channel: Channel = None) -> Decision:
        """One decision on a whole clip of one voice."""
        return await to_thread.run_sync(tracker.identify, _file(audio), channel, limiter=decoding)

    @router.post("/track")
    async def track(audio: UploadFile, channel: Channel = None) -> Turns:
        """Who talks when in a recording."""

        def turns() -> Turns:
            events = tracker.track(_file(audio), channel, limit_s=limits.clip_s)
            found = (event for event in events if isinstance(event, Turn))
            return Turns(turns=sorted(found, key=lambda turn: turn.start))

        return await to_thread.run_sync(turns, limiter=tracking)

    @router.post("/speakers", status_code=201)
    async def enroll(
        name: Annotated[str, Form()],
        audio: list[UploadFile],
        force: Force = False,
        channel: Channel = None,
    ) -> Speaker:
        """Adds a person, from clips of them alone. If any is refused, nothing is stored."""
        job = partial(tracker.enroll, name, *map(_file, audio), force=force, channel=channel)
        return await to_thread.run_sync(job, limiter=decoding)

    @router.post("/speakers/{speaker_id}/samples")
    async def add_samples(
        speaker_id: str, audio: list[UploadFile], force: Force = False, channel: Channel = None
    ) -> Speaker:
        """Adds clips of them alone."""
        files = map(_file, audio)
        job = partial(tracker.add_samples, speaker_id, *files, force=force, channel=channel)
        return await to_thread.run_sync(job, limiter=decoding)

    return router
