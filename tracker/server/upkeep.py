"""Keeps a node in step with the store, whichever process changes it."""

import asyncio
import logging
from contextlib import suppress

from tracker.errors import TrackerError
from tracker.messages import Speaker, SpeakerChange
from tracker.server import metrics
from tracker.server.access import Keys
from tracker.server.streams.events import Broadcast
from tracker.service.registry import SAVE_S, Registry
from tracker.settings import POLL_S

log = logging.getLogger(__name__)


def _changes(before: dict[str, Speaker], after: dict[str, Speaker]) -> list[SpeakerChange]:
    gone = [SpeakerChange(change="removed", speaker=before[key]) for key in before.keys() - after]
    return gone + [
        SpeakerChange(change="changed" if key in before else "added", speaker=speaker)
        for key, speaker in after.items()
        if before.get(key) is not speaker and before.get(key) != speaker
    ]


async def keep_up(registry: Registry, keys: Keys, broadcast: Broadcast) -> None:
    """Also tells watchers of changes."""
    known, revision, down = registry.speakers, -1, False

    def catch_up() -> None:
        nonlocal revision
        registry.refresh()
        if (latest := registry.revision) != revision:
            keys.reload()
            revision = latest

    while True:
        await asyncio.sleep(POLL_S)
        try:
            await asyncio.to_thread(catch_up)
            if down:
                log.info("The store is back.")
            down = False
        except TrackerError as error:
            if not down:
                log.error("%s Streams go on with the speakers that are known.", error.detail)
            down = True
        metrics.STORE_UP.set(not down)
        metrics.SPEAKERS.set(len(registry.speakers))
        if (latest := registry.speakers) is not known:
            for change in _changes(known, latest):
                broadcast.publish(change.model_dump_json())
            known = latest


async def prepare_voiceprints(registry: Registry) -> None:
    """Makes those that this engine lacks, in spells short enough not to hold up a shutdown."""
    while True:
        await asyncio.sleep(POLL_S)
        with suppress(TrackerError):  # `keep_up` tells of a store that is down
            while registry.unprepared:
                await asyncio.to_thread(registry.prepare, seconds=SAVE_S)
