"""What callers pass, and how it is written as JSON."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

Text: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Texts: TypeAlias = Text | Sequence[Text]
Command: TypeAlias = str | Sequence[Text]
"""A line for /bin/sh, or a program and its arguments."""
Duration: TypeAlias = float | timedelta | str
"""Seconds, or a string such as "1h30m"."""
Env: TypeAlias = Mapping[str, Text] | Sequence[Text]
"""Variables to set; or a list, in which NAME=VALUE sets one and NAME passes one on."""
Registry: TypeAlias = Literal["npm", "go", "pip", "cargo", "maven"]


class Grants(TypedDict, total=False):
    """The part of a policy that a running sandbox can be given."""

    write: Texts
    read: Texts
    allow_host: str | Sequence[str]
    deny_host: str | Sequence[str]
    allow_registry: Registry | Sequence[Registry]
    publish: int | str | Sequence[int | str]
    host_port: int | Sequence[int]


class Policy(Grants, total=False):
    """What a sandbox may do. Each key is the flag of `airlock run` by that name."""

    profile: Literal["workspace", "read-only", "strict"]
    workspace: Text
    chdir: Text
    hide: Texts
    hide_except: Texts
    mount: Texts
    tmp: Text
    git: Literal["read", "commit"]
    home: Literal["read-only", "caches", "private"]
    draft: str
    undoable: bool
    env: Env
    clear_env: bool
    net: Literal["none", "public", "host"]
    secret: str | Sequence[str]
    unix_sockets: Literal["private", "brokered", "none", "any"]
    allow_socket: Texts
    device: Texts
    gpu: bool
    memory: int | str
    cpus: float
    pids: int
    tmp_size: int | str
    timeout: Duration
    idle_timeout: Duration
    no_proc: bool
    explain: bool
    bwrap: Text
    pins: Sequence[Mapping[str, Any]]


class CommandOptions(TypedDict, total=False):
    """Settings for one command. `stderr="stdout"` joins the two streams in order."""

    chdir: Text
    env: Env
    timeout: Duration | None
    stdout: Literal["stream", "discard"]
    stderr: Literal["stream", "discard", "stdout"]
    skip_changes: bool


def policy_params(policy: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in _with_env_list(policy).items() if value is not None}


def command_params(command: Command, options: Mapping[str, Any]) -> dict[str, Any]:
    argv = ["/bin/sh", "-c", "--", command] if isinstance(command, str) else command
    return {**_with_env_list(options), "argv": argv}


def _with_env_list(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    env = settings.get("env")
    if not isinstance(env, Mapping):
        return settings
    return {**settings, "env": [f"{name}={os.fsdecode(value)}" for name, value in env.items()]}


def encode(value: object) -> object:
    """Returns what `json` can write."""
    if isinstance(value, str | bytes | os.PathLike):
        raw = os.fsencode(value)
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(raw).decode()}
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [encode(item) for item in value]
    return value.total_seconds() if isinstance(value, timedelta) else value


def decode_text(text: str | dict[str, str]) -> str:
    return text if isinstance(text, str) else os.fsdecode(base64.b64decode(text["base64"]))
