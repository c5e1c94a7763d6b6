"""The REST calls. Those that are not `async` run on a thread, off the event loop."""

from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Form, Query, Request, Response, UploadFile
from fastapi.responses import PlainTextResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from tracker import __version__, exports
from tracker.api import Tracker
from tracker.machine import cores
from tracker.messages import (
    Decision,
    Health,
    Naming,
    Risks,
    Speaker,
    Speakers,
    Streams,
    TurnFilter,
    TurnPage,
)
from tracker.server.access import remember
from tracker.server.node import Node
from tracker.server.recorder import Recorder
from tracker.server.reference import events_schema
from tracker.server.uploads import upload_route
from tracker.settings import Limits, Serving

Channel = Annotated[int | None, Form(description="Use one channel alone: 0 is the left.")]


class PageQuery(TurnFilter, extra="forbid"):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern="^[0-9]{1,15}-[0-9a-f]{32}$")


class ExportQuery(TurnFilter, extra="forbid"):
    format: exports.Format = "csv"


def server_routes(tracker: Tracker, serving: Serving) -> APIRouter:
    router = APIRouter(tags=["Server"])

    @router.get("/v1/health")
    async def health(request: Request) -> Health:
        """Answers once the server is ready. It needs no token."""
        return Health(
            engine=tracker.engine.name,
            version=__version__,
            notice=tracker.notice,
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


def speaker_routes(tracker: Tracker) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Speakers"])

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
    def rename(speaker_id: str, name: Annotated[str, Body(embed=True)]) -> Speaker:
        """The new name reaches running streams and the history."""
        return tracker.rename(speaker_id, name)

    @router.delete("/speakers/{speaker_id}", status_code=204, response_class=Response)
    def remove(speaker_id: str) -> None:
        """Erases their clips, voiceprints and turns."""
        tracker.remove(speaker_id)

    @router.delete("/speakers/{speaker_id}/samples/{sample_id}")
    def remove_sample(speaker_id: str, sample_id: str) -> Speaker:
        """Erases one clip, unless it is their only one."""
        return tracker.remove_sample(speaker_id, sample_id)

    return router


def stream_routes(node: Node, recorder: Recorder) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Streams"])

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
        recorder.flush()
        return recorder.history.page(query, query.limit, query.cursor)

    files: dict[str, Any] = {
        kind: {"schema": {"type": "string"}} for kind in exports.MEDIA_TYPES.values()
    }

    @router.get("/turns/export", response_class=Response, responses={200: {"content": files}})
    def export_turns(query: Annotated[ExportQuery, Query()]) -> Response:
        """The history as a file, oldest first."""
        recorder.flush()
        lines = exports.WRITERS[query.format](recorder.history.all(query))
        pieces = iter(lambda: "".join(islice(lines, 1000)), "")  # each costs a change of thread
        first = next(pieces, "")  # a failure is still a problem document
        download = {"Content-Disposition": f'attachment; filename="turns.{query.format}"'}
        kind = exports.MEDIA_TYPES[query.format]
        return StreamingResponse(chain([first], pieces), 200, download, kind)

    return router


def upload_routes(tracker: Tracker, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Speakers"], route_class=upload_route(limits))
    # Few are decoded at once, which bounds memory and leaves threads for the other calls.
    decoding = CapacityLimiter(cores() + 1)

    @router.post("/identify")
    async def identify(audio: UploadFile, channel: Channel = None) -> Decision:
        """One decision on a whole clip of one voice."""
        return await to_thread.run_sync(tracker.identify, audio.file, channel, limiter=decoding)

    @router.post("/speakers", status_code=201)
    async def enroll(
        name: Annotated[str, Form()], audio: list[UploadFile], channel: Channel = None
    ) -> Speaker:
        """Adds a person, from clips of them alone. If any is refused, nothing is stored."""
        job = partial(tracker.enroll, name, *(upload.file for upload in audio), channel=channel)
        return await to_thread.run_sync(job, limiter=decoding)

    @router.post("/speakers/{speaker_id}/samples")
    async def add_samples(
        speaker_id: str,
        audio: list[UploadFile],
        force: Annotated[bool, Form()] = False,
        channel: Channel = None,
    ) -> Speaker:
        """Adds clips. One that sounds like somebody else takes `force`."""
        files = [upload.file for upload in audio]
        job = partial(tracker.add_samples, speaker_id, *files, force=force, channel=channel)
        return await to_thread.run_sync(job, limiter=decoding)

    return router
