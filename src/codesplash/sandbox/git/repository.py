"""Where a repository keeps its data, and what its configuration says."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from codesplash.base.git import GitError, git
from codesplash.base.paths import stamp_of

Stamp = tuple[int, int, int] | None

# The script that a configured hook runs. An installed program, as in `node_modules/.bin`, is left to its installer.
HOOK_SCRIPT = r"(?:(?:ba)?sh +)?(?!\S*(?:node_modules|venv)/)([\w.-]*/[\w./-]+)"


class Setting(Struct, frozen=True):
    scope: str
    file: Path
    key: str
    value: str


class Repository(Struct, frozen=True):
    top: Path  # of its working files
    git_dir: Path
    common_dir: Path  # differs from `git_dir` in a linked worktree

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys((self.common_dir, self.git_dir)))

    def settings(self) -> tuple[Setting, ...]:
        return read_settings(self.top, stamp(self.common_dir / "config"), stamp(self.git_dir / "config.worktree"))

    def code_paths(self) -> Iterator[tuple[Path, bool]]:
        """The hooks and configuration that Git reads from elsewhere, each with whether it is a folder."""
        hooks = self.common_dir / "hooks"
        for setting in self.settings():
            value = os.path.expanduser(setting.value)
            if re.fullmatch(r"include(if\..*)?\.path", setting.key):
                yield setting.file.parent / value, False
            elif re.fullmatch(r"hook\..+\.command", setting.key) and (script := re.match(HOOK_SCRIPT, value)):
                yield self.top / script[1], False
            elif setting.key == "core.hookspath" and value:
                hooks = self.top / value
        # Husky's hooks in `.husky/_` run the scripts beside that folder.
        yield hooks.parent if hooks.name == "_" else hooks, True
        with suppress(OSError), os.scandir(hooks) as entries:
            yield from ((Path(entry), False) for entry in entries if entry.is_symlink())


def stamp(path: Path) -> Stamp:
    """Changes when the file does."""
    try:
        return stamp_of(path.lstat())
    except OSError:
        return None


def repository_at(top: Path) -> Repository | None:
    git_dir = _pointer(top / ".git", "gitdir: ") or Path(os.path.realpath(top / ".git"))
    common_dir = _pointer(git_dir / "commondir") or git_dir
    heads = all(os.path.isfile(folder / "HEAD") for folder in (git_dir, common_dir))
    return Repository(top, git_dir, common_dir) if heads and os.path.isdir(common_dir / "objects") else None


def repository_of(workspace: Path, home: Path) -> Repository | None:
    """A repository of the whole home folder does not count for the projects inside it."""
    folders = [workspace, *(folder for folder in workspace.parents if not home.is_relative_to(folder))]
    return next(filter(None, map(repository_at, folders)), None)


def inner_git_dirs(git_dir: Path) -> list[Path]:
    """Those of its worktrees and submodules, without their own."""
    found: list[Path] = []
    left = [folder for name in ("worktrees", "modules") if not (folder := git_dir / name).is_symlink()]
    for folder in left:
        with suppress(OSError), os.scandir(folder) as entries:
            for inner in (Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)):
                (found if os.path.lexists(inner / "HEAD") else left).append(inner)
    return found


def absent_worktrees(git_dir: Path) -> dict[Path, Path]:
    """The records of those that Git outside the sandbox cannot find, each with the `.git` file that it names."""
    entries = {inner: _pointer(inner / "gitdir") for inner in inner_git_dirs(git_dir)}
    return {inner: entry for inner, entry in entries.items() if entry and not os.path.lexists(entry.parent)}


@lru_cache(maxsize=1024)
def read_settings(folder: Path, *stamps: Stamp) -> tuple[Setting, ...]:
    """All that apply in `folder`, the strongest last. They are read again when `stamps` differ."""
    try:
        fields = os.fsdecode(git(folder, "config", "--list", "-z", "--show-scope", "--show-origin")).split("\0")
    except GitError:
        return ()  # Git does not work in this folder, for a command or for the user
    return tuple(
        Setting(scope, folder / origin.removeprefix("file:"), *split_setting(entry))
        for scope, origin, entry in zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
    )


def split_setting(entry: str) -> tuple[str, str]:
    key, has_value, value = entry.partition("\n")
    return key, value if has_value else "true"


def _pointer(file: Path, prefix: str = "") -> Path | None:
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size < 8192:
            target = os.fsdecode(file.read_bytes()).rstrip("\r\n").removeprefix(prefix)
            return Path(os.path.realpath(file.parent / target))
    return None
