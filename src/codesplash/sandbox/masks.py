"""Hides private files from a command, in such a way that no commit holds them differently for it."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from codesplash.base.errors import UserError
from codesplash.base.git import GitError, git
from codesplash.sandbox.boundary import HIDDEN, Boundary, Mount
from codesplash.sandbox.git.index import tracked
from codesplash.sandbox.git.repository import Repository, Stamp, stamp
from codesplash.sandbox.scratch import Scratch
from codesplash.sandbox.survey import Denied

MAX_MASKS = 20_000
WHY = "is private: commands see it empty, closed or as Git has it, and cannot change it"


class Veil(Struct):
    """What Git must be told to overlook in one repository. The names are relative to its top."""

    tracked: list[str] = []
    untracked: list[str] = []


def check_count(paths: Collection[Path]) -> None:
    if len(paths) > MAX_MASKS:
        raise UserError(
            f"The sandbox masks at most {MAX_MASKS:,} private files, such as .pem or .env, and there are "
            f"{len(paths):,}. Most are in {_fullest(paths)}. Move them out of the project, or open another folder."
        )


def _fullest(paths: Collection[Path]) -> Path:
    """The deepest folder that holds most of them."""
    counts = Counter(path.parts[:depth] for path in paths for depth in range(1, len(path.parts)))
    return Path(*max((parts for parts, count in counts.items() if count * 2 > len(paths)), key=len))


def in_history(repository: Repository, paths: Collection[Path]) -> set[Path]:
    """Those whose very contents Git has. The index cannot tell, as a switch writes it after the files."""
    try:
        ids = {path: _object_ids(content) for path in paths if (content := path.read_bytes())}
        asked = "".join(f"{each}\n" for pair in ids.values() for each in pair)
        answers = git(repository.top, "cat-file", "--batch-check", input=asked.encode()).decode().splitlines()
    except (OSError, GitError):
        return set()
    had = {line.split()[0] for line in answers if " blob " in line}
    return {path for path, pair in ids.items() if had.intersection(pair)}


class Masks:
    def __init__(self, boundary: Boundary, scratch: Scratch, denied: Denied | None, for_git: bool) -> None:
        self.hidden: list[Path] = []
        self.veils: dict[Repository, Veil] = {}
        self._boundary, self._scratch, self._denied, self._for_git = boundary, scratch, denied, for_git

    def cover(self, paths: Iterable[Path], repositories: Iterable[Repository]) -> None:
        innermost_first = sorted(repositories, key=lambda repository: repository.top, reverse=True)
        owned: dict[Repository, dict[str, Path]] = {}
        for path in paths:
            if owner := next((found for found in innermost_first if path.is_relative_to(found.top)), None):
                owned.setdefault(owner, {})[str(path.relative_to(owner.top))] = path
            else:
                self._cover_untracked(path)
        for repository, named in owned.items():
            self._cover_in(repository, named)

    def _cover_in(self, repository: Repository, named: dict[str, Path]) -> None:
        veil = self.veils[repository] = Veil()
        entries = tracked(repository, tuple(named))
        for name, path in named.items():
            inside = [name] if name in entries else [entry for entry in entries if entry.startswith(f"{name}/")]
            if not inside:
                self._cover_untracked(path)
                veil.untracked.append(name)
            elif not self._for_git and (name not in entries or self._is_denied(path)):
                self._mount(path, HIDDEN)
                veil.tracked += inside
            elif name in entries:  # Git must be able to switch a tracked folder's files, so that one stays
                mode, object_id = entries[name]
                if (content := _unless_unchanged(repository, name, object_id, stamp(path))) is not None:
                    stand_in = self._scratch.file(content, 0o755 if mode == "100755" else 0o644)
                    self._mount(path, Mount("read", stand_in, WHY))
                    veil.tracked.append(name)

    def _cover_untracked(self, path: Path) -> None:
        # Git fails on a file that it cannot open, where it would commit an empty one.
        closed = self._for_git or self._is_denied(path) or os.path.isdir(path)
        self._mount(path, HIDDEN if closed else self._empty)

    @cached_property
    def _empty(self) -> Mount:
        return Mount("read", self._scratch.file(b""), WHY)

    def _is_denied(self, path: Path) -> bool:
        return bool(self._denied and self._denied(str(path)))

    def _mount(self, path: Path, mount: Mount) -> None:
        if self._boundary.kind(path) != "hidden":
            self._boundary.mounts[path] = mount
            self.hidden.append(path)


@lru_cache(maxsize=4096)
def _unless_unchanged(repository: Repository, name: str, object_id: str, _: Stamp) -> bytes | None:
    """The file as Git has it, or `None` if the real one is the same: `git show` would give that anyway."""
    try:
        local = (repository.top / name).read_bytes()
        if object_id in _object_ids(local):
            return None
        committed = git(repository.top, "cat-file", "--filters", f"--path={name}", object_id)
    except (OSError, GitError):
        return b""
    return None if committed == local else committed


def _object_ids(content: bytes) -> tuple[str, str]:
    blob = b"blob %d\0%s" % (len(content), content)
    return hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest()
