"""Slow work that must not hold up the event loop, or an exit."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Background(threading.Thread, Generic[T]):
    """Starts at once. Unlike `asyncio.to_thread`, it is not waited for when the program ends."""

    def __init__(self, work: Callable[[], T]):
        super().__init__(daemon=True)
        self._work = work
        self._future: Future[T] = Future()
        # A running future cannot be cancelled, so one waiter's leaving does not spoil it for the next.
        self._future.set_running_or_notify_cancel()
        self.start()

    def run(self) -> None:
        try:
            self._future.set_result(self._work())
        except Exception as error:
            self._future.set_exception(error)

    async def result(self) -> T:
        return await asyncio.wrap_future(self._future)
