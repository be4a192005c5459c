"""Finds the definitions of child agents. Any but ours is used only once its fingerprint has been reviewed."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from codesplash.base.errors import UsageError, UserError
from codesplash.base.paths import context_dir, shorten
from codesplash.base.spelling import bare
from codesplash.config import table as tables
from codesplash.config.agents import DefinitionTable
from codesplash.config.files import read_text
from codesplash.config.model import Config
from codesplash.context import markdown
from codesplash.trust.fingerprints import Review, is_reviewed, review, trust
from codesplash.trust.folders import is_trusted
from codesplash.trust.receipts import has_receipt, remove_receipt, write_receipt

FOLDER = ".codesplash/agents"
MAX_BYTES = 64 << 10
NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")
DISABLED = "disabled-agents"
# Markdown's field names, less their letter case, dashes and underscores.
FIELDS = {name.lower(): name for name in tables.fields_of(DefinitionTable)}


class Definition(Struct, frozen=True):
    id: str  # `SOURCE/NAME`
    where: str
    table: DefinitionTable
    ignored: tuple[str, ...] = ()  # fields that mean nothing here
    problem: str = ""  # why it cannot be used

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def review(self) -> Review:
        settings = tables.changed(self.table)
        return review(f"agent {self.id} in {self.where}", settings)

    @property
    def state(self) -> str:
        if self.problem or has_receipt(DISABLED, self._subject):
            return "broken" if self.problem else "disabled"
        return "enabled" if self.id.startswith("builtin/") or is_reviewed(self.review) else "needs review"

    def enable(self, fingerprint: str | None) -> None:
        if self.problem:
            raise UserError(f"{self.id} cannot be used. {self.problem}")
        if fingerprint is not None:
            trust(self.review, fingerprint)
        elif not self.id.startswith("builtin/"):
            raise UsageError(f"Read it first with `agents show {self.id}`, then give its --fingerprint.")
        remove_receipt(DISABLED, self._subject)

    def disable(self) -> None:
        write_receipt(DISABLED, self._subject)

    @property
    def _subject(self) -> str:
        return f"{self.id} {self.where}"


def from_file(source: str, path: Path) -> Definition:
    blank = Definition(f"{source}/{path.stem.lower()}", "CodeSplash" if source == "builtin" else str(path), _EMPTY)
    try:
        if not NAME.fullmatch(blank.name):
            raise markdown.Broken("its name must be up to 64 letters, digits, dots, dashes and underscores")
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise markdown.Broken(f"it is not a file of at most {MAX_BYTES >> 10} KiB")
        table, ignored = parse(read_text(path))
    except markdown.Broken as problem:
        return replace(blank, problem=f"{shorten(path)}:{problem.line}: {problem}.")
    except (UserError, OSError) as problem:
        return replace(blank, problem=str(problem))
    return replace(blank, table=table, ignored=ignored)


def from_folder(source: str, folder: Path) -> Iterator[Definition]:
    paths = sorted(folder.glob("*.[mM][dD]")) if os.path.isdir(folder) else ()
    return (from_file(source, path) for path in paths if not path.name.startswith("."))


def _project(root: Path, config: Config) -> Iterator[Definition]:
    return from_folder("project", root / FOLDER) if is_trusted(root) else iter(())


def _configured(root: Path, config: Config) -> Iterator[Definition]:
    for name, table in config.agents.definitions.items():
        problem = "Its name must be up to 64 lower-case letters, digits, dots, dashes and underscores."
        yield Definition(f"config/{name}", "[agents.definitions]", table, problem=problem * (not NAME.fullmatch(name)))


def _users(root: Path, config: Config) -> Iterator[Definition]:
    return from_folder("user", context_dir() / "agents")


def _builtin(root: Path, config: Config) -> Iterator[Definition]:
    return from_folder("builtin", Path(__file__).with_name("builtin"))


def _plugins(root: Path, config: Config) -> Iterator[Definition]:
    for plugin in (each for each in config.origin.plugins if each.agents):
        found = [from_file(f"plugin/{plugin.id}", path) for path in plugin.agents]
        try:
            plugin.verify()
        except UserError as problem:
            found = [replace(each, problem=str(problem)) for each in found]
        yield from found


# A bare name means the first that is enabled.
SOURCES: list[Callable[[Path, Config], Iterator[Definition]]] = [_project, _configured, _users, _builtin, _plugins]


def discover(root: Path, config: Config) -> list[Definition]:
    return [definition for source in SOURCES for definition in source(root, config)]


def named(name: str, definitions: list[Definition]) -> Definition:
    """Whatever its state. Of several, the first that is enabled, if one is."""
    wanted = name.strip().lower()
    if not (found := [each for each in definitions if wanted in (each.id.lower(), each.name)]):
        known = ", ".join(each.id for each in definitions if each.state == "enabled")
        raise UsageError(f"There is no agent {name!r}. The enabled ones are: {known or 'none'}.")
    return next((each for each in found if each.state == "enabled"), found[0])


def parse(text: str) -> tuple[DefinitionTable, tuple[str, ...]]:
    """A Markdown definition, and the fields in it that mean nothing here. Raises `markdown.Broken`."""
    file = markdown.parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    if not file.body:
        raise markdown.Broken("it holds no instructions")
    file.refuse_slips(*markdown.AGENT_LIMITS)
    values: dict[str, Any] = {}
    ignored = []
    for name, value in file.fields.items():
        key = FIELDS.get(bare(name))
        if key in ("tools", "disallowedTools"):
            values[key] = names_in(value)
        elif key == "mcp" and isinstance(value, str):
            how, colon, servers = value.partition(":")
            values[key] = {how.strip().lower(): names_in(servers)} if colon else how.strip().lower() or "none"
        elif key and key != "prompt":
            given = file.text(name) if isinstance(value, str) else value
            values |= {} if given in ("", "inherit") else {key: file.text(name).lower() if key == "effort" else given}
        elif name != "name":
            ignored.append(name)
    try:
        return tables.parse(DefinitionTable, values | {"prompt": file.body}), tuple(ignored)
    except tables.Invalid as problem:
        cause = "should be all, none, only:a,b or except:a" if problem.key[0] == "mcp" else str(problem)
        raise markdown.Broken(f"its {problem.key[0]} is not valid: {re.sub('^should', 'it should', cause)}") from None


def names_in(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


_EMPTY = DefinitionTable()
