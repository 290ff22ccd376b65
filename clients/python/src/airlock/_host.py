"""What needs no sandbox that stays up. Each call has a server of its own."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._options import Command, Policy, Text, command_params, decode_text, policy_params
from ._process import MAX_OUTPUT, collect
from ._results import Change, Changes, Cleaned, Diagnosis, DraftInfo, Result, SandboxInfo, load
from ._server import Server

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Draft:
    """The writes of the sandboxes that had `draft=name`. Close those before `apply` or `discard`."""

    def __init__(self, name: str, *, workspace: Text = ".") -> None:
        self._params = {"name": name, "workspace": os.path.abspath(os.fsdecode(workspace))}

    async def changes(self, *paths: Text) -> list[Change]:
        return [load(Change, change) for change in await _request("draft.changes", paths=paths, **self._params)]

    async def diff(self, *paths: Text) -> bytes:
        """Returns a patch."""
        async with Server() as server:
            _, patch, _ = await server.call("draft.diff", paths=paths, **self._params).collect()
        return patch

    async def apply(self, *paths: Text, force: bool = False) -> Changes:
        """Writes these paths, or all, to the workspace. `force` overwrites what the host has changed too."""
        return load(Changes, await _request("draft.apply", paths=paths, force=force, **self._params))

    async def discard(self) -> None:
        await _request("draft.discard", **self._params)


async def drafts(*, workspace: Text | None = None, all: bool = False) -> list[DraftInfo]:
    """Lists the drafts of one workspace, or of all."""
    return [load(DraftInfo, draft) for draft in await _request("draft.list", workspace=workspace, all=all)]


async def undo(*, workspace: Text | None = None, force: bool = False) -> Changes:
    """Takes back the last apply."""
    return load(Changes, await _request("draft.undo", workspace=workspace, force=force))


async def run(
    command: Command, *, input: bytes | str | None = None, max_output: int = MAX_OUTPUT, **policy: Unpack[Policy]
) -> Result:
    """Runs one command in a sandbox of its own."""
    async with Server() as server:
        call = server.call("run", policy=policy_params(policy), stdin=input is not None, **command_params(command, {}))
        return await collect(call, input, max_output)


async def dry_run(command: Command, **policy: Unpack[Policy]) -> str:
    """Describes the sandbox that `run` would make."""
    return decode_text((await _request("dry_run", policy=policy_params(policy), **command_params(command, {})))["plan"])


async def pin(**policy: Unpack[Policy]) -> Policy:
    """Returns the policy with pins: it is refused once a granted path names another object."""
    return {**policy, "pins": (await _request("pin", policy=policy_params(policy)))["pins"]}


async def doctor(**policy: Unpack[Policy]) -> Diagnosis:
    """Tries a sandbox on this host."""
    return load(Diagnosis, await _request("doctor", policy=policy_params(policy)))


async def sandboxes() -> list[SandboxInfo]:
    """Lists the named sandboxes."""
    return [load(SandboxInfo, sandbox) for sandbox in await _request("list")]


async def clean(*, drafts: bool = False) -> Cleaned:
    """Removes the private caches that are idle, and with `drafts` the idle drafts and the undo history."""
    return load(Cleaned, await _request("clean", drafts=drafts))


async def _request(method: str, /, **params: object) -> Any:
    async with Server() as server:
        return await server.call(method, **params).complete()
