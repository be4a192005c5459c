"""The Git settings that pass the boundary, in either direction. All others could name a program, or hold a token."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from codesplash.base.git import git
from codesplash.sandbox.git.repository import Setting, split_setting

Pairs = list[tuple[str, str]]

IDENTITY = r"(user|author|committer)\.(name|email)"
# From the user's global configuration to commands. Signing is left out, since the keys are hidden.
PREFERENCES = (
    rf"{IDENTITY}|init\.defaultbranch|core\.(autocrlf|eol|safecrlf|hookspath|quotepath|whitespace)|safe\.directory"
    r"|(pull|rebase|rerere|branch|filter\.lfs)\..*|push\.(default|autosetupremote)|fetch\.prune"
    r"|merge\.(ff|conflictstyle)|diff\.(algorithm|renames)"
)
NETWORK_URL = r"(https?|ssh|git)://\w[^\s]*|\w[\w.-]*@\w[\w.-]*:[\w~/][^\s]*"
REFSPEC = r"\+?refs/[^\s]*"
SWITCH = r"(?i:true|false|yes|no|on|off|1|0)"
# From a command to a repository that was there before it.
TRACKING = {
    r"branch\..+\.(remote|pushremote)": r"[\w.-]+",  # checked against the remotes too, or Git takes it for a path
    r"branch\..+\.merge": REFSPEC,
    r"branch\..+\.rebase": rf"{SWITCH}|merges",
    r"(remote|submodule)\..+\.url": NETWORK_URL,
    r"remote\..+\.fetch": REFSPEC,
    r"submodule\..+\.active": SWITCH,
}
# These too, which may replace a value. None names a program, a path or an address.
HARMLESS = {
    IDENTITY: r".*",
    r"core\.(autocrlf|eol|filemode|ignorecase|quotepath)": rf"{SWITCH}|input|lf|crlf|native",
    r"pull\.(rebase|ff)|merge\.(ff|conflictstyle)": rf"{SWITCH}|merges|only|merge|z?diff3",
    r"rebase\.auto(stash|squash)|push\.autosetupremote|fetch\.prune|rerere\.enabled": SWITCH,
}
# Also in one that the command made.
FOUNDING = TRACKING | HARMLESS
FOUNDING |= {
    r"core\.repositoryformatversion|extensions\.(objectformat|refstorage)|remote\..+\.partialclonefilter": r"[\w:=]+",
    r"core\.(bare|logallrefupdates|precomposeunicode|symlinks)": SWITCH,
    r"remote\..+\.promisor|commit\.gpgsign": SWITCH,
    r"remote\..+\.url": r"[/.][^:]*",
    r"remote\..+\.tagopt": r"--(no-)?tags",
    r"submodule\.active": r"\.",
}


def is_safe(key: str, value: str, allowed: dict[str, str], remotes: Collection[str]) -> bool:
    if key.endswith("remote") and value not in (".", *remotes):
        return False
    return any(re.fullmatch(keys, key) and re.fullmatch(values, value) for keys, values in allowed.items())


def remotes_in(pairs: Pairs, allowed: dict[str, str] | None = None) -> set[str]:
    """The names that have an address, and with `allowed`, a safe one."""
    urls = (pair for pair in pairs if re.fullmatch(r"remote\..+\.url", pair[0]))
    return {key[len("remote.") : -len(".url")] for key, url in urls if not allowed or is_safe(key, url, allowed, ())}


def parse_config(content: bytes, workspace: Path) -> Pairs:
    listing = git(workspace, "config", "--file", "-", "--no-includes", "--list", "-z", input=content)
    return [split_setting(entry) for entry in os.fsdecode(listing).split("\0")[:-1]]


def format_config(pairs: Iterable[tuple[str, str]]) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = []
    for key, value in pairs:
        heading, _, name = key.rpartition(".")
        section, dot, subsection = heading.partition(".")
        lines.append(f"[{section}{dot and ' ' + quoted(subsection)}]\n\t{name} = {quoted(value)}\n")
    return os.fsencode("".join(lines))


def select(settings: Iterable[Setting], keys: str) -> Pairs:
    return [(setting.key, setting.value) for setting in settings if re.fullmatch(keys, setting.key)]


def global_list(settings: Iterable[Setting], key: str, name: str) -> bytes:
    """The user's own list of ignore patterns or attributes."""
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", name)
    with suppress(OSError):
        return Path(dict(select(settings, key)).get(key, default)).expanduser().read_bytes()
    return b""
