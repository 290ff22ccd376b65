from __future__ import annotations

import signal
from collections.abc import AsyncIterator

from ._call import Call
from ._results import Report, Result, load

MAX_OUTPUT = 64 << 20


class Output:
    """One stream of a process. Iterating gives its lines. A `timeout` raises TimeoutError, and loses nothing."""

    def __init__(self, call: Call, name: str) -> None:
        self._call = call
        self._name = name

    async def read(self, size: int = 1 << 20, *, timeout: float | None = None) -> bytes:
        """Returns up to `size` bytes as soon as there are any, or b"" at the end."""
        if size < 1:
            raise ValueError("size must be positive; communicate() reads to the end")
        return await self._call.read(self._name, size, timeout)

    async def readline(self, *, timeout: float | None = None) -> bytes:
        """Returns the next line, or b"" at the end. A line of over 512 KiB comes in pieces."""
        return await self._call.readline(self._name, timeout)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while line := await self.readline():
            yield line


class Process:
    """A running command. It pauses while 1 MiB of a stream is unread. As a context manager, it is stopped on exit."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.stdout = Output(call, "stdout")
        self.stderr = Output(call, "stderr")

    async def __aenter__(self) -> Process:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._call.__aexit__(None)

    @property
    def running(self) -> bool:
        return not self._call.answered

    async def write(self, data: bytes | str) -> None:
        """Sends input. Raises BrokenPipeError if the command has ended."""
        if not await self._call.write(data):
            await self._call.result()
            raise BrokenPipeError("the command has ended")

    def close_stdin(self) -> None:
        """Ends the input. At a terminal, types Ctrl-D."""
        self._call.end_input()

    def send_signal(self, number: int) -> None:
        self._call.tell("signal", signal=signal.Signals(number).value)

    def resize(self, rows: int, cols: int) -> None:
        """Changes the size of the terminal."""
        self._call.tell("resize", rows=rows, cols=cols)

    async def wait(self, timeout: float | None = None) -> Report:
        """Waits for the end, and reads nothing. After TimeoutError or an interrupt, the command runs on."""
        return load(Report, await self._call.result(timeout))

    async def communicate(self, input: bytes | str = b"", *, max_output: int = MAX_OUTPUT) -> Result:
        """Sends the rest of the input, and returns the rest of the output. An interrupt stops the command."""
        return await collect(self._call, input, max_output)

    async def stop(self) -> Report:
        """Sends TERM to the command and its descendants, and KILL two seconds later."""
        self._call.tell("cancel")
        return await self.wait()


async def collect(call: Call, stdin: bytes | str | None, max_output: int) -> Result:
    report, stdout, stderr = await call.collect(stdin, max_output)
    return load(Result, report, stdout=stdout, stderr=stderr, truncated=call.truncated)
