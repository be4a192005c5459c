"""Folds events into how each turn went: counts, status, timing and usage, and none of its words."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from codesplash.base.text import plural
from codesplash.protocol import events
from codesplash.protocol.events import Outcome, Record, Usage


class TurnOutcome(Struct, frozen=True, rename="camel"):
    sequence: int  # of its prompt
    last_sequence: int
    started_at: str
    status: Outcome | Literal["uncertain", "running"] = "uncertain"  # uncertain: no end was recorded
    duration_ms: int = 0
    requests: int = 0
    tool_calls: int = 0
    failed_calls: int = 0
    declined_calls: int = 0
    files_changed: int = 0
    errors: int = 0
    usage: Usage = Usage()


class Tally:
    def __init__(self, spent: Usage | None = None) -> None:
        self.open: TurnOutcome | None = None
        self.total = spent or Usage()
        self._files: set[str] = set()

    def follow(self, record: Record) -> TurnOutcome | None:
        """Gives a turn once it is over."""
        event, turn = record.event, self.open and replace(self.open, last_sequence=record.sequence)
        match event:
            case events.UserMessage(steering=False):
                cut_off, self._files = self.open, set()
                self.open = TurnOutcome(record.sequence, record.sequence, record.timestamp)
                return cut_off
            case events.UsageUpdated(usage):
                turn, self.total = turn and replace(turn, usage=turn.usage + (usage - self.total)), usage
            case events.ItemUpdated(status=status, changed=changed) if turn and status != "running":
                self._files.update(changed)
                failed, declined = (
                    turn.failed_calls + (status == "failed"),
                    turn.declined_calls + (status == "declined"),
                )
                turn = replace(turn, tool_calls=turn.tool_calls + 1, failed_calls=failed, declined_calls=declined)
            case events.DiffUpdated(files=files) if turn:
                self._files.update(file.path for file in files)
            case events.Failed() if turn:
                turn = replace(turn, errors=turn.errors + 1)
            case events.TurnCompleted(status, requests, duration_ms) if turn:
                self.open = None
                return replace(turn, status=status, requests=requests, duration_ms=duration_ms)
        self.open = turn and replace(turn, files_changed=len(self._files))
        return None


def summary(turns: Sequence[TurnOutcome]) -> str:
    """One line, for one turn or many."""

    def total(name: str) -> int:
        return sum(getattr(turn, name) for turn in turns)

    statuses = [turn.status for turn in turns]
    ends = ", ".join(f"{statuses.count(each):,} {each}" for each in dict.fromkeys(statuses))
    parts = [f"Turn {statuses[0]}" if len(turns) == 1 else f"{plural(len(turns), 'turn')}: {ends}"]
    minutes, seconds = divmod(round(total("duration_ms") / 1000), 60)
    parts += [f"{minutes}m {seconds}s" if minutes else f"{seconds}s"] * bool(minutes or seconds)
    mishaps = ", ".join(f"{count:,} {how}" for how in ("failed", "declined") if (count := total(f"{how}_calls")))
    parts += [plural(calls := total("tool_calls"), "tool call") + f" ({mishaps})" * bool(mishaps)] * bool(calls)
    least = "at least " * any(turn.files_changed >= events.MAX_CHANGED for turn in turns)
    parts += [f"{least}{plural(files := total('files_changed'), 'file')} edited"] * bool(files)
    return " · ".join(parts)
