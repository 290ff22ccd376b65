"""Puts refused hosts to the caller's callback. Only True lets a connection through."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeAlias

from ._results import HostRequest, load
from ._waiting import blocking

Approver: TypeAlias = Callable[[HostRequest], bool | Awaitable[bool]]
Reply: TypeAlias = Callable[[bool], None]


class Approvals:
    """Runs the callback as a task of the caller's event loop, or for a blocking caller in a new thread."""

    def __init__(self, approve: Approver) -> None:
        self._approve = approve
        self._loop = None if blocking.get() else asyncio.get_running_loop()
        self._tasks: dict[int, Future[None]] = {}

    def ask(self, number: int, params: dict[str, Any], reply: Reply) -> None:
        request = load(HostRequest, params)
        if self._loop is None:
            threading.Thread(target=self._in_thread, args=(request, reply), name="airlock", daemon=True).start()
        elif self._loop.is_closed():
            reply(False)
        else:
            task = self._tasks[number] = asyncio.run_coroutine_threadsafe(self._in_task(request, reply), self._loop)
            task.add_done_callback(lambda _: self._tasks.pop(number))

    def withdraw(self, number: int) -> None:
        if task := self._tasks.get(number):
            task.cancel()

    def withdraw_all(self) -> None:
        for number in list(self._tasks):
            self.withdraw(number)

    def _in_thread(self, request: HostRequest, reply: Reply) -> None:
        with _refusing_on_error(request, reply):
            reply(self._approve(request) is True)

    async def _in_task(self, request: HostRequest, reply: Reply) -> None:
        with _refusing_on_error(request, reply):
            verdict = self._approve(request)
            reply((await verdict if inspect.isawaitable(verdict) else verdict) is True)


@contextlib.contextmanager
def _refusing_on_error(request: HostRequest, reply: Reply) -> Iterator[None]:
    try:
        yield
    except Exception:
        logging.getLogger("airlock").exception("approve failed, so %r is refused", request.target)
        reply(False)
