"""`[hooks.handlers.NAME]` and `[hooks.continuation]`."""

from typing import Annotated, Literal

from msgspec import field

from codesplash.base.spelling import meant
from codesplash.config.entries import EntryTable, check_names, without_orphans
from codesplash.config.table import Check, Prepare, Table, about
from codesplash.protocol.lifecycle import BOUNDARIES, Shared
from codesplash.protocol.tool_names import check_tool_name


def _known(events: tuple[str, ...]) -> tuple[str, ...]:
    if unknown := [event for event in events if event not in BOUNDARIES]:
        raise ValueError(f"there is no event {unknown[0]!r}. The events are: {', '.join(BOUNDARIES)}")
    return events


def _simple(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if pattern.count("*") > 1 or not pattern or set(pattern) & set("|^$()[]?+\\") or ".*" in pattern:
            raise ValueError(f"{pattern!r} should be an exact name, or have one `*`; it is no regular expression")
    return patterns


def _tools(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(check_tool_name, _simple(patterns)))


def _sources(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in _simple(patterns):
        if "*" not in pattern and (kind := meant(pattern.partition(":")[0], ("builtin", "mcp"))):
            raise ValueError(f"there is no source {pattern}; did you mean {kind}")
    return patterns


class HandlerTable(EntryTable, frozen=True, kw_only=True):
    kind: Annotated[Literal["command", "http"] | None, about("By default, as `command` or `url` says.")] = None
    events: Annotated[tuple[str, ...], Check(_known), about("The boundaries at which it runs.", min_length=1)]
    match_tools: Annotated[tuple[str, ...], Check(_tools), about("Only for these tools. Each may have one `*`.")] = ()
    match_sources: Annotated[tuple[str, ...], Check(_sources), about("Only for these sources, such as `mcp:*`.")] = ()
    share: Annotated[tuple[Shared, ...], about("The fields that it is sent.")] = ()
    timeout_ms: Annotated[int, about("How long it may take.", gt=0, le=600_000)] = 10_000
    once: Annotated[Literal["never", "turn", "session"], about("Run once for each event in that.")] = "never"
    background: Annotated[bool, about("Only observe, while the session goes on.")] = field(default=False, name="async")
    write_workspace: Annotated[bool, about("Let it write the workspace, as the mode allows.")] = False
    allow_text_rewrite: Annotated[bool, about("Let it replace a prompt, at `input.admit`.")] = False
    allow_input_rewrite: Annotated[bool, about("Let it replace a call's input, at `tool.before`.")] = False
    allow_result_rewrite: Annotated[bool, about("Let it replace what the model is told of a call.")] = False
    allow_default_approval: Annotated[bool, about("Let it accept an ordinary approval.")] = False
    allow_continuation: Annotated[bool, about("Let it keep a turn going, at `turn.stop`.")] = False

    @property
    def rewrites(self) -> bool:
        return self.allow_text_rewrite or self.allow_input_rewrite or self.allow_result_rewrite

    def check(self) -> None:
        super().check()
        if self.kind and (self.kind == "command") != bool(self.command):
            raise ValueError(f"a handler of kind {self.kind} needs `{'url' if self.command else 'command'}`")
        if self.background and (self.rewrites or self.allow_default_approval or self.allow_continuation):
            raise ValueError("an async handler only observes, so it cannot rewrite, approve or continue")


class ContinuationTable(Table, frozen=True):
    max_count: Annotated[int, about("How often hooks may keep one turn going.", ge=0, le=8)] = 8
    max_duration_ms: Annotated[int, about("For how long, from the first time.", gt=0, le=120_000)] = 120_000
    max_tokens: Annotated[int, about("For how many tokens, less those read from the cache.", gt=0)] = 32_768


class HooksTable(Table, frozen=True):
    handlers: Annotated[
        dict[str, HandlerTable], Prepare(without_orphans), Check(check_names), about("Hooks, by name.")
    ] = {}
    continuation: ContinuationTable = ContinuationTable()
