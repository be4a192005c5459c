"""Disarms the repositories that commands make. No mount can prevent one, and Git outside would obey its config."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from codesplash.base.git import GitError
from codesplash.sandbox.git.data import BULK, NESTED, SHARED, files_in, is_data, is_sound_index, without_orders
from codesplash.sandbox.git.repository import Repository, Stamp, inner_git_dirs, repository_at, stamp
from codesplash.sandbox.git.settings import FOUNDING, format_config, is_safe, parse_config, remotes_in
from codesplash.sandbox.protection import ASIDE, set_aside
from codesplash.sandbox.scratch import remove_tree
from codesplash.sandbox.survey import Findings
from codesplash.sandbox.surveys import Surveys
from codesplash.streams.will import Will

INERT = (
    rf"({'|'.join(SHARED)}|info|branches)/.*|hooks/[\w-]+\.sample|description|gitdir|locked|.*\.lock|.*\{ASIDE}(/.*)?"
)

Identity = tuple[int, Path | None]
Stamps = list[tuple[str, Stamp]]


class Newborns:
    """They stay writable for the session, so that a build can update or delete its checkouts.

    One whose settings or hooks change while no command may write is the user's from then on.
    """

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._born: set[Identity] = set()
        self._left: dict[Identity, Stamps] = {}  # the settings and hooks of each, as the last command left them
        self._checked: dict[Path, Stamps] = {}
        self._watched: dict[int, dict[Identity, Path]] = {}  # what was established as each running writer began
        self._due: dict[int, Callable[[], None]] = {}  # for each, in case we are killed
        self._will: Will | None = None

    def established(self, entries: Iterable[Path]) -> dict[Identity, Path]:
        """Those of these `.git` entries that the user made. One that came while a writer runs may be its work."""
        found = {key: entry for entry in entries if (key := _identity(entry))}
        if not self._watched:
            self._born -= {key for key, left in self._left.items() if key in found and left != _workings(found[key])}
        return {key: entry for key, entry in found.items() if self._is_users(key)}

    def is_users(self, entry: Path) -> bool:
        return self._is_users(_identity(entry))

    def _is_users(self, key: Identity | None) -> bool:
        return key not in self._born and all(key in each for each in list(self._watched.values()))

    @contextmanager
    def expecting(
        self, established: dict[Identity, Path], trusted: list[Repository], roots: list[Path]
    ) -> Iterator[None]:
        """Around a command that may write in `roots`, and its `disarm`, which a kill must not skip."""
        self._watched[id(established)] = established
        self._due[id(established)] = partial(_disarm_afresh, self._workspace, roots, established, trusted)
        try:
            self._amend_will()
            yield
        finally:
            del self._watched[id(established)], self._due[id(established)]
            self._amend_will()

    def close(self) -> None:
        if self._will:
            self._will.revoke()
        self._will = None

    def disarm(self, entries: Iterable[Path], before: dict[Identity, Path], trusted: list[Repository]) -> Iterator[str]:
        """Looks at each `.git` entry that was not established `before` a command. Gives what it set aside."""
        born = {key: entry for entry in entries if (key := _identity(entry)) and key not in before}
        self._left = {}
        self._born = {key for key, entry in born.items() if entry.parent != self._workspace}
        for key in born.keys() - self._born:  # the workspace's own repository is the user's from now on
            for other in self._watched.values():
                other[key] = born[key]
        folders = [entry for (_, pointer), entry in born.items() if not pointer]
        for folder in folders:
            try:
                state = [(name, stamp(Path(entry))) for name, entry in files_in(folder, BULK)]
                if state != self._checked.get(folder):
                    yield from (f"{folder}/{name}" for name in disarm(folder, folder, self._workspace))
                    self._checked[folder] = state
            except OSError:  # what cannot be looked through cannot be vouched for
                set_aside(folder)
                yield str(folder)
        self._left = {key: _workings(entry) for key, entry in born.items() if entry in folders}
        if pointers := [entry for (_, pointer), entry in born.items() if pointer]:
            safe = folders + [folder for repository in trusted for folder in repository.folders]
            for folder in safe:
                safe += inner_git_dirs(folder)
            for entry in pointers:
                repository = repository_at(entry.parent)
                # An empty file, as uv puts in its cache, leads nowhere.
                if entry.lstat().st_size and not (repository and set(repository.folders) <= set(safe)):
                    set_aside(entry)
                    yield str(entry)

    def _amend_will(self) -> None:
        action = partial(_run_all, list(self._due.values()))
        self._will = self._will or Will(action)
        self._will.amend(action)


def _run_all(actions: list[Callable[[], None]]) -> None:
    for action in actions:
        action()


def _disarm_afresh(workspace: Path, roots: list[Path], before: dict[Identity, Path], trusted: list[Repository]) -> None:
    found = Surveys(workspace, Path(os.devnull)).refresh(roots) or Findings()
    list(Newborns(workspace).disarm((path for path in found.protected if path.name.lower() == ".git"), before, trusted))


def adopt(draft: Path, workspace: Path) -> Iterator[str]:
    """If a command made a repository in `draft`, it is disarmed and fills the workspace's empty `.git`."""
    final = workspace / ".git"
    if os.path.isfile(draft / "HEAD") and not os.listdir(final):
        yield from (f"{final}/{name}" for name in disarm(draft, final, workspace))
        for entry in draft.iterdir():
            shutil.move(entry, final)
        final.chmod(final.stat().st_mode & 0o777)  # no longer a placeholder
    remove_tree(draft)


def disarm(git_dir: Path, final: Path, workspace: Path) -> Iterator[str]:
    """Sets aside all but data and harmless settings, and names it. `final` is where `git_dir` is going to be."""
    for name, entry in list(files_in(git_dir, (*BULK, *NESTED))):
        path = Path(entry)
        if not entry.is_file(follow_symlinks=False):
            safe = name.endswith(ASIDE)
        elif name == "config":
            yield from (f"config ({key})" for key in _disarm_config(path, final, workspace))
            continue
        elif name == "commondir":
            safe = final.parent.name == "worktrees" and _content(path) == b"../..\n"
        elif is_data(name):
            safe = name == "index" or without_orders(name, content := _content(path), b"") == content
        else:
            safe = bool(re.fullmatch(INERT, name))
        if not safe:
            set_aside(path)
            yield name
    reader = final.parent.parent if final.parent.name == "worktrees" else git_dir
    if (index := git_dir / "index").exists() and not is_sound_index(index, reader, workspace):
        set_aside(index)
        yield "index"
    for inner in inner_git_dirs(git_dir):
        relative = inner.relative_to(git_dir)
        yield from (f"{relative}/{name}" for name in disarm(inner, final / relative, workspace))


def _disarm_config(path: Path, final: Path, workspace: Path) -> list[str]:
    def allowed(key: str, value: str) -> bool:
        if key == "core.worktree":  # a submodule's way back to its files
            return Path(os.path.realpath(final / value)).is_relative_to(workspace) and "modules" in final.parts
        return is_safe(key, value, FOUNDING, remotes)

    try:
        pairs = parse_config(_content(path), workspace)
    except GitError:
        set_aside(path)
        return ["all of it"]
    remotes = remotes_in(pairs, FOUNDING)
    if dropped := [key for key, value in pairs if not allowed(key, value)]:
        set_aside(path)
        path.write_bytes(format_config(pair for pair in pairs if allowed(*pair)))
    return dropped


def _workings(git_dir: Path) -> Stamps:
    """Its settings and hooks. Data is left out, since an editor that only looks at a repository changes that."""
    with suppress(OSError):
        return [(str(path.name), stamp(path)) for path in (git_dir / "config", *sorted(git_dir.glob("hooks/*")))]
    return []


def _content(path: Path) -> bytes:
    if not os.access(path, os.R_OK):
        path.chmod(0o644)
    return path.read_bytes()


def _identity(entry: Path) -> Identity | None:
    """A folder is the same wherever it is moved. A relative pointer means something else in another place."""
    try:
        return entry.lstat().st_ino, None if entry.is_dir() and not entry.is_symlink() else entry
    except OSError:
        return None
