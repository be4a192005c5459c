"""The policy for a shell command: it is allowed only if every part of it is."""

import os
import shlex
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from codesplash.permissions.access import Access, Confinement, Decision
from codesplash.permissions.patterns import CommandPattern
from codesplash.permissions.rules import WRITERS, Action, Rule
from codesplash.permissions.shell import files
from codesplash.permissions.shell.call import Call, every
from codesplash.permissions.shell.dangerous import find_danger, is_device
from codesplash.permissions.shell.git import Git
from codesplash.permissions.shell.grants import command_grants
from codesplash.permissions.shell.readonly import only_reads, steering
from codesplash.permissions.shell.script import analyze
from codesplash.permissions.shell.wrappers import runner_length
from codesplash.permissions.situation import Place, Situation
from codesplash.permissions.verdicts import (
    PLANNING,
    by_default,
    by_rule,
    path_rules,
    sensitive_change,
    sensitive_read,
    write_floor,
)

MAX_QUOTED_WORDS, MAX_QUOTED_WORD = 8, 48
NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
UNCONFINED = "This turn is read-only and has no sandbox, so it runs only commands that are known to only read."


def decide_command(access: Access, at: Situation) -> Decision:
    command = _Command(access, at)
    decision = (
        write_floor(command.writes, at)
        or command.restriction("deny")
        or command.unfit_for_planning()
        or command.futility()
        or command.danger()
        or (sensitive_read(command.reads, at) if at.full_access else None)  # else the sandbox hides the file
        or sensitive_change(command.writes, at)
        or command.restriction("ask")
        or command.allowance()
    )
    if access.secrets and decision.verdict != "deny":
        given = f"The command would be given the secret{'s' * (len(access.secrets) > 1)} {', '.join(access.secrets)}."
        decision = Decision("ask", f"{given} {decision.reason}" if decision.verdict == "ask" else given)
    return replace(decision, confinement=command.confinement())


def is_dangerous(command: str, cwd: str) -> bool:
    """Whether the dangerous floor holds this command, whichever engine would run it."""
    return bool(_Command(Access("bash", command=command), Situation(cwd, ())).danger())


class _Command:
    def __init__(self, access: Access, at: Situation) -> None:
        self._tool, self._at, self._access = access.tool, at, access
        self._script = analyze(access.command or "", os.fspath(access.cwd or at.workspace))
        self._calls = calls = list(every(self._script.calls))
        self._redirects = [(call, word) for call in calls for word in call.outputs if word not in NOT_FILES]
        self._steered = next(filter(None, map(steering, calls)), None)
        self._plain = not (self._script.opaque or self._redirects or self._steered)
        self._proven = self._plain and all(map(only_reads, calls))
        self._guards = [*at.rules_for("deny", "read_file"), *at.rules_for("ask", "read_file")]
        self._targets = [path for call in calls for path in files.paths(call, [*call.outputs, *files.changed(call)])]
        self.writes = [Place.of(path) for path in dict.fromkeys(self._targets) if path not in NOT_FILES]
        named = (path for call in calls for path in files.paths(call, files.shown(call)))
        self.reads = (
            [Place.of(path) for path in named if os.path.lexists(path)] if self._guards or at.full_access else []
        )

    def restriction(self, action: Action) -> Decision | None:
        if rule := self._at.bare_rule(action, self._tool) or self._at.bare_rule(action, "bash"):
            return by_rule(rule, "every command")
        if rules := list(self._at.rules_for(action, "bash")):
            for call in self._calls:
                for words in _spellings(call, trusting=False):
                    for rule in rules:
                        if isinstance(rule.pattern, CommandPattern) and rule.pattern.may_match(words):
                            return by_rule(rule, _quote(call))
        return path_rules(action, self.reads, self.writes, self._at)

    def unfit_for_planning(self) -> Decision | None:
        """What only might write still runs, in the read-only sandbox, if there is a sandbox."""
        if self._proven:
            return None
        if self._at.mode != "plan":
            return Decision("deny", UNCONFINED) if self._at.read_only and self._at.full_access else None
        writes = self._redirects or any(files.changed(call) or _changes_git(call) for call in self._calls)
        return Decision("deny", PLANNING) if writes or self._at.full_access or find_danger(self._calls) else None

    def futility(self) -> Decision | None:
        access, at = self._access, self._at
        command, root = access.command or "", Path(at.workspace)
        if self._proven or at.full_access or access.typed or not access.guards or "git" not in command:
            return None
        from codesplash.permissions.futile import UNKNOWN, find_futile

        found = find_futile(command, os.fspath(access.cwd or root), root, self.confinement(), access.guards)
        return Decision("deny", f"{_quote(found[0]).replace(UNKNOWN, '$(…)')} {found[1]}") if found else None

    def danger(self) -> Decision | None:
        if found := find_danger(self._calls):
            return Decision("ask", f"Dangerous: {_quote(found[0])} {found[1]}.")
        if device := next(filter(is_device, self._targets), None):
            return Decision("ask", f"Dangerous: it writes to the device {device}.")
        if self._script.opaque and self._access.typed != "program":  # whose language need not be the shell's
            return Decision("ask", f"It has {self._script.opaque}, so it cannot be checked. Plain commands can be.")
        return None

    def allowance(self) -> Decision:
        at = self._at
        if rule := at.bare_rule("allow", self._tool) or at.bare_rule("allow", "bash"):
            return by_rule(rule, "every command")
        if self._access.typed:
            return by_default(at, "It is input for a running program, which may do anything with it.", [self._tool])
        if self._steered:
            return by_default(at, f"It sets {self._steered}, which can change what a program runs.")
        rules: list[Rule] = []
        needy = [part for call in self._script.calls for part in self._unallowed(call, rules)]
        if not needy and not self._redirects and not rules:
            return Decision("allow", "It only reads.")
        # A rule for a program says nothing of the files that the shell writes around it.
        unallowed = [word for call, word in self._redirects if not (rules or needy) or not self._may_write(call, word)]
        if unallowed:
            return by_default(at, f"It writes to {unallowed[0]}.")
        if not needy:
            return by_rule(rules[0], "this command")
        return by_default(at, f"{_quote(needy[0])} {self._worry(needy[0])}.", command_grants(needy))

    def confinement(self) -> Confinement:
        if self._access.typed:
            return "workspace"  # for its checkpoint: the program has its own confinement
        if self._proven or self._at.mode == "plan" or self._at.read_only or self._access.read_only:
            return "read-only"
        # Beside Git there may be what cannot write at all, as in `cd sub && git commit | tail`.
        others = (call for call in self._calls if not only_reads(call))
        return "git" if self._plain and all(map(_is_git, others)) else "workspace"

    def _unallowed(self, call: Call, used: list[Rule]) -> Iterator[Call]:
        """The parts of `call` that need approval. The rules that spare the others go into `used`."""
        rule = self._allow_rule(call)
        if rule and isinstance(rule.pattern, CommandPattern):
            used.append(rule)
            # `bash(timeout *)` must not allow all that `timeout` may run; `bash(timeout 5 make *)` names what it does.
            if runner_length(call) or len(rule.pattern.words) > call.own > 1:
                return
        elif not self._is_harmless(call):
            yield call
            if runner_length(call):
                return
        for inner in call.inner:
            yield from self._unallowed(inner, used)

    def _allow_rule(self, call: Call) -> Rule | None:
        spellings = _spellings(call, trusting=True)
        for rule in self._at.rules_for("allow", "bash"):
            if isinstance(rule.pattern, CommandPattern) and any(map(rule.pattern.matches, spellings)):
                return rule
        return None

    def _is_harmless(self, call: Call) -> bool:
        """Whether `call` only reads, and nothing that the sandbox would fail to hide."""
        if not only_reads(call):
            return False
        if self._at.full_access or not all(rule.pattern for rule in self._guards):
            named = any(not word.startswith("-") and not word.isdigit() for word in files.shown(call))
            # Unconfined, Git runs what the repository configures, and `ps` shows our environment.
            return not (named or files.searches(call) or (self._at.full_access and call.program in ("git", "ps")))
        # The sandbox hides what a deny rule names, but not its history.
        exposed = any(rule.action == "ask" or call.program == "git" for rule in self._guards)
        return not (exposed and files.searches(call))

    def _may_write(self, call: Call, word: str) -> bool:
        if not (path := call.locate(word)):
            return False
        place = Place.of(path)
        accepted = self._at.mode == "accept-edits" and self._at.holds(place)
        return accepted or bool(self._at.path_rule("allow", place, *WRITERS))

    def _worry(self, call: Call) -> str:
        if not only_reads(call):
            return "is not known to only read" if self._at.mode == "plan" else "may change things"
        return "would read with no sandbox" if self._at.full_access else "may read files that a rule guards"


def _spellings(call: Call, *, trusting: bool) -> list[list[str]]:
    """The ways to write `call` that a rule is tried on. One that forbids also looks past a folder and Git's flags."""
    if not call.words:
        return []
    spellings = [call.words] if trusting else [call.words, [call.program, *call.args]]
    if call.program == "git" and (git := Git(call)).globals.given and (git.is_plain or not trusting):
        spellings.append([spellings[-1][0], git.name, *git.args])
    return spellings


def _is_git(call: Call) -> bool:
    return call.program == "git" and call.is_standard and Git(call).is_builtin()


def _changes_git(call: Call) -> bool:
    return call.program == "git" and (git := Git(call)).is_plain and not git.only_reads()


def _quote(call: Call) -> str:
    """It is cut between words, since part of a credential would no longer be known for one."""
    shown = list(takewhile(lambda word: len(word) <= MAX_QUOTED_WORD, call.words[:MAX_QUOTED_WORDS]))
    return f"`{shlex.join(shown)}{' …' * (shown != call.words)}`"
