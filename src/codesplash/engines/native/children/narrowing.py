"""What a definition comes to under a given parent. It can take away, and never add."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.base.spelling import meant
from codesplash.config.agents import DefinitionTable
from codesplash.config.model import Config
from codesplash.engines.native.children.definitions import Definition
from codesplash.engines.native.providers.catalog import Model, session_model
from codesplash.permissions.access import COMMAND_TOOLS
from codesplash.permissions.rules import WRITERS
from codesplash.tools.forwarding import OF_SERVERS

# They speak for the session, or would widen it.
WITHHELD = (
    *("ask_user", "enter_plan_mode", "exit_plan_mode", "request_permissions"),
    *("session_notes", "history_read", "memory_write"),
)
DELEGATING = ("agent", "list_agents")


class Narrowed(Struct, frozen=True):
    tools: tuple[str, ...]
    servers: tuple[str, ...]
    model: Model | None  # if it names one
    max_turns: int
    notes: tuple[str, ...]  # what it asked for, and does not get


def narrow(definition: Definition, tools: Sequence[str], servers: Collection[str], config: Config) -> Narrowed:
    """`tools` and `servers` are the parent's."""
    table, notes = definition.table, list[str]()
    chosen, absent = _servers(table, servers)
    closed = {*WITHHELD, *table.disallowed_tools, *OF_SERVERS * (not chosen)}
    closed |= set(COMMAND_TOOLS) if "bash" in closed else set()
    closed |= {*WRITERS, *DELEGATING} if table.read_only else set()
    wanted = {*(tools if table.tools is None else table.tools), *OF_SERVERS}
    kept = tuple(name for name in tools if name in wanted and name not in closed)
    if lost := [name for name in table.tools or () if name not in kept]:
        notes.append(f"It does not get {', '.join(lost)}: a child has only some of its parent's tools, by exact name.")
    if absent:
        notes.append(f"It does not get the MCP servers {', '.join(absent)}: its parent has none of that name.")
    if (table.max_turns or 0) > (limit := config.agents.max_turns):
        notes.append(f"It gets {limit:,} requests, the limit of agents.maxTurns.")
    if definition.ignored:
        notes.append(f"These fields are ignored, and grant nothing: {', '.join(definition.ignored)}.")
    model = None
    try:
        model = session_model(table.model, config) if table.model else None
    except UserError as problem:
        notes.append(f"It gets its parent's model, and not {table.model}. {str(problem).splitlines()[0]}")
    return Narrowed(kept, chosen, model, min(table.max_turns or limit, limit), tuple(notes))


def model_for(definition: Definition, narrowed: Narrowed, parents: Model) -> Model:
    model = narrowed.model or parents
    return replace(model, effort=definition.table.effort) if definition.table.effort else model


def _servers(table: DefinitionTable, parents: Collection[str]) -> tuple[tuple[str, ...], list[str]]:
    """Those that it gets, and those that it names in vain."""
    if isinstance(choice := table.mcp, str):
        return tuple(parents) * (choice == "all"), []
    wanted = parents if choice.only is None else choice.only
    barred = {meant(name, parents) or name for name in choice.but or ()}  # a slip must not let one in
    chosen = tuple(name for name in parents if name in wanted and name not in barred)
    return chosen, [name for name in (*wanted, *(choice.but or ())) if name not in parents]
