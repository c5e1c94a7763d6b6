"""Threads that do the streams' work, most urgent first, so that the event loop never does."""

import asyncio
import itertools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from tracker.server.streams import serial_lock

Result = TypeVar("Result")


class Workers:
    def __init__(self, count: int) -> None:
        self._jobs: queue.PriorityQueue[tuple[bool, int, Callable[[], Any], Future[Any]]]
        self._jobs, self._order = queue.PriorityQueue(), itertools.count()
        for _ in range(count):
            threading.Thread(target=self._work, name="stream worker", daemon=True).start()

    async def run(self, job: Callable[[], Result], urgent: bool) -> Result:
        outcome: Future[Result] = Future()
        self._jobs.put((not urgent, next(self._order), job, outcome))
        return await asyncio.wrap_future(outcome)

    def _work(self) -> None:
        while True:
            _do(*self._jobs.get()[2:])  # an idle worker must not hold on to its last job's audio


def _do(job: Callable[[], Result], outcome: Future[Result]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            with serial_lock.held():
                result = job()
            outcome.set_result(result)
        except Exception as error:
            outcome.set_exception(error)
