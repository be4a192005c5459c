"""The `grep` tool."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from codesplash.base.text import plural
from codesplash.permissions.access import Access
from codesplash.streams.tasks import in_thread
from codesplash.tools.files import locate
from codesplash.tools.ripgrep import Found, glob_filter, ripgrep
from codesplash.tools.tool import Context, Output, Tool, ToolError
from codesplash.tools.workspace import Workspace

MAX_LINES = 300
MAX_CHARS = 30_000
MAX_LINE_BYTES = 400
HALF = "\ufffd"  # what is left of a character that a cut has split
CUT = r" \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$"  # how ripgrep ends a line that it shortened
LINE = r"(?P<number>\d+)(?::(?P<column>\d+):(?P<offset>\d+):|-\d+-)(?P<text>.*)"


class Grep(Tool, frozen=True):
    """Search file contents with a ripgrep regular expression. glob filters the files; context adds lines around a
    match; files_only gives a count for each file; ignored adds the files that Git ignores."""

    name: ClassVar[str] = "grep"
    concurrent: ClassVar[bool] = True
    pattern: str
    path: str = ""
    glob: str = ""
    ignore_case: bool = False
    context: Annotated[int, Meta(ge=0)] = 0
    files_only: bool = False
    ignored: bool = False

    def title(self, workspace: Workspace) -> str:
        places = [*([workspace.display(self.path)] if self.path else []), *([self.glob] if self.glob else [])]
        return f"{self.pattern} in {' '.join(places)}" if places else self.pattern

    def access(self, workspace: Workspace) -> Access:
        return Access(self.name, reads=(workspace.absolute(self.path),))

    async def run(self, context: Context) -> Output:
        found = await ripgrep(context, self.name, self.path, list(self._arguments()), self.ignored)
        return await in_thread(self._report, context, found)

    def _arguments(self) -> Iterator[str]:
        if "\0" in self.pattern + self.glob:
            raise ToolError("A pattern cannot hold a NUL character.")
        yield from ("--with-filename", "--crlf", f"--regexp={self.pattern}", *["--ignore-case"] * self.ignore_case)
        if suffix := re.fullmatch(r"[^!]*\*(\.\w+)", self.glob):  # spares ripgrep the other files
            yield from (f"--type-add=wanted:*{suffix[1]}", "--type=wanted")
        if self.files_only:
            yield "--count"
        else:
            yield from ("--column", "--byte-offset", f"--context={min(self.context, MAX_LINES)}")
            yield from (f"--max-count={MAX_LINES + 1}", f"--max-columns={MAX_LINE_BYTES}", "--max-columns-preview")

    def _report(self, context: Context, found: Found) -> Output:
        shown: list[str] = []
        files: set[str] = set()
        matches = size = 0
        complete = found.complete
        for path, text, count in self._lines(context, found):
            if len(shown) == MAX_LINES or size > MAX_CHARS:
                complete = False
                break
            shown.append(text)
            files.add(path)
            matches, size = matches + count, size + len(text)
        summary = f"{matches:,} match{'es' * (matches != 1)} in {plural(len(files), 'file')}"
        if not complete:
            note = "[Shortened: there are more. Narrow the pattern or the path, or use files_only.]"
            return Output("\n".join([*shown, note]), f"over {summary}")
        if not shown and found.output.startswith(f"{found.root}: binary file matches"):
            return Output("This binary file matches.", "binary file")
        return Output("\n".join(shown), summary) if shown else Output("No matches.", "no matches")

    def _lines(self, context: Context, found: Found) -> Iterator[tuple[str, str, int]]:
        """Each line to show, with its file and the number of matches that it stands for."""
        by_file: dict[str, list[str]] = {}
        for record in found.output.split("\n")[:-1]:
            path, separator, line = record.partition("\0")
            if separator and path.startswith(str(found.root)):
                by_file.setdefault(path, []).append(line)
        # With a path, models write the glob from there or from the workspace's root.
        roots = [root for root in (found.root, context.workspace.root) if found.root.is_relative_to(root)]
        filters = [glob_filter(self.glob.removeprefix("!") or "*", root) for root in roots]
        for path in sorted(by_file):
            readable = path == str(found.root) or context.gate.may_read(Path(path))
            if readable and any(wanted(path) for wanted in filters) != self.glob.startswith("!"):
                name = context.workspace.display(path)
                for line in by_file[path]:
                    if self.files_only:
                        yield path, f"{name}: {int(line)}", int(line)
                    elif parts := re.match(LINE, line):
                        mark = ":" if parts["column"] else "-"
                        yield path, f"{name}{mark}{parts['number']}{mark}{_text(context, path, parts)}", mark == ":"


def _text(context: Context, path: str, parts: re.Match[str]) -> str:
    text, cut = re.subn(CUT, "", parts["text"].removesuffix("\r"))
    start = int(parts["column"] or 0) - MAX_LINE_BYTES // 2
    if cut and start > 0:
        with locate(context, Grep.name, path).open() as stream:
            stream.seek(int(parts["offset"]) + start)
            text = "…" + stream.readline(MAX_LINE_BYTES).decode(errors="replace").lstrip(HALF).rstrip()
    return f"{text.rstrip(HALF)}… [line shortened]" if cut else text
