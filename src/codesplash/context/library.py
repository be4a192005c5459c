"""Finds the command templates and the skills. A file is parsed again only once it has changed."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from codesplash.base.errors import UserError
from codesplash.base.paths import context_dir, stamp_of
from codesplash.base.spelling import meant
from codesplash.config.context import ContextTable
from codesplash.config.origin import Contribution
from codesplash.context import markdown
from codesplash.context.reader import UNREADABLE, Reader

MAX_BODY_BYTES = 64 << 10
MAX_DESCRIPTION_CHARS = 1024
NAME = re.compile(r"\w[\w.:-]{0,79}")
USER_ONLY = "disable-model-invocation"

Kind = Literal["command", "skill"]


class Resource(Struct, frozen=True):
    kind: Kind
    name: str
    path: Path
    source: str  # project, user, `plugin/ID`, or a vendor
    description: str = ""
    for_model: bool = False  # the model may load it by itself
    agent: str = ""  # the child agent that a skill with `context: fork` runs in


class Library:
    def __init__(
        self, reader: Reader, settings: ContextTable, trusted: bool, plugins: Sequence[Contribution] = ()
    ) -> None:
        self._reader, self.plugins = reader, plugins
        self._parsed: dict[Path, tuple[tuple[int, ...], markdown.Markdown]] = {}
        self.problems: dict[Path, str] = {}
        root = reader.root
        places: list[tuple[bool, Kind, str, Path]] = [
            (trusted, "command", "project", root / ".codesplash/commands"),
            (True, "command", "user", context_dir() / "commands"),
            (trusted and settings.claude_commands, "command", "claude", root / ".claude/commands"),
            (trusted, "skill", "project", root / ".codesplash/skills"),
            (True, "skill", "user", context_dir() / "skills"),
            (trusted and settings.claude_skills, "skill", "claude", root / ".claude/skills"),
            (trusted and settings.shared_skills, "skill", "shared", root / ".agents/skills"),
        ]
        self._places = [(kind, source, folder) for wanted, kind, source, folder in places if wanted]

    @property
    def exists(self) -> bool:
        return bool(self.plugins) or any(os.path.isdir(folder) for _, _, folder in self._places)

    @property
    def has_skills(self) -> bool:
        """It opens no file, since a session's opening waits for it."""
        return any(self._files("skill"))

    @property
    def watched(self) -> list[Path]:
        """The folders in which a change may be a change to the library."""
        tops = [folder for _, _, folder in self._places]
        return [*tops, *(inner for top in tops for inner in top.glob("*/"))]

    def each(self, kind: Kind) -> Iterator[Resource]:
        """As they are on disk now. Of two with one name, only the first place's."""
        taken = set()
        for found in self._files(kind):
            if (resource := self._describe(found)) and resource.name not in taken:
                taken.add(resource.name)
                yield resource

    def find(self, name: str, *kinds: Kind) -> Resource | None:
        return next((each for kind in kinds for each in self.each(kind) if each.name == name), None)

    def why_skipped(self, name: str, *kinds: Kind) -> str:
        """After `find` has found nothing. Empty if no file has that name."""
        files = (file for kind, _, folder in self._places if kind in kinds for file in FINDERS[kind](folder))
        return next((self.problems[path] for each, path in files if each == name and path in self.problems), "")

    def survey(self) -> list[Resource]:
        """All of them, commands first. It leaves in `problems` why any was skipped."""
        self.problems = {}
        return [*self.each("command"), *self.each("skill")]

    async def body(self, resource: Resource) -> str:
        """Raises one of `UNREADABLE`, or `markdown.Broken`."""
        for plugin in (each for each in self.plugins if resource.path.is_relative_to(each.root)):
            try:
                plugin.verify()
            except UserError as problem:
                raise PermissionError(str(problem)) from None
        text = _checked(await self._reader.read(resource.path)).body
        return await self._reader.with_includes(text, resource.path)

    def _files(self, kind: Kind) -> Iterator[Resource]:
        for source, folder in (place[1:] for place in self._places if place[0] == kind):
            yield from (Resource(kind, name, path, source) for name, path in FINDERS[kind](folder))
        for plugin in self.plugins:
            for path in plugin.skills if kind == "skill" else plugin.commands:
                yield Resource(kind, path.parent.name if kind == "skill" else path.stem, path, f"plugin/{plugin.id}")

    def _describe(self, found: Resource) -> Resource | None:
        reader, path = self._reader, found.path
        try:
            file = markdown.Markdown({}, "Reading it needs an approval.") if reader.asks(path) else self._parse(path)
            name = file.text("name") if found.kind == "skill" and NAME.fullmatch(file.text("name")) else found.name
            if not NAME.fullmatch(name):
                raise markdown.Broken("a name is up to 80 letters, digits, dots, dashes and underscores")
            for_model = found.kind == "skill" and path in self._parsed and not file.flag(USER_ONLY)
            agent = _agent_of(file) if found.kind == "skill" else ""
            file.refuse_slips(*[USER_ONLY] * for_model)
        except markdown.Broken as problem:
            self.problems[path] = f"Skipped {reader.name(path)}:{problem.line}: {problem}."
        except UNREADABLE as problem:
            self.problems[path] = f"Skipped {reader.name(path)}. {problem}"
        else:
            description = file.text("description") or file.body.partition("\n")[0].lstrip("# ")
            return Resource(found.kind, name, path, found.source, description[:MAX_DESCRIPTION_CHARS], for_model, agent)
        return None

    def _parse(self, path: Path) -> markdown.Markdown:
        stamp = stamp_of(path.stat())
        if path not in self._parsed or self._parsed[path][0] != stamp:
            self._parsed[path] = stamp, _checked(self._reader.peek(path))
        return self._parsed[path][1]


def command_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """`git/push.md` is the command `git:push`."""
    for path in sorted(folder.rglob("*.[mM][dD]")) if os.path.isdir(folder) else ():
        if not path.name.startswith(".") and not path.is_dir():
            yield ":".join(path.relative_to(folder).with_suffix("").parts), path


def skill_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        paths = (folder / name / file for file in ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD"))
        if path := next(filter(os.path.isfile, paths), None):
            yield name, path


FINDERS = {"command": command_files, "skill": skill_files}


def _agent_of(skill: markdown.Markdown) -> str:
    """A slip must not run it with the session's tools, in place of a child's."""
    if meant(context := skill.text("context").lower(), ["fork"]):
        raise markdown.Broken(f"its context is {context}; did you mean fork")
    if any(skill.text(name).lower() == "fork" for name in skill.fields):
        skill.refuse_slips("context", "agent")
    return (skill.text("agent").removesuffix("-purpose") or "general") * (context == "fork")


def _checked(text: str) -> markdown.Markdown:
    file = markdown.parse(text)
    if not file.body:
        raise markdown.Broken("it holds no instructions", text.rstrip().count("\n") + 1)
    if len(file.body.encode()) > MAX_BODY_BYTES:
        raise markdown.Broken(f"its body is over {MAX_BODY_BYTES >> 10} KiB; move the details to files beside it")
    return file
