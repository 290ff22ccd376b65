"""What Airlock answers. The fields are those of its JSON, which its manual describes."""

from __future__ import annotations

import base64
import functools
import os
from dataclasses import dataclass, field, is_dataclass
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Denial:
    """Something that a command tried and the policy prevented. `allow` has the flags that would lift it."""

    kind: Literal["write", "connect", "read"]
    target: str
    rule: str
    count: int
    allow: list[str] = field(default_factory=list)
    hint: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reached:
    """An address that a command connected to."""

    target: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Protections:
    """What was in force."""

    network: Literal["none", "proxy", "public", "host"]
    unix_sockets: str
    seccomp: bool
    landlock: bool
    home: Literal["layers", "mounts"]
    git: Literal["read", "gate", "mounts"]
    network_fallback: str | None = None
    home_fallback: str | None = None
    git_fallback: str | None = None


@dataclass(frozen=True, kw_only=True)
class Withheld:
    """A changed path that stays in a draft unless `apply` names it."""

    path: str
    why: str


@dataclass(frozen=True, kw_only=True)
class Changes:
    """A summary of what a draft holds, or of what was applied."""

    draft: str
    added: int
    modified: int
    removed: int
    git: int
    applied: bool
    kept: bool
    withheld: list[Withheld] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    direct: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Report:
    """How a command ended."""

    status: Literal["exited", "signaled", "timed-out", "refused"]
    started: bool
    exit_code: int
    duration_ms: int
    signal: int | None = None
    limit_hit: Literal["memory", "pids"] | None = None
    denials: list[Denial] = field(default_factory=list)
    denials_omitted: int = 0
    observed: list[str] = field(default_factory=list)
    reached: list[Reached] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    env_dropped: list[str] = field(default_factory=list)
    policy_sources: list[str] = field(default_factory=list)
    protections: Protections | None = None
    changes: Changes | None = None


@dataclass(frozen=True, kw_only=True)
class Result(Report):
    """A report with the command's output. `truncated` says that a stream was longer than `max_output`."""

    stdout: bytes
    stderr: bytes
    truncated: bool

    @property
    def text(self) -> str:
        """`stdout` as UTF-8, with U+FFFD for what is not."""
        return self.stdout.decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A file. A name that is not UTF-8 is as from `os.fsdecode`, so it can be passed back."""

    name: str
    type: Literal["file", "directory", "symlink", "fifo", "socket", "device"]
    size: int
    mode: str
    mtime: str
    target: str | None = None
    hidden: bool = False


@dataclass(frozen=True, kw_only=True)
class Tree:
    """The files below a folder. `truncated` says that a limit kept some out."""

    entries: list[Entry] = field(default_factory=list)
    truncated: bool = False


@dataclass(frozen=True, kw_only=True)
class Change:
    """What a draft does to one path."""

    path: str
    kind: Literal["added", "modified", "removed"]
    type: str
    size: int
    old_type: str | None = None
    old_mode: str | None = None
    new_mode: str | None = None
    count: int = 0
    ignored: bool = False
    runs: str | None = None
    withheld: str | None = None
    conflict: bool = False


@dataclass(frozen=True, kw_only=True)
class DraftInfo:
    """A draft, in a list."""

    name: str
    workspace: str
    created: str
    used: str
    busy: bool


@dataclass(frozen=True, kw_only=True)
class SandboxInfo:
    """A named sandbox, in a list."""

    name: str
    state: Literal["running", "dead"]
    workspace: str
    started: str
    pid: int | None = None
    policy: dict[str, Any] | None = None
    error: dict[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """Whether this host can run a sandbox, and if not, what would fix it."""

    ok: bool
    cause: str
    needs_root: bool
    drafts: bool
    landlock_abi: int
    fix_commands: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    no_drafts: str | None = None
    protections: Protections | None = None
    error: dict[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class Cleaned:
    """What `clean` removed, and how much it left because it is in use."""

    bytes: int
    layers: int
    caches: int
    drafts: int
    in_use: int


@dataclass(frozen=True, kw_only=True)
class HostRequest:
    """A connection that waits for approval. The command chose the target, so show it as untrusted text."""

    target: str
    host: str
    port: int


def load(kind: type[T], data: Any, **more: object) -> T:
    """Builds a dataclass from JSON, less the keys that a newer Airlock has added."""
    for name, inner in _fields(cast(Any, kind)).items():
        value = data.get(name)
        if exact := data.get(name + "_base64"):
            value = os.fsdecode(base64.b64decode(exact))
        elif inner and value:
            value = [load(inner, item) for item in value] if isinstance(value, list) else load(inner, value)
        if value is not None:
            more[name] = value
    return kind(**more)


@functools.cache
def _fields(kind: type) -> dict[str, type | None]:
    """Maps each field to the dataclass that it holds, if any."""
    inner = {name: get_args(hint)[0] if get_origin(hint) else hint for name, hint in get_type_hints(kind).items()}
    return {name: hint if isinstance(hint, type) and is_dataclass(hint) else None for name, hint in inner.items()}
