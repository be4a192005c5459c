"""Works out what taking checkpoints back would do to the files as they are now. It changes nothing."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from msgspec import Struct

from codesplash.checkpoints.ledger import Change, Checkpoint, State
from codesplash.checkpoints.merging import merge
from codesplash.checkpoints.objects import Lost, Objects
from codesplash.checkpoints.places import Place

CHANGED_SINCE = "it has changed since"


class Reversal(Struct):
    changes: list[Change] = []  # from what is there now
    merged: list[str] = []  # those that keep a later edit
    conflicts: dict[str, str] = {}  # left alone, each with the reason
    excluded: dict[str, str] = {}


class Conflict(Exception):
    pass


def reversal(
    checkpoints: Iterable[Checkpoint], root: Path, objects: Objects, forbidden: Callable[[Path], str]
) -> Reversal:
    """`checkpoints` come oldest first. `forbidden` gives the reason why a path may not be written, if there is one."""
    result, chains = Reversal(), dict[str, list[Change]]()
    for checkpoint in checkpoints:
        for change in checkpoint.changes:
            if checkpoint.root == str(root):
                chains.setdefault(change.file, []).append(change)
            else:
                result.excluded[f"{checkpoint.root}/{change.name}"] = "the session has left that folder"
    steps: dict[str, Change] = {}
    for file, chain in sorted(chains.items()):
        name, excluded = chain[0].name, next((change.excluded for change in chain if change.excluded), "")
        if reason := excluded or _outside(file) or forbidden(root / file):
            if excluded or chain[0].before or not chain[-1].is_folder:  # the plan's new folder stays unremarked
                result.excluded[name] = reason
            continue
        try:
            wanted = now = Place(root, file, objects).state()
            for change in reversed(chain):
                wanted = _before(change, wanted, objects)
            if wanted and wanted.blob:
                objects.get(wanted.blob)
        except (Conflict, OSError) as problem:
            result.conflicts[name] = str(problem).removeprefix(f"{file}: ") or CHANGED_SINCE
        except Lost:
            result.excluded[name] = "its stored copy is damaged"
        else:
            if wanted != now:
                steps[file] = Change(chain[0].path, now, wanted)
                result.merged += [name] * (_content(wanted) != _content(chain[0].before))
    _drop_blocked(steps, root, result)
    result.changes = list(steps.values())
    return result


def _outside(file: str) -> str:
    return "it is outside the workspace" * (file.startswith("/") or ".." in file.split("/"))


def _content(state: State | None) -> tuple[int, str] | None:
    return (stat.S_IFMT(state.mode), state.blob) if state else None


def _before(change: Change, now: State | None, objects: Objects) -> State | None:
    """`now`, less this change. A later change of the mode stays, like one of other lines."""
    before, after = change.before, change.after
    if not (now and before and after and stat.S_IFMT(now.mode) == stat.S_IFMT(before.mode) == stat.S_IFMT(after.mode)):
        if _content(now) not in (_content(after), _content(before)):
            raise Conflict
        return before if _content(now) == _content(after) else now
    mode = before.mode if now.mode == after.mode else now.mode
    if now.blob in (after.blob, before.blob):
        return State(mode, before.blob)
    if stat.S_ISLNK(mode) or (joined := merge(*(objects.get(each.blob) for each in (after, now, before)))) is None:
        raise Conflict
    return State(mode, objects.hold(joined))


def _drop_blocked(steps: dict[str, Change], root: Path, result: Reversal) -> None:
    """A folder stays while anything is left in it, and nothing is made where a file or link stands in the way."""
    for file, step in sorted(steps.items(), reverse=True):
        if step.before and step.before.is_folder and not (step.after and step.after.is_folder):
            inner = (steps.get(f"{file}/{name}") for name in os.listdir(root / file))
            if not all(each and not each.after for each in inner):
                del steps[file]
                result.conflicts |= {step.name: "a folder with other files is there now"} if step.after else {}
    for file, step in sorted(steps.items()):
        if step.after and any(_blocks(str(folder), steps, root) for folder in PurePosixPath(file).parents[:-1]):
            del steps[file]
            result.conflicts[step.name] = "its folder is no longer a folder"


def _blocks(folder: str, steps: dict[str, Change], root: Path) -> bool:
    if step := steps.get(folder):
        return not (step.after and step.after.is_folder)
    return os.path.islink(root / folder) or (os.path.lexists(root / folder) and not os.path.isdir(root / folder))
