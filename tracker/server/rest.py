"""The REST calls. Those that are not `async` run on a thread, off the event loop."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, UploadFile

from tracker import __version__
from tracker.api import Tracker
from tracker.messages import Decision, Health, Problem, Speaker, Speakers, Streams
from tracker.server.problems import MEDIA_TYPE
from tracker.server.streams import Sessions

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "content": {MEDIA_TYPE: {}}}
}


def routes(tracker: Tracker, sessions: Sessions) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=_PROBLEMS)

    @router.post("/identify")
    def identify(audio: UploadFile) -> Decision:
        return tracker.identify(audio.file)

    @router.get("/health")
    async def health() -> Health:
        name, preparing = tracker.engine.name, len(tracker.registry.unprepared)
        return Health(engine=name, version=__version__, notice=tracker.notice, preparing=preparing)

    @router.post("/speakers", status_code=201)
    def enroll(name: Annotated[str, Form()], audio: list[UploadFile]) -> Speaker:
        return tracker.enroll(name, *(upload.file for upload in audio))

    @router.get("/speakers")
    def speakers() -> Speakers:
        return Speakers(speakers=tracker.speakers())

    @router.get("/speakers/{speaker_id}")
    def speaker(speaker_id: str) -> Speaker:
        return tracker.speaker(speaker_id)

    @router.patch("/speakers/{speaker_id}")
    def rename(speaker_id: str, name: Annotated[str, Body(embed=True)]) -> Speaker:
        return tracker.rename(speaker_id, name)

    @router.delete("/speakers/{speaker_id}", status_code=204)
    def remove(speaker_id: str) -> None:
        tracker.remove(speaker_id)

    @router.post("/speakers/{speaker_id}/samples")
    def add_samples(
        speaker_id: str, audio: list[UploadFile], force: Annotated[bool, Form()] = False
    ) -> Speaker:
        return tracker.add_samples(speaker_id, *(upload.file for upload in audio), force=force)

    @router.get("/streams")
    async def streams() -> Streams:
        return Streams(streams=[session.summary() for session in sessions.running])

    return router
