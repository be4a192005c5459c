"""The manual's page of every command and key, made from the registry and the key map."""

from collections.abc import Iterator
from typing import Any

from codesplash.commands.call import compiled
from codesplash.commands.registry import OPEN, Command, slash_commands, subcommands
from codesplash.tui.keymap import ACTIONS, KEYS

INTRODUCTION = """# Commands and keys

`scripts/update-reference` makes this page from the code. Each command's `--help` says what its options mean.
[Configuration](configuration.md) lists the settings. What is in `[brackets]` may be left out, `a|b` is a choice, and
`1..100` is a number in that range.

"Settings options" are `--config`, `--profile` and `--strict-config`. "Session options" are those of the first table,
less `--screen-reader`, `--doctor`, `--version` and `--worktree`.
"""
MAX_SHOWN_NUMBER = 1000  # a higher bound only keeps out nonsense
SETTINGS = ["-c|--config KEY=VALUE", "--profile PROFILE", "--strict-config"]
IN_A_SESSION = {"session": None, "session_id": None, "desk": None}


def reference() -> str:
    opening = _options(compiled(OPEN, session=None).params)
    shared = [each for each in opening if each in _options(compiled(subcommands()["acp"], session=None).params)]
    lines = [INTRODUCTION, "## Opening a session\n", "| Option | Meaning |\n|---|---|"]
    lines += (f"| {_code(option)} | {meaning} |" for option, meaning in opening.items())
    lines += ["\n## On the command line\n", "| `codesplash …` | What it does | Options |\n|---|---|---|"]
    lines += _rows(subcommands(), "", shared, session=None)
    lines += ["\n## In a session\n", "| Command | What it does | Options |\n|---|---|---|"]
    lines += _rows(slash_commands(), "/", shared, **IN_A_SESSION)
    lines += [
        "\n## Keys\n",
        "These are the actions that you can [bind](customizing.md).\n",
        "| Action | Keys |\n|---|---|",
    ]
    for action in ACTIONS:
        lines.append(f"| {action} | {', '.join(_code(key) for key, bound in KEYS.items() if bound == action)} |")
    return "\n".join(lines) + "\n"


def _rows(commands: dict[str, Command], mark: str, shared: list[str], **given: object) -> Iterator[str]:
    for name, command in sorted(commands.items()):
        parameters = compiled(command, **given).params
        arguments = (_argument(each) for each in parameters if each.param_type_name == "argument")
        own, options = list(_options(parameters)), []
        for label, group in (("Session options", shared), ("Settings options", SETTINGS)):
            if set(own) >= set(group):
                own, options = [each for each in own if each not in group], [label]
        options += map(_code, own)
        yield f"| {_code(' '.join([mark + name, *arguments]))} | {command.summary} | {', '.join(options)} |"


def _options(parameters: list[Any]) -> dict[str, str]:
    options = (each for each in parameters if each.param_type_name == "option")
    return {f"{'|'.join(sorted(each.opts, key=len))} {_value(each)}".rstrip(): each.help or "" for each in options}


def _argument(parameter: Any) -> str:
    value = _value(parameter) or parameter.name.upper()
    return value if parameter.required or value.startswith("[") else f"[{value}]"


def _value(parameter: Any) -> str:
    """Its choices, its placeholder, or its range."""
    kind = parameter.type
    if choices := getattr(kind, "choices", None):
        return "|".join(choices)
    if parameter.metavar or not hasattr(kind, "max"):
        return parameter.metavar or ""
    return f"{kind.min}..{kind.max}" if kind.max and kind.max <= MAX_SHOWN_NUMBER else "N"


def _code(text: str) -> str:
    return "`" + text.replace("|", "\\|") + "`"
