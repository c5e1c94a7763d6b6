"""Follows a recording: as one stream, or as one for each talker who has channels to themselves."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import count, tee, zip_longest
from typing import Any, TypeVar

from tracker.audio.container import can_seek
from tracker.audio.decode import Audio, channel_blocks, opened
from tracker.audio.mixing import Mixer
from tracker.frontend.channel_dominance import ChannelDominance, Group, without_crosstalk
from tracker.frontend.vad import VoiceActivityDetector
from tracker.messages import Decision, End, Message, Ready, Turn
from tracker.service.clips import several_voices
from tracker.threads import SharedIterator
from tracker.units import Floats

Event = TypeVar("Event", bound=Message)


def follow_recording(
    audio: Audio,
    channel: int | None,
    follow: Callable[[Iterable[Floats]], Iterator[Event]],
    vad: VoiceActivityDetector,
    limit_s: float = math.inf,
) -> Iterator[Event]:
    """`follow` turns blocks of mono samples into a stream's events."""
    source: Any
    with nullcontext(audio) if isinstance(audio, tuple) else opened(audio) as source:
        blocks = channel_blocks(source, limit_s)
        if channel is None and not isinstance(source, tuple) and not can_seek(source):
            blocks = _refusing_separate_talkers(blocks, vad)
        elif channel is None and (groups := _separate_talkers(source, limit_s, vad)):
            lock = threading.Lock()  # a client reads each copy on a thread of its own
            readers = (SharedIterator(copy, lock) for copy in tee(blocks, len(groups)))
            sources = map(without_crosstalk, readers, groups, groups.values())
            yield from _merged([follow(source) for source in sources])
            return
        yield from follow(map(Mixer(channel), blocks))


def _separate_talkers(
    source: Audio, limit_s: float, vad: VoiceActivityDetector
) -> dict[Group, float]:
    """Reads through a recording, unless it is mono, and goes back to its start."""
    file: Any = source
    start = None if isinstance(source, tuple) else file.tell()
    dominance, channels = ChannelDominance(vad), 0
    for block in channel_blocks(source, limit_s):
        if (channels := dominance.add(block).shape[1]) == 1:
            break
    if start is not None:
        file.seek(start)
    dominance.finish()
    groups = dominance.isolated_talkers()
    if groups and (others := tuple(sorted(set(range(channels)).difference(*groups)))):
        groups[others] = min(groups.values())
    return groups


def _refusing_separate_talkers(
    blocks: Iterable[Floats], vad: VoiceActivityDetector
) -> Iterator[Floats]:
    """For a pipe, which cannot be read again once they are found."""
    dominance = ChannelDominance(vad)
    for block in map(dominance.add, blocks):
        if dominance.isolated_talkers():
            raise several_voices("Give a file in place of the pipe, or pick")
        yield block


def _by_hop(events: Iterable[Event]) -> Iterator[list[Event]]:
    """Each list but the last ends with a decision."""
    hop = []
    for event in events:
        hop.append(event)
        if isinstance(event, Decision):
            yield hop
            hop = []
    yield hop


def _merged(streams: Sequence[Iterator[Event]]) -> Iterator[Event]:
    """Every stream's turns, and for each hop the decision on the loudest talker."""
    labels: dict[tuple[int, str], str] = {}
    turn_ids = count(1)

    def relabelled(number: int, event: Event) -> Event:
        """Each stream counts its turns and its strangers from 1."""
        changes: dict[str, object] = {"id": next(turn_ids)} if isinstance(event, Turn) else {}
        if isinstance(event, Decision | Turn) and event.stranger:
            fresh = f"Unknown {len(labels) + 1}"
            changes["stranger"] = labels.setdefault((number, event.stranger), fresh)
        return event.model_copy(update=changes)

    for hops in zip_longest(*map(_by_hop, streams), fillvalue=[]):
        decisions = []
        for number, hop in enumerate(hops):
            for event in hop:
                if isinstance(event, Decision):
                    decisions.append(((event.speech, event.level or 0, number), event))
                elif not isinstance(event, Ready | End) or (
                    number == (0 if isinstance(event, Ready) else len(hops) - 1)
                ):
                    yield relabelled(number, event)
        if decisions:
            (*_, number), loudest = max(decisions)
            yield relabelled(number, loudest)
