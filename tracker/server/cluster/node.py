"""A node among others. A call about running streams is put to all of them over the bus."""

import asyncio
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from pydantic import BaseModel

from tracker.errors import TrackerError
from tracker.messages import Naming, Notice, RunningStream, Speaker
from tracker.server.cluster.bus import Bus
from tracker.server.cluster.relay import Relay
from tracker.server.problems import as_notice
from tracker.server.streams.events import Broadcast
from tracker.server.streams.node import Node
from tracker.server.streams.sessions import Sessions

LISTING_S, NAMING_S = 1, 30


class Question(BaseModel):
    """For every node's streams or, with `naming`, to name a stranger on one."""

    id: str
    asker: str
    stream_id: str = ""
    naming: Naming | None = None


class Answer(BaseModel):
    id: str
    streams: list[RunningStream] = []
    speaker: Speaker | None = None
    refusal: Notice | None = None


class ClusterNode(Node):
    def __init__(self, sessions: Sessions, broadcast: Broadcast, url: str) -> None:
        super().__init__(sessions)
        self._id, self._bus = uuid.uuid4().hex, Bus(url)
        self._relay = Relay(self._id, self._bus, broadcast)
        self._questions: asyncio.Queue[Question] = asyncio.Queue()
        self._waiting: dict[str, asyncio.Queue[Answer]] = {}
        self._bus.listen("questions", self._take_question)
        self._bus.listen(self._id, self._take_answer)
        sessions.listeners.append(self._relay.on_event)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._bus.run(self._relay.after_gap))
            group.create_task(self._relay.run())
            while True:
                group.create_task(self._answer(await self._questions.get()))

    async def streams(self) -> list[RunningStream]:
        """Without those of any node that cannot be reached."""
        found = await super().streams()
        with suppress(TrackerError):
            async for answer in self._ask(LISTING_S):
                found += answer.streams
        return found

    async def name_stranger(self, stream_id: str, naming: Naming) -> Speaker:
        if stream_id not in self._sessions.running:
            async with aclosing(self._ask(NAMING_S, stream_id, naming)) as answers:
                async for answer in answers:
                    if answer.refusal:
                        raise TrackerError(answer.refusal.code, answer.refusal.detail)
                    if answer.speaker:
                        return answer.speaker
        return await super().name_stranger(stream_id, naming)

    async def _ask(
        self, patience_s: float, stream_id: str = "", naming: Naming | None = None
    ) -> AsyncGenerator[Answer, None]:
        question = Question(id=uuid.uuid4().hex, asker=self._id, stream_id=stream_id, naming=naming)
        answers = self._waiting[question.id] = asyncio.Queue()
        deadline = asyncio.get_running_loop().time() + patience_s
        try:
            if (nodes := await self._bus.publish("questions", question.model_dump_json())) is None:
                raise TimeoutError
            for _ in range(nodes):
                async with asyncio.timeout_at(deadline):
                    answer = await answers.get()
                yield answer
        except TimeoutError:
            raise TrackerError("bus_failed", "The other nodes cannot be reached.") from None
        finally:
            del self._waiting[question.id]

    def _take_question(self, text: str) -> None:
        self._questions.put_nowait(Question.model_validate_json(text))

    def _take_answer(self, text: str) -> None:
        if answers := self._waiting.get((answer := Answer.model_validate_json(text)).id):
            answers.put_nowait(answer)

    async def _answer(self, question: Question) -> None:
        answer = Answer(id=question.id)
        try:
            if question.naming and question.stream_id in self._sessions.running:
                answer.speaker = await super().name_stranger(question.stream_id, question.naming)
            elif not question.naming and question.asker != self._id:
                answer.streams = await super().streams()
        except Exception as error:
            answer.refusal = as_notice(error)
        await self._bus.publish(question.asker, answer.model_dump_json())
