"""Shortens tool results and refused prompts, and finds where a conversation can be cut."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from codesplash.base.text import middle_cut
from codesplash.context.standing import is_standing
from codesplash.engines.native.window.gauge import BYTES, size
from codesplash.protocol.messages import Image, Message, Prompt, Reply, Text, ToolResult
from codesplash.tools.outputs import Outputs

STUB_CHARS = 240
WORTH_PRUNING_CHARS = 2 * STUB_CHARS
REFUSED = 0.1  # of the room


def unanswered(messages: Sequence[Message]) -> int:
    """Where what the model has yet to answer begins, with the calls whose results it holds."""
    for at in reversed(range(len(messages))):
        if isinstance(reply := messages[at], Reply) and not reply.rejected:
            return at if reply.calls else at + 1
    return 0


def recent(messages: Sequence[Message], room: float) -> int:
    """Where the longest ending that fits begins. It never parts a result from its call."""
    start = len(messages)
    for at in reversed(range(len(messages))):
        if (room := room - size(messages[at])) < 0:
            break
        if not isinstance(messages[at], ToolResult):
            start = at
    return start


async def prune_old(messages: Sequence[Message], end: int, outputs: Outputs) -> list[Message]:
    """The results before `end` become stubs. A skill's is instructions, and stays."""
    skills = {call.id for each in messages if isinstance(each, Reply) for call in each.calls if call.name == "skill"}

    async def stub(message: Message) -> Message:
        if not isinstance(message, ToolResult) or message.call_id in skills:
            return message
        await asyncio.sleep(0)  # there may be a thousand, and keys must not wait for them all
        text = outputs.present(message.text, STUB_CHARS) if len(message.text) > WORTH_PRUNING_CHARS else message.text
        return replace(message, text=text + "\n[Its image is no longer shown.]" * bool(message.images), images=())

    return [*[await stub(each) for each in messages[:end]], *messages[end:]]


def cut_refused(messages: Sequence[Message], current: Sequence[Text | Image], room: float) -> list[Message]:
    """An earlier prompt that no request could hold keeps only its ends. No work came of it, so it needs no summary."""
    start, ours = unanswered(messages), set(map(id, current))

    def cut(part: Text | Image) -> Text | Image:
        if isinstance(part, Image) or id(part) in ours or is_standing(part) or size(part) <= room:
            return part
        return replace(part, text=middle_cut(part.text, int(room * BYTES * REFUSED)))

    rest = (Prompt(tuple(map(cut, each.content))) if isinstance(each, Prompt) else each for each in messages[start:])
    return [*messages[:start], *rest]


def squeeze_latest(messages: Sequence[Message], room: float, outputs: Outputs) -> list[Message]:
    """Results that the model has yet to see share `room`, if together they are over it."""
    start = unanswered(messages)
    results = [each for each in messages[start:] if isinstance(each, ToolResult)]
    if size(*results) <= room:
        return list(messages)
    share = max(STUB_CHARS, int(room * BYTES / len(results)) - STUB_CHARS)
    return [
        replace(each, text=outputs.present(each.text, share)) if at >= start and isinstance(each, ToolResult) else each
        for at, each in enumerate(messages)
    ]
