"""Run commands in an Airlock sandbox.

    with airlock.Sandbox() as sandbox:
        print(sandbox.run(["ls"]).exit_code)

`airlock.aio` has the same classes and functions for asyncio.
"""

from . import aio
from ._blocking import (
    Draft,
    Output,
    Process,
    Sandbox,
    clean,
    doctor,
    drafts,
    dry_run,
    pin,
    run,
    sandboxes,
    undo,
)
from ._errors import AirlockError
from ._options import CommandOptions, Grants, Policy
from ._results import (
    Change,
    Changes,
    Cleaned,
    Denial,
    Diagnosis,
    DraftInfo,
    Entry,
    HostRequest,
    Protections,
    Reached,
    Report,
    Result,
    SandboxInfo,
    Tree,
    Withheld,
)

__all__ = [
    "AirlockError",
    "Change",
    "Changes",
    "Cleaned",
    "CommandOptions",
    "Denial",
    "Diagnosis",
    "Draft",
    "DraftInfo",
    "Entry",
    "Grants",
    "HostRequest",
    "Output",
    "Policy",
    "Process",
    "Protections",
    "Reached",
    "Report",
    "Result",
    "Sandbox",
    "SandboxInfo",
    "Tree",
    "Withheld",
    "aio",
    "clean",
    "doctor",
    "drafts",
    "dry_run",
    "pin",
    "run",
    "sandboxes",
    "undo",
]
