"""Git calls that the sandbox is bound to fail or undo. Nobody is asked about those. What may work is let through."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from codesplash.permissions.access import Confinement
from codesplash.permissions.shell.call import Call, every
from codesplash.permissions.shell.git import Git
from codesplash.permissions.shell.options import Options
from codesplash.permissions.shell.script import analyze
from codesplash.permissions.shell.wrappers import PLAIN, SHELLS
from codesplash.sandbox.git.repository import repository_of
from codesplash.sandbox.git.settings import HARMLESS, TRACKING

APART = (
    "needs to write to .git, which only a command made of nothing but git calls may: no other program that writes, "
    "redirection to a file, $(…), -c, --exec or alias. Nothing ran. Send the Git part as a call of its own."
)
READ_ONLY = "needs to write to .git, and the sandbox is read-only."
USERS = "changes Git's setup in a way that the sandbox does not keep. Nothing ran. The user can run it themselves."
NEEDS_DATA = {
    *("add", "am", "branch", "checkout", "cherry-pick", "commit", "config", "fetch", "merge", "mv", "pull", "rebase"),
    *("reset", "restore", "revert", "rm", "stash", "switch", "tag", "remote add", "worktree add"),
    *("bisect start", "bisect good", "bisect bad", "bisect skip", "bisect run", "bisect reset"),
    *("notes add", "notes append", "notes copy", "notes remove"),
}
NEVER_KEPT = {
    *("remote set-url", "remote set-branches", "remote rename", "remote remove", "remote rm"),
    *("worktree remove", "worktree move", "worktree lock", "worktree unlock"),
    *("sparse-checkout set", "sparse-checkout add", "sparse-checkout init"),
}
ELSEWHERE = re.compile(r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|CONFIG\w*)=|HOME=")
UNKNOWN = "${unknown}"  # stands for each substitution
SUBSTITUTION = r"\$\([^()]*\)|`[^`]*`"


def find_futile(
    command: str, cwd: str, workspace: Path, confinement: Confinement, guards: Callable[[Path], bool]
) -> tuple[Call, str] | None:
    """The call, and the rest of a sentence about it. `guards` says whether a `.git` is one that the sandbox closes."""
    if (script := analyze(command, cwd)).opaque:
        script = analyze(re.sub(SUBSTITUTION, UNKNOWN, command), cwd)
    if any(ELSEWHERE.match(setting) for call in every(script.calls) for setting in call.settings):
        return None
    gits = [(call, Git(call)) for call in _in_place(script.calls) if call.program == "git"]
    founds = any(git.name in ("init", "clone") for _, git in gits)
    adds_tree = any((git.name, git.action) == ("worktree", "add") for _, git in gits)
    for call, git in gits:
        if git.name == "config" and git.options.has("--global --system") and _needs_data(git):
            return call, USERS
        unkept = _is_unkept(git) and not (git.name == "worktree" and (adds_tree or _may_be_temporary(call, git)))
        if not (unkept or (confinement != "git" and _needs_data(git))) or not (folder := _folder(call, git, workspace)):
            continue
        repository = repository_of(folder, Path.home().resolve())
        if repository and guards(repository.top / ".git") and (folder == repository.top or not founds):
            return call, USERS if unkept else READ_ONLY if confinement == "read-only" else APART
    return None


def writes_in_unknown_place(command: str, cwd: str) -> bool:
    """Whether it needs Git's data after a `cd` that cannot be followed, and so could not be judged beforehand."""
    calls = every(analyze(command, cwd).calls)
    return any(call.program == "git" and not call.cwd and _needs_data(Git(call)) for call in calls)


def _needs_data(git: Git) -> bool:
    """Whether it is of no use unless it may write Git's data."""
    idle = {"config": "-f --file --get --get-color --get-urlmatch", "tag": "-v --verify -n", "commit": "--short"}
    options = git.options
    dry = options.has(f"-h --help --dry-run {idle.get(git.name, '-n' * (git.name in ('add', 'rm', 'mv')))}")
    unclear = git.name in ("branch", "tag", "config", "stash") and options.unsure
    return bool(NEEDS_DATA & {git.name, f"{git.name} {git.action}"}) and not (dry or unclear or git.verb_only_reads())


def _is_unkept(git: Git) -> bool:
    if git.name != "config":
        return f"{git.name} {git.action}" in NEVER_KEPT and not git.options.has("-h --help")
    words = git.options.operands[git.action in ("set", "unset") :]
    if not _needs_data(git) or any(type(word) is not str for word in words):
        return False
    key, *values = words or [""]
    kept = (pattern for keys, pattern in (HARMLESS | TRACKING).items() if re.fullmatch(keys, key.lower()))
    return not any(not values or re.fullmatch(pattern, values[0]) for pattern in kept)


def _may_be_temporary(call: Call, git: Git) -> bool:
    """Whether the worktree that it names may be in the private /tmp, where nothing can be seen from here."""
    paths = [call.locate(word) for word in git.options.operands[1:2]]
    return any(not path or (path.startswith("/tmp/") and not os.path.lexists(path)) for path in paths)


def _in_place(calls: list[Call]) -> Iterator[Call]:
    """Those that run in the folder that is noted for them."""
    for call in calls:
        yield call
        if call.program in (*SHELLS, *PLAIN) and not Options(call.args[: call.own - 1]).has("-C --chdir"):
            yield from _in_place(call.inner)


def _folder(call: Call, git: Git, workspace: Path) -> Path | None:
    """Where it runs, if that is known, and is in the workspace already."""
    steps = git.globals.values("-C")
    if not call.cwd or git.globals.has("--git-dir --work-tree") or any(type(s) is not str or "\0" in s for s in steps):
        return None
    folder = Path(os.path.realpath(os.path.join(call.cwd, *map(os.path.expanduser, steps))))
    return folder if folder.is_relative_to(workspace) and os.path.isdir(folder) else None
