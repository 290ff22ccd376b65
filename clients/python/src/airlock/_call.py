"""One request, with its streams and their flow control."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable
from typing import Any

from ._errors import AirlockError
from ._waiting import Monitor


class Stream:
    """Output that has arrived and is not read yet."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.used = 0  # Read, and not yet acknowledged.


class Call(Monitor):
    """Leaving `async with` gives up a call that is unanswered, and waits until its work has stopped."""

    def __init__(self, send: Callable[[dict[str, Any]], None], number: int, window: int) -> None:
        super().__init__()
        self.id = number
        self.truncated = False
        self.answered = False
        self._send = send
        self._window = window
        self._started = False
        self._result: Any = None
        self._error: AirlockError | None = None
        self._streams = {"stdout": Stream(), "stderr": Stream()}
        self._limit: float | None = None
        self._input_room = window
        self._input_ended = False

    async def __aenter__(self) -> Call:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.tell("cancel")
        if kind is not GeneratorExit:
            await self.until(lambda: self.answered or None)

    def tell(self, method: str, **params: object) -> None:
        """Sends a notification about this call."""
        if not self.answered:
            self._send({"method": method, "params": {"id": self.id, **params}})

    def receive(self, method: str, params: dict[str, Any]) -> None:
        """Takes a notification about this call."""
        with self.lock:
            if method == "started":
                self._started = True
            elif method == "ack":
                self._input_room += params["bytes"]
            elif method == "output":
                data = base64.b64decode(params["data"])
                self._streams[params["stream"]].buffer += data
                if self._limit is not None:
                    self._keep(params["stream"], len(data), self._limit)
                    return
        self.notify()

    def finish(self, result: Any, error: AirlockError | None) -> None:
        with self.lock:
            self._result, self._error, self.answered = result, error, True
        self.notify()

    async def started(self) -> None:
        await self.until(lambda: self._started or self.answered or None)
        if not self._started:
            await self.result()

    async def result(self, timeout: float | None = None) -> Any:
        await self.until(lambda: self.answered or None, timeout)
        if self._error:
            raise self._error
        return self._result

    async def write(self, data: bytes | str) -> bool:
        """Sends input as fast as it is used. Returns False if the answer came first."""
        rest = memoryview(data.encode(errors="surrogateescape") if isinstance(data, str) else data)

        def attempt() -> bool | None:
            nonlocal rest
            if rest and self._input_ended:
                raise ValueError("stdin is closed")
            while rest and self._input_room and not self.answered:
                piece = rest[: min(self._input_room, self._window // 4)]
                self.tell("input", data=base64.b64encode(piece).decode())
                self._input_room -= len(piece)
                rest = rest[len(piece) :]
            return None if rest and not self.answered else not rest

        return await self.until(attempt)

    def end_input(self) -> None:
        with self.lock:
            if not self._input_ended:
                self.tell("input", end=True)
            self._input_ended = True

    async def read(self, name: str, size: int, timeout: float | None) -> bytes:
        """Returns up to `size` bytes of a stream as soon as it has any."""
        buffer = self._streams[name].buffer
        return await self.until(lambda: self._take(name, size) if buffer or self.answered else None, timeout)

    async def readline(self, name: str, timeout: float | None) -> bytes:
        buffer = self._streams[name].buffer

        def attempt() -> bytes | None:
            size = buffer.find(b"\n") + 1
            # To wait for the end of a longer line would be to wait for more than the server may send.
            if size or self.answered or len(buffer) >= self._window // 2:
                return self._take(name, size or len(buffer))
            return None

        return await self.until(attempt, timeout)

    async def complete(self) -> Any:
        """Returns the result of a call that has no streams."""
        async with self:
            return await self.result()

    async def collect(self, stdin: bytes | str | None = None, limit: float = math.inf) -> tuple[Any, bytes, bytes]:
        """Sends all the input, and returns the result with up to `limit` bytes of each stream."""
        async with self:
            with self.lock:
                self._limit = limit
                for name, stream in self._streams.items():
                    self._keep(name, len(stream.buffer), limit)
            if stdin is not None:
                await self.write(stdin)
                self.end_input()
            return await self.result(), bytes(self._streams["stdout"].buffer), bytes(self._streams["stderr"].buffer)

    def _keep(self, name: str, arrived: int, limit: float) -> None:
        buffer = self._streams[name].buffer
        if len(buffer) > limit:
            del buffer[int(limit) :]
            self.truncated = True
        self._acknowledge(name, arrived)

    def _take(self, name: str, size: int) -> bytes:
        buffer = self._streams[name].buffer
        if not buffer and self._error:
            raise self._error
        data = bytes(buffer[:size])
        del buffer[:size]
        if self._limit is None:
            self._acknowledge(name, len(data))
        return data

    def _acknowledge(self, name: str, size: int) -> None:
        stream = self._streams[name]
        stream.used += size
        if stream.used >= self._window // 4:
            self.tell("ack", stream=name, bytes=stream.used)
            stream.used = 0
