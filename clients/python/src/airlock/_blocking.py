"""The blocking client: each name has the signature, the docstring and the code of its twin in `aio`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from . import aio
from ._options import Command, CommandOptions, Duration, Policy, Text
from ._results import HostRequest
from ._waiting import block

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")


def _function(twin: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(twin)
    def function(*args: P.args, **kwargs: P.kwargs) -> T:
        return block(twin(*args, **kwargs))

    return function


def _method(twin: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(twin)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return block(twin(self._twin, *args, **kwargs))

    return method


class Output:
    """One stream of a process. Iterating gives its lines. A `timeout` raises TimeoutError, and loses nothing."""

    def __init__(self, twin: aio.Output) -> None:
        self._twin = twin

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readline, b"")

    read = _method(aio.Output.read)
    readline = _method(aio.Output.readline)


class Process:
    """A running command. It pauses while 1 MiB of a stream is unread. As a context manager, it is stopped on exit."""

    def __init__(self, twin: aio.Process) -> None:
        self._twin = twin
        self.stdout = Output(twin.stdout)
        self.stderr = Output(twin.stderr)

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        block(self._twin.__aexit__())

    @property
    def running(self) -> bool:
        return self._twin.running

    def close_stdin(self) -> None:
        """Ends the input. At a terminal, types Ctrl-D."""
        self._twin.close_stdin()

    def send_signal(self, number: int) -> None:
        self._twin.send_signal(number)

    def resize(self, rows: int, cols: int) -> None:
        """Changes the size of the terminal."""
        self._twin.resize(rows, cols)

    write = _method(aio.Process.write)
    wait = _method(aio.Process.wait)
    communicate = _method(aio.Process.communicate)
    stop = _method(aio.Process.stop)


class Sandbox:
    """A sandbox that stays up: its commands share /tmp, loopback and background processes.

    It starts at once, and ends with `close`, its `with` block or this program. Threads may share it.
    `approve` decides, in a new thread, on each host that the policy would refuse, within `approve_timeout` (a minute).
    With a `name`, `airlock exec` and `attach` can use it.
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        approve: Callable[[HostRequest], bool] | None = None,
        approve_timeout: Duration | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._start(aio.Sandbox(name=name, approve=approve, approve_timeout=approve_timeout, **policy))

    @classmethod
    def attach(cls, name: str) -> Sandbox:
        """Uses a named sandbox that is running. Closing leaves it running."""
        sandbox = cls.__new__(cls)
        sandbox._start(aio.Sandbox.attach(name))
        return sandbox

    def _start(self, twin: aio.Sandbox) -> None:
        self._twin = block(twin.__aenter__())
        self.warnings = twin.warnings
        """Notes for the user, from the sandbox's start, `allow` and its end. Those of a command are in its report."""

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def spawn(
        self, command: Command, *, terminal: tuple[int, int] | None = None, **options: Unpack[CommandOptions]
    ) -> Process:
        """Returns once the command runs. With `terminal`, as (rows, cols), all its output is `stdout`."""
        return Process(block(self._twin.spawn(command, terminal=terminal, **options)))

    run = _method(aio.Sandbox.run)
    allow = _method(aio.Sandbox.allow)
    read_file = _method(aio.Sandbox.read_file)
    write_file = _method(aio.Sandbox.write_file)
    list_files = _method(aio.Sandbox.list_files)
    walk = _method(aio.Sandbox.walk)
    stat = _method(aio.Sandbox.stat)
    remove = _method(aio.Sandbox.remove)
    stop = _method(aio.Sandbox.stop)
    close = _method(aio.Sandbox.close)


class Draft:
    """The writes of the sandboxes that had `draft=name`. Close those before `apply` or `discard`."""

    def __init__(self, name: str, *, workspace: Text = ".") -> None:
        self._twin = aio.Draft(name, workspace=workspace)

    changes = _method(aio.Draft.changes)
    diff = _method(aio.Draft.diff)
    apply = _method(aio.Draft.apply)
    discard = _method(aio.Draft.discard)


clean = _function(aio.clean)
doctor = _function(aio.doctor)
drafts = _function(aio.drafts)
dry_run = _function(aio.dry_run)
pin = _function(aio.pin)
run = _function(aio.run)
sandboxes = _function(aio.sandboxes)
undo = _function(aio.undo)
