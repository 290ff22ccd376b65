"""The one place where the client waits.

All the logic is written once, as coroutines. Under `block`, a wait holds the thread and never
suspends, so a coroutine runs to its end in one step and needs no event loop.
"""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar, cast

T = TypeVar("T")

blocking = ContextVar("airlock_blocking", default=False)


def block(coroutine: Coroutine[Any, Any, T]) -> T:
    token = blocking.set(True)
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    finally:
        blocking.reset(token)
    raise AssertionError("a blocking call was suspended")


class Monitor:
    """A lock, and a way for threads and tasks to wait for the state that it guards."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._wakers: list[Callable[[], None]] = []

    def notify(self) -> None:
        with self.lock:
            while self._wakers:
                self._wakers.pop()()

    async def until(self, attempt: Callable[[], T | None], timeout: float | None = None) -> T:
        """Calls `attempt` under the lock, now and after each change, until it has something to return."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            sleeper = _Thread() if blocking.get() else _Task()
            with self.lock:
                if (value := attempt()) is not None:
                    return value
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    raise TimeoutError(f"still waiting after {timeout} seconds")
                self._wakers.append(sleeper.wake)
            try:
                await sleeper.sleep(left)
            finally:
                with self.lock, contextlib.suppress(ValueError):
                    self._wakers.remove(sleeper.wake)


class _Thread:
    def __init__(self) -> None:
        self._asleep = threading.Lock()  # Unlike an Event, it has no state that KeyboardInterrupt could break.
        self._asleep.acquire()

    def wake(self) -> None:
        self._asleep.release()

    async def sleep(self, timeout: float | None) -> None:
        self._asleep.acquire(timeout=-1 if timeout is None else min(timeout, threading.TIMEOUT_MAX))


class _Task:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._woken.set)

    async def sleep(self, timeout: float | None) -> None:
        timer = None if timeout is None else self._loop.call_later(timeout, self._woken.set)
        try:
            await self._woken.wait()
        finally:
            if timer:
                timer.cancel()
