from __future__ import annotations

from typing import Any

from ._results import Changes, Report, load


class AirlockError(Exception):
    """Airlock refused or failed. Match on `code`; `hint` is the remedy, for a person."""

    def __init__(
        self, code: str, message: str, hint: str, report: Report | None = None, changes: Changes | None = None
    ) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint
        self.report = report
        """Of the command that failed. Do not simply repeat one that has `started`."""
        self.changes = changes
        """With the code `conflict`, the paths that stand in the way."""

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]\nhint: {self.hint}"


def from_answer(error: dict[str, Any], ended_by: dict[str, str] | None) -> AirlockError:
    data, message = error["data"], error["message"]
    if ended_by and data["code"] == "sandbox-dead":
        data, message = {**data, "hint": ended_by["hint"]}, f"the sandbox has ended: {ended_by['message']}"
    report = load(Report, data["report"]) if data.get("report") else None
    changes = load(Changes, data["changes"]) if data.get("changes") else None
    return AirlockError(data["code"], message, data["hint"], report, changes)
