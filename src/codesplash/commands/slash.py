"""Runs a line that starts with a slash."""

import shlex
from collections.abc import Awaitable
from difflib import get_close_matches

import msgspec

from codesplash.base.errors import UsageError, UserError
from codesplash.commands.call import parse
from codesplash.commands.registry import find, slash_commands
from codesplash.commands.results import Data, Result, Switch
from codesplash.protocol.ops import Submit
from codesplash.session.session import Session
from codesplash.store.lock import InUse
from codesplash.streams.tasks import in_thread


async def run_slash(line: str, session: Session, **given: object) -> Result:
    """`given` is whatever else the front end offers its commands."""
    commands, words = slash_commands(), line[1:].split()
    found = find(commands, words)
    if (not found or commands[found[0]].yields) and await _is_own(words[0], session):
        session.dispatcher.submit(Submit(line))  # the engine fills it in, within its turn
        return None
    if not found:
        guess = "".join(f" Did you mean /{name}?" for name in get_close_matches(words[0], commands, 1))
        raise UsageError(f"There is no command /{words[0]}.{guess} To send it as a message, put a space before it.")
    name, command = found[0], commands[found[0]]
    rest = line.split(None, len(name.split()))[-1] if found[1] else ""
    try:
        arguments = ["--", rest] if command.free_text and rest not in ("", "--help") else shlex.split(rest)
    except ValueError as problem:
        raise UsageError(f"{problem} in {line}") from None
    call = parse(command, f"/{name}", arguments, session=session, session_id=None, typed=(f"/{name}", rest), **given)
    beside = command.slow and not (command.restores and "--apply" in arguments)
    try:
        ran = await in_thread(call.run) if beside else call.run()
        result = call.as_data(await ran if isinstance(ran, Awaitable) else ran)
    except InUse as problem:
        if problem.folder == session.history.folder:
            raise UserError("That is the session that you are in. Leave it first, with /new.") from None
        raise
    if call.json and isinstance(result, Data) and not isinstance(result.shown, Switch):
        return msgspec.json.format(msgspec.json.encode(result.value)).decode()
    return result


async def _is_own(name: str, session: Session) -> bool:
    """Whether a template, a skill or a server's prompt has this name."""
    native = session.engine.name == "codesplash"
    if native and (servers := session.native("MCP").integrations.servers) and await servers.prompter(f"/{name}"):
        return True
    return native and any(each.name == name for each in await session.native("skills").briefing.survey())
