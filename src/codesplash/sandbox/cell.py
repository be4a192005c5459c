"""One command's confinement: worked out from what the workspace holds now, and put right afterwards."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from codesplash.base.git import config_environment
from codesplash.permissions.access import Confinement
from codesplash.permissions.protected import PROTECTED_NAMES, protected_paths
from codesplash.sandbox.boundary import Mount
from codesplash.sandbox.git import shadow, view
from codesplash.sandbox.git.newborn import Identity, adopt
from codesplash.sandbox.git.repository import Repository, Stamp, repository_at, stamp
from codesplash.sandbox.grounds import Grounds
from codesplash.sandbox.layout import CAN_REMAP, expose_toolchain
from codesplash.sandbox.masks import Masks, Veil, check_count, in_history
from codesplash.sandbox.protection import ASIDE, Protection
from codesplash.sandbox.survey import Findings
from codesplash.sandbox.toolchains import python_installations

FLOOR = "is protected: nothing lets a command write there"
GIT_DATA = (
    "is Git's own: only a command made of nothing but git calls, without -c or aliases, may write its data. "
    "Run those in a call of their own"
)
RECLAIM = "If it is the user's own, they can rename them back once no task runs, and it then stays as it is."
LINKED = "has hard links to files outside the sandbox; request_permissions with write access to it lifts this"


class Cell:
    """`prepare` and `release` block, so call them from a thread."""

    def __init__(self, grounds: Grounds, confinement: Confinement, notes: list[str]) -> None:
        self.confinement = confinement
        self.repository = grounds.repository()
        self.boundary = grounds.boundary(self.repository)
        self.roots = list(grounds.layout.roots)
        self.environment = {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1"}
        self.masked: list[Path] = []
        self._private: dict[Path, object] = {}
        self.covered: frozenset[Path] = frozenset()  # those masked at its start, or since
        self._veils: dict[Repository, Veil] = {}
        self._public: dict[tuple[Path, Stamp], bool] = {}
        self.git_dirs: list[Path] = []  # where Git's data may be written in place, for lack of mounts
        self._grounds, self._notes, self._cleanup = grounds, notes, ExitStack()
        if confinement == "read-only":
            self.boundary = self.boundary.without_writes()
        elif confinement == "git" and self.repository and self.boundary.kind(self.repository.top) != "write":
            # From a subfolder too, a switch changes the whole tree, and `add -A` takes a file out of sight for deleted.
            self.boundary.mounts[self.repository.top] = Mount("write")
            self.roots.append(self.repository.top)

    def prepare(self, deadline: float) -> bool:
        """Gives `False`, and is to be called again, if the survey is not done by `deadline`."""
        found = self._grounds.surveys.refresh(self.roots, deadline)
        if found is not None:
            with self._grounds.arranging:
                self._arrange(found)
        return found is not None

    def keep_watch(self) -> None:
        """In place of `prepare`, for a program that runs already."""
        found = self._grounds.surveys.refresh(self.roots) or Findings()
        established = self._grounds.newborns.established(
            path for path in found.protected if path.name.lower() == ".git"
        )
        nested = (repository_at(entry.parent) for entry in established.values())
        self._expect_newborns(established, list(filter(None, [self.repository, *nested])))

    def private_files(self) -> list[Path]:
        return self._private_files(self._grounds.surveys.refresh(self.roots) or Findings())

    def unmasked(self) -> list[Path]:
        """The private files that were made or saved since it began. A save by rename takes a mask away."""
        changed = (path for path in self.private_files() if self._private.get(path) != self._version(path))
        return self.worth_masking(changed)

    def worth_masking(self, saved: Iterable[Path]) -> list[Path]:
        """Not those that Git has, such as a test's key after a switch of branch."""
        files = [(path, stamp(path)) for path in saved if path.is_file()]
        new = [key for key in files if key not in self._public]
        denied, public = self._grounds.surveys.denied, set[Path]()
        allowed = [path for path, _ in new if not (denied and denied(str(path)))]
        for repository, veil in self._veils.items() if allowed else ():
            untracked = {repository.top / name for name in veil.untracked}
            if inside := [path for path in allowed if path.is_relative_to(repository.top) and path not in untracked]:
                public |= in_history(repository, inside)
        self._public |= {(path, found): path in public for path, found in new}
        return [key[0] for key in files if not self._public[key]]

    def note_masked(self, paths: list[Path]) -> None:
        self.covered |= set(paths)
        self._private |= {path: self._version(path) for path in paths}

    def release(self) -> None:
        with self._grounds.arranging:
            self._cleanup.close()

    def _arrange(self, found: Findings) -> None:
        check_count(found.private)
        grounds = self._grounds
        entries = [path for path in found.protected if path.name.lower() == ".git"]
        established = grounds.newborns.established(entries)
        nested = (repository_at(entry.parent) for entry in entries)
        repositories = list(filter(self._is_in_sight, dict.fromkeys(filter(None, [self.repository, *nested]))))
        for environment in found.environments:
            for path in python_installations(environment):
                expose_toolchain(self.boundary, path)
        masks = Masks(self.boundary, grounds.scratch, grounds.surveys.denied, for_git=self.confinement == "git")
        masks.cover(private := self._private_files(found), repositories)
        self.masked, self.covered = masks.hidden, frozenset(masks.hidden)
        self._private = {path: self._version(path) for path in private}
        self._veils = {repository: masks.veils.get(repository, Veil()) for repository in repositories}
        trusted = [one for one in repositories if one == self.repository or one.top / ".git" in established.values()]
        opened = self._confine_writes(found, established, trusted) if self.confinement != "read-only" else None
        veils = {repository: self._veils[repository] for repository in trusted}
        if self.confinement == "git" and opened is not None:
            self._open_git({one: veil for one, veil in veils.items() if self.boundary.kind(one.top) == "write"}, opened)
        elif CAN_REMAP:
            for repository, veil in veils.items():
                view.overlook(self.boundary, repository, veil.tracked, self._within(repository), grounds.scratch)
        self.environment |= grounds.finish(self.boundary, self.repository, self.masked)

    def _version(self, path: Path) -> object:
        """A mask holds while the file is the same one. A tracked file has none while it is unchanged."""
        return (found := stamp(path)) and (found[0] if path in self.covered else found)

    def _private_files(self, found: Findings) -> list[Path]:
        """A link is masked where it leads. A file that the user granted by its own name is not masked."""
        real = dict.fromkeys(Path(os.path.realpath(path)) if path.is_symlink() else path for path in found.private)
        wanted = (
            path for path in real if path not in self._grounds.reads and any(map(path.is_relative_to, self.roots))
        )
        # One that we cannot even look at may be opened by the command.
        return [
            path
            for path in wanted
            if os.path.isfile(path) or not os.access(path.parent, os.X_OK) or (path.is_dir() and path in found.private)
        ]

    def _confine_writes(
        self, found: Findings, established: dict[Identity, Path], trusted: list[Repository]
    ) -> list[Path]:
        """Gives the placeholders that it made."""
        root, protection = self._grounds.root, Protection(self.boundary, self._cleanup, self._notes)
        if not (self._grounds.tenant and self._grounds.tenant.lasting):
            self._expect_newborns(established, trusted)
        for place in found.shared:
            if not self._grounds.is_reopened(place):
                self.boundary.freeze(place, LINKED)
        for path in dict.fromkeys([*(root / name for name in PROTECTED_NAMES), *protected_paths(root)]):
            protection.protect(path, GIT_DATA if path.name == ".git" else FLOOR)
        if CAN_REMAP and not self.repository and root / ".git" in protection.placeholders:
            draft = self._grounds.scratch.folder()  # `git init` works, out of sight of Git outside
            self.boundary.mounts[root / ".git"] = Mount("write", draft)
            self._cleanup.callback(self._report_disarmed, adopt(draft, root))
        for path in found.protected:
            if path.name.lower() != ".git" or path in established.values():
                self.boundary.freeze(Path(os.path.realpath(path)), GIT_DATA if path.name == ".git" else FLOOR)
        for repository in trusted:
            for folder in repository.folders:
                if self.boundary.kind(folder) == "write":  # it has another name than `.git`
                    protection.protect(folder, GIT_DATA)
            for path, is_folder in repository.code_paths():
                if not self._grounds.root.is_relative_to(path):
                    protection.protect(path, shadow.WHY, is_folder)
        return protection.placeholders

    def _is_in_sight(self, repository: Repository) -> bool:
        """A nested `.git` file can point anywhere."""
        return all(self.boundary.kind(folder) != "hidden" for folder in repository.folders)

    def _open_git(self, veils: dict[Repository, Veil], placeholders: list[Path]) -> None:
        self.environment |= config_environment(shadow.SETTINGS)
        settings = (setting for repository in veils for setting in repository.settings())
        if any((found.scope, found.key, found.value) == ("global", "commit.gpgsign", "true") for found in settings):
            self._notes.append("Commits made in the sandbox are not signed, since signing keys are hidden from it.")
        if CAN_REMAP:
            temporary, scratch = self._grounds.temporary_worktrees, self._grounds.scratch
            view.open_for_writing(self.boundary, veils, placeholders, temporary, scratch, self._cleanup, self._notes)
        else:
            self.git_dirs = [folder for repository in veils for folder in repository.folders]
            for folder in self.git_dirs:
                self._cleanup.enter_context(shadow.restrained(folder))

    def _within(self, repository: Repository) -> str:
        """How the names of the repository's files that are in sight begin."""
        hidden = self.boundary.kind(repository.top) == "hidden" and repository == self.repository
        return f"{self._grounds.root.relative_to(repository.top)}/" if hidden else ""

    def _expect_newborns(self, established: dict[Identity, Path], trusted: list[Repository]) -> None:
        writable = [root for root in self.roots if self.boundary.kind(root) == "write"]
        self._cleanup.enter_context(self._grounds.newborns.expecting(established, trusted, writable))
        self._cleanup.callback(self._disarm, established, trusted, writable)

    def _disarm(self, established: dict[Identity, Path], trusted: list[Repository], writable: list[Path]) -> None:
        found = self._grounds.surveys.refresh(writable)
        entries = [path for path in (found or Findings()).protected if path.name.lower() == ".git"]
        self._report_disarmed(self._grounds.newborns.disarm(entries, established, trusted))

    def _report_disarmed(self, disarming: Iterator[str]) -> None:
        if names := list(disarming):
            self._notes.append(
                f"A command's own repository may hold only data. Now *{ASIDE}: {view.listing(names)}. {RECLAIM}"
            )
