"""What the editing tools share: they plan changes, which are shown for approval and then saved."""

import asyncio
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from codesplash.base.redact import MARKER
from codesplash.base.text import plural
from codesplash.permissions.protected import PLAN_FILE, PLAN_IGNORE
from codesplash.protocol.events import INTRODUCED, FileDiff
from codesplash.streams.processes import uninterrupted
from codesplash.streams.tasks import in_thread
from codesplash.tools.editing.alignment import unified_diff
from codesplash.tools.editing.document import Document, normalize
from codesplash.tools.editing.saving import Change, Revision, save
from codesplash.tools.files import File, digest, locate
from codesplash.tools.tool import Context, Output, Stopped, Tool, ToolError
from codesplash.tools.workspace import Workspace

VERBS = {"add": "Created", "update": "Updated", "delete": "Deleted"}


class Plan:
    """Changes that are not saved yet. Each step sees those before it."""

    def __init__(self, context: Context, tool: str) -> None:
        self._context, self._tool = context, tool
        self._changes: dict[Path, Change] = {}

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.after != change.before]

    def open(self, path: str, follow: bool = True) -> Change:
        """The change to `path` so far, for `put`."""
        file = locate(self._context, self._tool, path, write=True, follow=follow)
        return self._changes.get(file.path) or self._unchanged(file)

    def put(self, change: Change, content: bytes | None) -> None:
        self._changes[change.file.path] = replace(change, after=content)

    def document(self, change: Change) -> Document:
        if change.after is None:
            raise ToolError(f"{change.file.name} does not exist.")
        return Document(change.file.name, change.after).require_text()

    def write(self, path: str, content: str) -> None:
        """Replaces a file whole, which the model may do only if it knows what is there."""
        if path.endswith("/"):
            raise ToolError(f"{path} names a folder. Give a file's path; its folders are made as needed.")
        change = self.open(path)
        if change.after is None:
            self.put(change, content.encode())
            return
        if change.file.path not in self._context.workspace.seen:
            raise ToolError(f"{change.file.name} exists, and you have not read it. Read it before you replace it.")
        self.refuse_stale(change, "replace")
        document = self.document(change)
        text = normalize(content) if "\n" in document.text else content.removeprefix("\ufeff")
        self.put(change, document.splice([(0, len(document.text), text)]))

    def refuse_stale(self, change: Change, verb: str) -> None:
        seen = self._context.workspace.seen.get(change.file.path)
        if change.after is not None and seen and seen != digest(change.before):
            raise ToolError(f"{change.file.name} has changed since you read it. Read it before you {verb} it.")

    def _unchanged(self, file: File) -> Change:
        status = file.status()
        if status is None:
            return Change(file, None, None, None)
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(file.path))
            return Change(file, target, target, None)
        content = self._context.workspace.buffers.over(file, file.read())
        if not status.st_mode & 0o222:
            raise ToolError(f"{file.name} is read-only. If it is meant to change, make it writable first.")
        in_place = status.st_nlink > 1 and self._context.workspace.sandbox.may_write_through_links(file.path)
        return Change(file, content, content, status, in_place)


class Editor(Tool, frozen=True):
    def plan(self, plan: Plan) -> None:
        raise NotImplementedError

    async def preview(self, context: Context) -> tuple[FileDiff, ...]:
        changes, _, diffs = await in_thread(self._prepare, context)
        context.workspace.previewed = _fingerprint(changes)
        return diffs

    async def run(self, context: Context) -> Output:
        workspace = context.workspace
        async with workspace.editing:
            changes, revisions, diffs = await in_thread(self._prepare, context)
            if context.decision.verdict == "ask" and _fingerprint(changes) != workspace.previewed:
                raise ToolError(
                    "A file has changed while the approval was open, so nothing was written. Read it again."
                )
            report = "\n".join(f"{VERBS[diff.change]} {diff.path}" for diff in diffs)
            async with workspace.checkpoints.saving(self.name, changes):
                with _reporting(report):
                    errors = await uninterrupted(in_thread(_save, changes, revisions, workspace))
            with _reporting(report):
                for revision in revisions:
                    if revision.after is not None:
                        await uninterrupted(workspace.buffers.written(revision.file, revision.after))
        if workspace.languages.installed:
            from codesplash.tools.languages.checking import check

            with _reporting(report):
                errors += await check(context, revisions)
        if not diffs:
            return Output("Nothing changed: the content is the same, and line ends are always kept.", "no change")
        added, removed = (sum(diff.diff.count(f"\n{sign}") for diff in diffs) for sign in "+-")
        files = f" in {plural(len(diffs), 'file')}" if len(diffs) > 1 else ""
        told = "\n".join([report, *[INTRODUCED] * bool(errors), *errors])
        return Output(told, f"+{added:,} -{removed:,}{files}", files=diffs)

    def _prepare(self, context: Context) -> tuple[list[Change], list[Revision], tuple[FileDiff, ...]]:
        plan = Plan(context, self.name)
        try:
            self.plan(plan)
        except UnicodeEncodeError:
            raise ToolError("The new text holds a lone surrogate, which is not a character.") from None
        revisions = [Revision(each.file, _text(each, each.before), _text(each, each.after)) for each in plan.changes]
        markers = ((each.after or "").count(MARKER) - (each.before or "").count(MARKER) for each in revisions)
        if sum(markers) > 0:  # a move adds none
            raise ToolError(
                f"Nothing was written: {MARKER} stands for a hidden value, which it would replace in the file. "
                "Edit around that value, and leave it out of the new text."
            )
        return plan.changes, revisions, tuple(map(_diff, revisions))


@contextmanager
def _reporting(report: str) -> Iterator[None]:
    """An interrupt comes too late, and the model must learn that."""
    try:
        yield
    except asyncio.CancelledError:
        raise Stopped(report) from None


def _text(change: Change, content: bytes | None) -> str | None:
    if content is None:
        return None
    document = Document(change.file.name, content)
    return f"[binary file of {plural(len(content), 'byte')}]\n" if document.binary else document.text


def _diff(change: Revision) -> FileDiff:
    name, diff = change.file.name, unified_diff(change.before or "", change.after or "")
    return FileDiff(name, diff, "add" if change.before is None else "delete" if change.after is None else "update")


def _fingerprint(changes: list[Change]) -> dict[Path, bytes]:
    return {change.file.path: digest(change.before) for change in changes}


def _save(changes: list[Change], revisions: list[Revision], workspace: Workspace) -> list[str]:
    """Gives the errors of syntax that it introduced."""
    from codesplash.tools.languages.syntax import syntax_errors

    save(changes)
    seen = workspace.seen
    for change in changes:
        if change.file.path == workspace.root / PLAN_FILE and change.after is not None:
            _keep_from_git(change.file)
        if change.before is None or seen.get(change.file.path) == digest(change.before):
            seen[change.file.path] = digest(change.after)
    return [line for revision in revisions for line in syntax_errors(revision)]


def _keep_from_git(plan: File) -> None:
    ignore = File(".gitignore", plan.path.with_name(".gitignore"))
    with suppress(OSError):  # the plan itself is saved
        if not ignore.status():
            save([Change(ignore, None, PLAN_IGNORE, None)])
