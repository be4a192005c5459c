"""What a session's confinement keeps between calls, for commands and file tools alike."""

import os
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from codesplash.sandbox.boundary import Boundary, Mount
from codesplash.sandbox.git import view
from codesplash.sandbox.git.newborn import Newborns
from codesplash.sandbox.git.repository import Repository, absent_worktrees, repository_of
from codesplash.sandbox.layout import CAN_REMAP, Layout, expose_toolchain, home, lay_out
from codesplash.sandbox.scratch import Scratch, remove_tree
from codesplash.sandbox.surveys import Surveys
from codesplash.sandbox.tenant import Tenant


class Grounds:
    def __init__(self, root: Path, keep_cache: bool, tenant: Tenant | None = None) -> None:
        self.root, self.tenant = root, tenant
        self.reads: list[Path] = []
        self.writes: list[Path] = []
        self.scratch = Scratch(traceless=not keep_cache)
        self.surveys = Surveys(root, self.scratch.root)
        self.newborns = Newborns(root)
        self.arranging = threading.Lock()  # commands run side by side, but are set up and put right one at a time
        self._keep_cache = keep_cache
        self._temporary: set[Path] = set()

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.root, self.reads, self.writes, self.scratch, self._keep_cache, self.tenant)

    def admit(self, reads: list[Path], writes: list[Path]) -> None:
        """Sets the places that tools may use besides the workspace."""
        if gone := not self.scratch.tmp.is_dir():  # the system cleans its temporary folder
            self.scratch.close()
            self.scratch = Scratch(traceless=not self._keep_cache)
        if gone or (reads, writes) != (self.reads, self.writes):
            self.reads, self.writes = reads, writes
            vars(self).pop("layout", None)

    def is_reopened(self, place: Path) -> bool:
        """Whether the user granted writing here although it has hard links to files elsewhere."""
        return any(place.is_relative_to(path) or path.is_relative_to(place) for path in self.layout.reopened)

    def repository(self) -> Repository | None:
        return repository_of(self.root, home())

    def temporary_worktrees(self, git_dir: Path) -> list[Path]:
        """The records of those that only commands have seen, as in the private /tmp. Their files may be gone."""
        absent = absent_worktrees(git_dir)
        self._temporary.update(
            entry for entry in absent.values() if os.path.isfile(self.layout.boundary.outside(entry))
        )
        return [record for record, entry in absent.items() if entry in self._temporary]

    def boundary(self, repository: Repository | None) -> Boundary:
        boundary = self.layout.boundary.copy()
        if repository:
            view.expose_repository(boundary, repository, self.root)
        return boundary

    def finish(self, boundary: Boundary, repository: Repository | None, masked: Iterable[Path]) -> dict[str, str]:
        """Adds the user's Git identity, and closes the ways to mounts. Gives variables that go with it."""
        settings = view.settings_in(self.root, repository)
        files = view.global_files(settings, self.scratch, masked)
        if not CAN_REMAP:
            boundary.mounts |= {source: Mount("read", source) for source in files.values()}
            return {"GIT_CONFIG_GLOBAL": str(files.get(".gitconfig", os.devnull))}
        for name, source in files.items():
            if boundary.kind(home() / name) == "hidden":
                boundary.mounts[home() / name] = Mount("read", source)
        for setting in settings:
            if (setting.scope, setting.key) == ("global", "core.hookspath") and setting.value.startswith(("/", "~/")):
                expose_toolchain(boundary, Path(setting.value).expanduser())
        for place in (self.layout.tmp, self.layout.cache):
            boundary.shield(place)
        return {}

    def plain_boundary(self) -> Boundary:
        """Without masks and the rest that takes a survey: for file tools, the policy does that work."""
        repository = self.repository()
        boundary = self.boundary(repository)
        self.finish(boundary, repository, ())
        return boundary

    def close(self) -> None:
        if "layout" in vars(self) and (repository := self.repository()):
            # Their files go with the scratch folder, and a record would keep its branch from being checked out.
            for record in self.temporary_worktrees(repository.common_dir):
                remove_tree(record)
        self.newborns.close()
        self.surveys.close()
        self.scratch.close()
