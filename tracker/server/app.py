"""The server, put together."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from tracker import __version__
from tracker.errors import TrackerError
from tracker.server.access import Access, Keys
from tracker.server.integrations.microphone import follow_microphone
from tracker.server.integrations.phones import ASTERISK_PATH, TWILIO_PATH, serve_call
from tracker.server.problems import answer_with_problems
from tracker.server.running import GRACE_S, Server
from tracker.server.streams.events import Broadcast
from tracker.server.streams.node import Node
from tracker.server.streams.recorder import Recorder
from tracker.server.streams.sessions import Sessions
from tracker.server.transports import rest
from tracker.server.transports.pages import add_pages
from tracker.server.transports.reference import DESCRIPTION, PROBLEMS, complete_openapi
from tracker.server.transports.sockets import serve_events, serve_stream
from tracker.server.transports.uploads import BodyLimits
from tracker.server.upkeep import keep_up, prepare_voiceprints
from tracker.service.api import Tracker
from tracker.settings import Serving
from tracker.store.history import History
from tracker.store.tokens import Tokens

Chore = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


async def _for_good(chore: Chore) -> None:
    while True:
        try:
            return await chore()
        except Exception:
            log.exception("A background task failed, and will start again.")
            await asyncio.sleep(5)


def create_server(tracker: Tracker, serving: Serving) -> Server:
    keys = Keys(Tokens(tracker.database), serving.token, serving.require_token)
    broadcast = Broadcast(serving.limits.watchers)
    recorder = Recorder(History(tracker.database), serving.history_days)
    sessions = Sessions(tracker, broadcast, recorder, serving.limits)
    node = Node(sessions)
    chores: list[Chore] = [
        partial(keep_up, tracker.registry, keys, broadcast),
        partial(prepare_voiceprints, tracker.registry),
        recorder.run,
    ]
    if serving.mic:
        chores.append(partial(follow_microphone, sessions, serving.device))
    if serving.bus:  # these two have libraries of their own, which may not be installed
        from tracker.server.cluster.node import ClusterNode

        node = ClusterNode(sessions, broadcast, serving.bus)
        chores.append(node.run)
    if serving.mqtt:
        from tracker.server.integrations.mqtt import Publisher

        sessions.listeners.append((publisher := Publisher(serving.mqtt)).on_event)
        chores.append(publisher.run)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(_for_good(chore)) for chore in chores]
        gc.freeze()  # collecting what start-up left would stall every stream for tens of ms
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=GRACE_S)
        try:
            recorder.flush()
        except TrackerError as error:
            log.error("The last turns could not be written. %s", error.detail)

    app = FastAPI(
        title="tracker",
        version=__version__,
        description=DESCRIPTION,
        responses=PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages would load scripts from another site
        redoc_url=None,
    )
    app.include_router(rest.upload_routes(tracker, serving.limits))
    app.include_router(rest.speaker_routes(tracker, serving.limits))
    app.include_router(rest.stream_routes(node, recorder, serving.limits))
    app.include_router(rest.server_routes(tracker, serving))
    for path in (TWILIO_PATH, f"{TWILIO_PATH}/", ASTERISK_PATH):
        app.router.add_websocket_route(path, partial(serve_call, sessions, serving))
    app.router.add_websocket_route("/v1/stream", partial(serve_stream, sessions))
    app.router.add_websocket_route("/v1/events", partial(serve_events, broadcast))
    app.add_middleware(BodyLimits, limits=serving.limits)
    app.add_middleware(Access, keys=keys, serving=serving)
    add_pages(app)
    complete_openapi(app)
    answer_with_problems(app)
    return Server(app, serving, sessions.drain)
