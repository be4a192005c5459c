"""What a command sees of Git: the user's identity, a truthful status, and if approved, a Git folder to write to."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from codesplash.base.git import GitError
from codesplash.permissions.protected import PLAN_FILE
from codesplash.permissions.sensitive import is_sensitive
from codesplash.sandbox.boundary import Boundary, Mount
from codesplash.sandbox.git import index
from codesplash.sandbox.git.repository import Repository, Setting, read_settings, stamp
from codesplash.sandbox.git.settings import IDENTITY, PREFERENCES, format_config, global_list, select
from codesplash.sandbox.git.shadow import Shadow
from codesplash.sandbox.masks import Veil
from codesplash.sandbox.scratch import Scratch, remove_tree
from codesplash.streams.will import Will

MAX_NAMED = 12


def expose_repository(boundary: Boundary, repository: Repository, workspace: Path) -> None:
    """Shows the Git folders, and the files above the workspace that Git needs to judge those in it."""
    for folder in repository.folders:
        boundary.expose(folder)
    above = [folder for folder in workspace.parents if folder.is_relative_to(repository.top)]
    for path in (folder / name for folder in above for name in (".git", ".gitignore", ".gitattributes")):
        if not path.is_symlink():
            boundary.expose(path)
    alternates = repository.common_dir / "objects/info/alternates"
    for line in os.fsdecode(alternates.read_bytes()).splitlines() if alternates.is_file() else ():
        if os.path.basename(store := os.path.realpath(alternates.parent.parent / line)) == "objects":
            boundary.expose(store)


def global_files(settings: tuple[Setting, ...], scratch: Scratch, hidden: Iterable[Path]) -> dict[str, Path]:
    """Stand-ins for the user's global Git files, by their names below the home folder."""
    # In a repository that a command makes, nothing else would keep a masked file from being committed empty.
    names = sorted({_pattern(path.name) for path in hidden if is_sensitive(path.name)})
    contents = {
        ".gitconfig": format_config(select((found for found in settings if found.scope == "global"), PREFERENCES)),
        ".config/git/ignore": b"\n".join([global_list(settings, "core.excludesfile", "ignore"), *names]).strip(),
        ".config/git/attributes": global_list(settings, "core.attributesfile", "attributes"),
    }
    return {name: scratch.file(content) for name, content in contents.items() if content}


def settings_in(workspace: Path, repository: Repository | None) -> tuple[Setting, ...]:
    return repository.settings() if repository else read_settings(workspace)


def overlook(boundary: Boundary, repository: Repository, names: list[str], within: str, scratch: Scratch) -> None:
    """Shows an index in which `names`, and all outside `within`, count as unchanged."""
    real = repository.git_dir / "index"
    if (names or within) and boundary.kind(real) == "read" and real.is_file():
        purpose = f"index-{hash(repository)}"
        marked = scratch.root / f"{purpose}_{hash((stamp(real), within, *names))}"
        if not marked.exists():
            for outdated in scratch.root.glob(f"{purpose}_*"):
                outdated.unlink()
            shutil.copy2(real, marked)
            with suppress(GitError):  # then it is as useless to the command
                index.skip(repository, marked, set(names), within)
        boundary.mounts[real] = Mount("read", marked, boundary.above(real)[1].why)


def open_for_writing(
    boundary: Boundary,
    veils: dict[Repository, Veil],
    placeholders: list[Path],
    temporary_worktrees: Callable[[Path], list[Path]],
    scratch: Scratch,
    cleanup: ExitStack,
    notes: list[str],
) -> None:
    """Gives each repository in `veils` a private Git folder, which `cleanup` settles."""
    copies = scratch.folder()
    cleanup.callback(remove_tree, copies)
    shadows: dict[Path, Shadow] = {}
    for repository in veils:
        for folder in repository.folders:
            if folder not in shadows:
                (copy := copies / str(len(shadows))).mkdir()
                shadows[folder] = Shadow(folder, copy, repository.top, temporary_worktrees(folder))
                cleanup.callback(temporary_worktrees, folder)  # so that a new one is known before its files can go
    excluded: dict[Path, list[str]] = {}
    for repository, veil in veils.items():
        own = shadows[repository.git_dir]
        if veil.tracked:
            marked = index.skip(repository, own.copy / "index", set(veil.tracked), "")
            own.before_index_returns = partial(index.unskip, repository, names=marked)
        # `git stash -u` would fail halfway on what it cannot remove.
        fixed = [str(path.relative_to(repository.top)) for path in placeholders if path.is_relative_to(repository.top)]
        excluded.setdefault(repository.common_dir, []).extend([*veil.untracked, *fixed])
        # The identity may come from an `includeIf` for this very repository.
        identity = dict(select(repository.settings(), IDENTITY))
        shadows[repository.common_dir].underlay(format_config(identity.items()))
    for folder, names in excluded.items():
        patterns = [b"**/" + PLAN_FILE.encode(), *(b"/" + _pattern(name) for name in names)]
        shadows[folder].append("info/exclude", b"\n".join(patterns))
    for _, shadow in sorted(shadows.items()):
        shadow.mount(boundary)
        cleanup.callback(notes.extend, _settle(shadow))
    # Refs move at once, so after a kill `HEAD` and the index must still follow them.
    cleanup.callback(Will(partial(_settle_all, list(shadows.values())), [scratch.lock]).revoke)


def _settle_all(shadows: list[Shadow]) -> None:
    for shadow in shadows:
        list(_settle(shadow))


def _settle(shadow: Shadow) -> Iterator[str]:
    try:
        left = list(shadow.settle())
    except (OSError, GitError) as problem:
        left = [f"some ({problem})"]
    if left:
        yield (
            f"These changes in {shadow.real} were not kept: {listing(left)}. Commands may change only Git's data, "
            "upstream branches and a few plain settings; the user can change the rest."
        )


def listing(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (" and more" if len(names) > MAX_NAMED else "")


def _pattern(name: str) -> bytes:
    return os.fsencode(re.sub(r"[\\*?\[!# ]", r"\\\g<0>", name).replace("\n", "?"))
