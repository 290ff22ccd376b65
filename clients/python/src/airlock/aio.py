"""The client for asyncio. Cancelling a task gives up its call.

async with airlock.aio.Sandbox() as sandbox:
    print((await sandbox.run(["ls"])).exit_code)
"""

from ._host import Draft, clean, doctor, drafts, dry_run, pin, run, sandboxes, undo
from ._process import Output, Process
from ._sandbox import Sandbox

__all__ = [
    "Draft",
    "Output",
    "Process",
    "Sandbox",
    "clean",
    "doctor",
    "drafts",
    "dry_run",
    "pin",
    "run",
    "sandboxes",
    "undo",
]
