from __future__ import annotations

import contextlib
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from ._approval import Approvals, Approver
from ._call import Call
from ._errors import AirlockError
from ._options import Command, CommandOptions, Duration, Grants, Policy, Text, command_params, policy_params
from ._process import MAX_OUTPUT, Process, collect
from ._results import Entry, Result, Tree, load
from ._server import Server

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Sandbox:
    """A sandbox that stays up: its commands share /tmp, loopback and background processes.

    It starts with `async with` or `await`, and ends with `close` or with this program.
    `approve` decides on each host that the policy would refuse, within `approve_timeout` (a minute).
    With a `name`, `airlock exec` and `attach` can use it.
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        approve: Approver | None = None,
        approve_timeout: Duration | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self.warnings: list[str] = []
        """Notes for the user, from the sandbox's start, `allow` and its end. Those of a command are in its report."""
        self._approve = approve
        self._method = "start"
        self._params = {
            "name": name,
            "policy": policy_params(policy),
            "ask": approve is not None,
            "ask_timeout": approve_timeout,
        }
        self._server: Server | None = None
        self._id = 0

    @classmethod
    def attach(cls, name: str) -> Sandbox:
        """Uses a named sandbox that is running. Closing leaves it running."""
        sandbox = cls()
        sandbox._method, sandbox._params = "attach", {"name": name}
        return sandbox

    def __await__(self) -> Generator[Any, None, Sandbox]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Sandbox:
        if self._server is None:
            approvals = Approvals(self._approve) if self._approve else None
            async with contextlib.AsyncExitStack() as on_failure:
                server = await on_failure.enter_async_context(Server(approvals))
                answer = await server.call(self._method, **self._params).complete()
                on_failure.pop_all()
            self._server, self._id = server, answer["sandbox"]
            self._note(answer)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends this object's commands, and the sandbox unless it was attached. Closing twice is no error."""
        if self._server is None:
            return
        async with contextlib.aclosing(self._server):
            if self._method == "start":
                await self.stop()

    async def stop(self) -> None:
        """Ends the sandbox, even one that was attached."""
        try:
            self.warnings += (await self._request("stop"))["warnings"]
        except AirlockError as error:
            if error.code not in ("sandbox-dead", "server-died"):
                raise

    async def run(
        self,
        command: Command,
        *,
        input: bytes | str | None = None,
        max_output: int = MAX_OUTPUT,
        **options: Unpack[CommandOptions],
    ) -> Result:
        """Runs a program with its arguments, or a line for /bin/sh. No exit code raises; an interrupt stops it."""
        call = self._call("run", stdin=input is not None, **command_params(command, options))
        return await collect(call, input, max_output)

    async def spawn(
        self, command: Command, *, terminal: tuple[int, int] | None = None, **options: Unpack[CommandOptions]
    ) -> Process:
        """Returns once the command runs. With `terminal`, as (rows, cols), all its output is `stdout`."""
        streams = {"terminal": {"rows": terminal[0], "cols": terminal[1]}} if terminal else {"stdin": True}
        async with contextlib.AsyncExitStack() as on_failure:
            call = self._call("run", notify_started=True, **streams, **command_params(command, options))
            await on_failure.enter_async_context(call)
            await call.started()
            on_failure.pop_all()
        return Process(call)

    async def allow(self, **grants: Unpack[Grants]) -> None:
        """Adds to the policy. Paths are for the commands that start afterwards."""
        self._note(await self._request("allow", policy=policy_params(grants)))

    async def read_file(
        self, path: Text, *, offset: int = 0, length: int | None = None, anywhere: bool = False
    ) -> bytes:
        """Reads from the places that the sandbox may write, or `anywhere` that it may read."""
        _, content, _ = await self._call(
            "files.read", path=path, offset=offset, length=length, anywhere=anywhere
        ).collect()
        return content

    async def write_file(self, path: Text, content: bytes | str) -> None:
        """Replaces or creates a file atomically, and makes missing parents."""
        await self._call("files.write", path=path).collect(content)

    async def list_files(self, path: Text = ".", *, recursive: bool = False, anywhere: bool = False) -> list[Entry]:
        entries = await self._request("files.list", path=path, recursive=recursive, anywhere=anywhere)
        return [load(Entry, entry) for entry in entries]

    async def walk(
        self, path: Text = ".", *, depth: int | None = None, limit: int | None = None, anywhere: bool = False
    ) -> Tree:
        """Lists a tree, down to `depth` and up to `limit` entries (100,000)."""
        return load(Tree, await self._request("files.walk", path=path, depth=depth, limit=limit, anywhere=anywhere))

    async def stat(self, path: Text, *, anywhere: bool = False) -> Entry:
        return load(Entry, await self._request("files.stat", path=path, anywhere=anywhere))

    async def remove(self, path: Text, *, recursive: bool = False) -> None:
        """Succeeds if the path is already gone."""
        await self._request("files.remove", path=path, recursive=recursive)

    def _note(self, answer: dict[str, Any]) -> None:
        if answer.get("notice"):
            self.warnings.append(answer["notice"])

    def _call(self, method: str, /, **params: object) -> Call:
        if self._server is None:
            raise AirlockError("sandbox-dead", "the sandbox has not started", "await it, or use it in `async with`")
        return self._server.call(method, sandbox=self._id, **params)

    async def _request(self, method: str, /, **params: object) -> Any:
        return await self._call(method, **params).complete()
