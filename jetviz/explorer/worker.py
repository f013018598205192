"""One thread that does every visitor's slow work, a step at a time.

Each job is a greenlet that gives way whenever it reports progress. So a picture never waits for
more than one step of a long evaluation, and torch keeps a single pool of threads.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache
from itertools import count
from queue import PriorityQueue
from typing import Any

from greenlet import getcurrent, greenlet

from jetviz.errors import JetvizError
from jetviz.progress import listening

PICTURE, PREFETCH, BACKGROUND = range(3)
SECONDS_BETWEEN_REPORTS = 0.2

Deliver = Callable[[Callable[[], None]], object]
"""Runs a function on the thread that owns the visitor's page."""


class _Job:
    def __init__(self, run: Callable[[], None], priority: int) -> None:
        self.run, self.priority, self.cancelled = run, priority, False
        self.greenlet: Any = None


class _Worker:
    def __init__(self) -> None:
        self._queue: PriorityQueue[tuple[int, int, _Job]] = PriorityQueue()
        self._arrivals = count()
        threading.Thread(target=self._serve, name="jetviz-worker", daemon=True).start()

    def add(self, job: _Job) -> None:
        self._queue.put((job.priority, next(self._arrivals), job))

    def _serve(self) -> None:
        while True:
            self._take_turn(self._queue.get()[-1])

    def _take_turn(self, job: _Job) -> None:
        job.greenlet = job.greenlet or greenlet(job.run)
        if job.cancelled:
            job.greenlet.throw()
        else:
            job.greenlet.switch()
        if not job.greenlet.dead:
            self.add(job)


_worker = cache(_Worker)


class Lane:
    """One visitor's requests of one kind. A newer request replaces the older, whether it waits or runs."""

    def __init__(
        self, deliver: Deliver, failed: Callable[[str], None], progress: Callable[[float], None] | None = None
    ) -> None:
        self._deliver, self._failed, self._progress = deliver, failed, progress
        self._job: _Job | None = None

    def cancel(self) -> None:
        if self._job:
            self._job.cancelled = True
        self._job = None

    def submit(self, work: Callable[[], Any], done: Callable[[Any], None], priority: int) -> None:
        self.cancel()
        reported = time.monotonic()

        def answer(callback: Callable[[Any], None], value: Any) -> None:
            if not job.cancelled:
                self._deliver(lambda: None if job.cancelled else callback(value))

        def give_way(share: float) -> None:
            nonlocal reported
            if self._progress and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                answer(self._progress, share)
            getcurrent().parent.switch()

        def run() -> None:
            try:
                with listening(give_way):
                    answer(done, work())
            except JetvizError as error:
                answer(self._failed, str(error))
            except Exception as error:
                logging.getLogger(__name__).exception("A request failed")
                answer(self._failed, f"This view failed with {type(error).__name__}. The server's log has the details.")

        job = self._job = _Job(run, priority)
        _worker().add(job)
