"""Rules, written `tool` or `tool(pattern)`."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from codesplash.base.errors import UsageError
from codesplash.permissions.patterns import CommandPattern, HostPattern, PathPattern
from codesplash.protocol.tool_names import check_tool_name

Action = Literal["allow", "ask", "deny"]
Source = Literal["flags", "project", "user", "grants", "managed"]
Pattern = CommandPattern | PathPattern | HostPattern

ACTIONS: tuple[Action, ...] = ("deny", "ask", "allow")  # the strongest first
WRITERS = ("write_file", "edit_file", "apply_patch")
PATTERNS: dict[str, Callable[[str], Pattern]] = {
    "bash": CommandPattern.parse,
    "web_fetch": HostPattern.parse,
    **dict.fromkeys(("read_file", *WRITERS), PathPattern.parse),
}


class RuleSet(Struct, frozen=True):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Rule(Struct, frozen=True):
    text: str
    tool: str
    pattern: Pattern | None
    action: Action
    source: Source
    unreviewed: bool = False  # a project's allow rule, which does not yet open the web or a sensitive file

    def is_for(self, tool: str) -> bool:
        """`server/*` stands for every tool of an MCP server."""
        return self.tool == tool or (self.tool[-1] == "*" and tool.startswith(self.tool[:-1]))

    def __str__(self) -> str:
        return f"{self.action} {self.text} ({self.source})"


def parse_rule(text: str, action: Action = "allow", source: Source = "flags") -> Rule:
    shape = re.fullmatch(r"\s*([\w.-]+/\*|[\w./-]+)(?:\(\s*([^\s\0][^\0]*?)\s*\))?\s*", text, re.ASCII)
    try:
        if not shape:
            raise ValueError("write `tool` or `tool(pattern)`, such as bash(git status *)")
        tool, pattern = shape.groups()
        check_tool_name(tool)
        if pattern and tool not in PATTERNS:
            raise ValueError(f"only these tools take a pattern: {', '.join(PATTERNS)}")
        return Rule(text, tool, PATTERNS[tool](pattern) if pattern else None, action, source)
    except ValueError as problem:
        raise UsageError(f"Bad permission rule {text!r}: {str(problem)[0].lower()}{str(problem)[1:]}.") from None


def parse_rules(rules: RuleSet, source: Source) -> list[Rule]:
    return [parse_rule(text, action, source) for action in ACTIONS for text in dict.fromkeys(getattr(rules, action))]


def conflicts(rules: list[Rule]) -> list[tuple[Rule, Rule]]:
    """Each rule that can never apply, with the stronger rule that covers all that it does."""
    found = []
    for weak in rules:
        stronger = (rule for rule in rules if ACTIONS.index(rule.action) < ACTIONS.index(weak.action))
        if strong := next((rule for rule in stronger if _covers(rule, weak)), None):
            found.append((weak, strong))
    return found


def _covers(wide: Rule, narrow: Rule) -> bool:
    if wide.tool != narrow.tool and not (wide.pattern and wide.tool in WRITERS and narrow.tool in WRITERS):
        return False
    match wide.pattern, narrow.pattern:
        case CommandPattern() as outer, CommandPattern(words, tail) if tail is None or outer.tail is not None:
            return outer.matches([*words, tail] if tail else words)
        case HostPattern() as outer, HostPattern(host, port):
            return outer.matches(host, port or 0)
        case PathPattern(outer_glob), PathPattern(glob) if outer_glob.endswith("**"):
            return glob.startswith(outer_glob.removesuffix("**"))
        case PathPattern() as outer, PathPattern(glob) if not re.search(r"[*?\[{\\]", glob):
            return outer.matches(glob, "")
    return wide.pattern in (None, narrow.pattern)
