"""`[agents]`: the bounds on tasks, and child agents that are defined in the settings."""

from typing import Annotated, Literal

from msgspec import field

from codesplash.config.table import Check, Table, about
from codesplash.protocol.messages import Effort
from codesplash.protocol.tool_names import check_tool_name


def _exact(name: str) -> str:
    if "*" in name or "/" in name:
        raise ValueError(f"{name!r} is not the exact name of a tool; `mcp` chooses among MCP servers")
    return check_tool_name(name)


class ServersTable(Table, frozen=True):
    only: Annotated[tuple[str, ...] | None, about("The MCP servers that it may use.")] = None
    but: Annotated[tuple[str, ...] | None, about("It may use all but these.")] = field(default=None, name="except")

    def check(self) -> None:
        if self.only is None and self.but is None:
            raise ValueError("needs `only` or `except`")


class DefinitionTable(Table, frozen=True):
    description: Annotated[str, about("Tells the model when to use it.")] = ""
    prompt: Annotated[str, about("Its instructions.")] = ""
    tools: Annotated[tuple[str, ...] | None, about("Exact names. By default, its parent's.")] = None
    disallowed_tools: Annotated[tuple[Annotated[str, Check(_exact)], ...], about("Tools that it does not get.")] = ()
    read_only: Annotated[bool, about("It can change no file.")] = False
    model: Annotated[str | None, about("By default, its parent's.")] = None
    effort: Annotated[Effort | None, about("How hard its model thinks.")] = None
    max_turns: Annotated[int, about("Model requests, within agents.maxTurns.", ge=1)] | None = None
    mcp: Annotated[Literal["all", "none"] | ServersTable, about("The MCP servers that it may use.")] = "none"


class AgentsTable(Table, frozen=True):
    max_tasks: Annotated[int, about("Commands and child agents that may run at once.", ge=1, le=64)] = 16
    max_depth: Annotated[int, about("Generations of child agents. 0 allows none.", ge=0, le=4)] = 2
    max_turns: Annotated[int, about("Model requests after which a child fails.", ge=1, le=10_000)] = 200
    definitions: Annotated[dict[str, DefinitionTable], about("Child agents, by name.")] = {}
