"""An `airlock serve` process, and JSON-RPC over its standard streams."""

from __future__ import annotations

import collections
import contextlib
import itertools
import json
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from ._approval import Approvals
from ._call import Call
from ._errors import AirlockError, from_answer
from ._options import encode
from ._waiting import Monitor

PROTOCOL = 1
MAX_LINE = 16 << 20


class Server:
    """Threads do the reading and writing, so that neither an interrupt nor a busy event loop can tear a message."""

    def __init__(self, approvals: Approvals | None = None) -> None:
        self._process = _spawn()
        self._owner = os.getpid()
        self._approvals = approvals
        self._ids = itertools.count(1)
        self._window = 0
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._stderr: collections.deque[bytes] = collections.deque(maxlen=20)
        self._state = Monitor()
        self._calls: dict[int, Call] = {}
        self._failure: tuple[str, str, str] | None = None
        self._ended_by: dict[str, str] | None = None
        self._exited = False
        self._stderr_reader = _thread(self._read_stderr)
        _thread(self._write)
        _thread(self._read)

    async def __aenter__(self) -> Server:
        try:
            hello = await self.call("hello", version=PROTOCOL, end_with_parent=True).complete()
        except BaseException:
            await self.aclose()
            raise
        self._window = hello["window"]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Ends the server, and so all that it started."""
        if os.getpid() != self._owner:
            return
        with self._state.lock:
            self._failure = ("sandbox-dead", "the sandbox is closed", "start another")
        self._process.terminate()  # A fork of this program may hold the pipe open.
        await self._state.until(lambda: self._exited or None)

    def call(self, method: str, /, **params: object) -> Call:
        if os.getpid() != self._owner:
            raise AirlockError("sandbox-dead", "the sandbox belongs to the parent process", "start one after the fork")
        call = Call(self._send, next(self._ids), self._window)
        line = _line({"id": call.id, "method": method, "params": encode(params)})
        if len(line) > MAX_LINE:
            raise AirlockError("limit-exceeded", "the request has over 16 MiB", "pass large data as input or in a file")
        with self._state.lock:
            if self._failure:
                raise AirlockError(*self._failure)
            self._calls[call.id] = call
            self._outbox.put(line)
        return call

    def _send(self, message: dict[str, Any]) -> None:
        self._outbox.put(_line(message))

    def _write(self) -> None:
        with contextlib.suppress(BrokenPipeError), cast(IO[bytes], self._process.stdin) as pipe:
            while line := self._outbox.get():
                pipe.write(line)
                pipe.flush()

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as pipe:
            self._stderr.extend(pipe)

    def _read(self) -> None:
        try:
            with cast(IO[bytes], self._process.stdout) as pipe:
                for line in pipe:
                    if line.endswith(b"\n"):  # Or else it died while it wrote.
                        self._dispatch(json.loads(line))
        except Exception as error:
            self._stderr.append(f"it sent what is not its protocol: {error!r}\n".encode())
            self._process.kill()
        finally:
            self._end()

    def _dispatch(self, message: dict[str, Any]) -> None:
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            error = from_answer(message["error"], self._ended_by) if "error" in message else None
            with self._state.lock:
                call = self._calls.pop(message["id"], None)
            if call:
                call.finish(message.get("result"), error)
            else:
                logging.getLogger("airlock").warning("%s", error)
        elif method == "ended":
            self._ended_by = params.get("error")
        elif method == "ask" and self._approvals:
            number = message["id"]
            self._approvals.ask(number, params, lambda allow: self._send({"id": number, "result": {"allow": allow}}))
        elif method == "cancel" and self._approvals:
            self._approvals.withdraw(params["id"])
        elif method in ("output", "ack", "started") and (call := self._calls.get(params["id"])):
            call.receive(method, params)

    def _end(self) -> None:
        self._outbox.put(b"")
        status = self._process.wait()
        self._stderr_reader.join(1)
        if self._approvals:
            self._approvals.withdraw_all()
        with self._state.lock:
            self._failure = self._failure or _explain(status, b"".join(self._stderr.copy()).decode(errors="replace"))
            while self._calls:
                self._calls.popitem()[1].finish(None, AirlockError(*self._failure))
            self._exited = True
        self._state.notify()


def _spawn() -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        # In a session of its own, Ctrl-C at the terminal interrupts a call and leaves the sandbox up.
        return subprocess.Popen(["airlock", "serve"], stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except OSError as error:
        message = f"cannot run airlock from PATH: {error.strerror}"
        raise AirlockError("airlock-missing", message, "install Airlock, and put its folder on PATH") from error


def _explain(status: int, stderr: str) -> tuple[str, str, str]:
    if 'unknown command "serve"' in stderr:
        return "airlock-outdated", "the airlock on PATH is too old: it has no serve command", "upgrade Airlock"
    how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
    return "server-died", f"airlock serve {how}\n{stderr}".strip(), "what it started has ended; start another sandbox"


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False).encode() + b"\n"


def _thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="airlock", daemon=True)
    thread.start()
    return thread
