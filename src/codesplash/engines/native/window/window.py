"""Decides when the conversation is shortened, and how. It takes rare, large steps, so the cache holds between them."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec import Struct

from codesplash.base.errors import UserError
from codesplash.base.text import wellformed
from codesplash.config.model import EngineTable
from codesplash.engines.native.providers.catalog import Model
from codesplash.engines.native.transcript import Transcript
from codesplash.engines.native.window.carrying import carried, parts_of
from codesplash.engines.native.window.gauge import BYTES, Gauge, size
from codesplash.engines.native.window.pruning import cut_refused, prune_old, recent, squeeze_latest, unanswered
from codesplash.engines.native.window.summary import MAX_TOKENS, Ask, summarize
from codesplash.protocol.events import ContextCompacted, Emit, Noted, Warned
from codesplash.protocol.messages import Image, Message, Prompt, Reply, Text
from codesplash.streams.lifecycle import Lifecycle
from codesplash.tools.outputs import MAX_SHOWN_CHARS, Outputs

# Shares of the room for messages.
FULL = 0.85  # above it, something is done
PRUNED_ENOUGH = 0.5  # above it, pruning would soon be needed again
STEP = 0.15  # the least growth between two compactions, while the request still fits
RECENT, LATEST = 0.2, 0.45  # kept as it is; the same, if the model has yet to answer it
SUMMARY, RESULT = 0.15, 0.25

MIN_ROOM = 1500
AFTER_OVERFLOW = 0.8  # of the rejected request: what the window is taken to hold, for the rest of the turn
WAYS_ON = "Send a shorter prompt, choose a model with a larger window with /model, or start again with /new."


class Compaction(Struct, frozen=True):
    """One that has not been applied. With no summary, it only shortens messages."""

    basis: tuple[Message, ...]  # the transcript that it was made from
    old: Sequence[Message]
    kept: Sequence[Message]
    summary: str = ""


class Window(Struct):
    settings: EngineTable
    transcript: Transcript
    gauge: Gauge
    outputs: Outputs
    model: Callable[[], Model]
    ask: Ask
    notes: Callable[[], str]
    emit: Emit
    lifecycle: Lifecycle
    current: tuple[Text | Image, ...] = ()  # the running turn's prompt, and its steering
    preview: Compaction | None = None  # that the user is looking at
    _ceiling: float = float("inf")
    _not_before: float = 0

    @property
    def budget(self) -> int:
        """The tokens that a request may have."""
        model = self.model()
        return max(model.context_window - model.output_reserve, model.context_window // 2)

    @property
    def room(self) -> float:
        """The size that the messages may have."""
        return max(MIN_ROOM, min(self.budget / self.gauge.ratio, self._ceiling) - self.gauge.fixed)

    @property
    def chars(self) -> int:
        """The room as the model's window gives it, which does not vary from step to step."""
        return max(MIN_ROOM, self.budget - self.gauge.fixed) * BYTES

    @property
    def tokens(self) -> int:
        return self.gauge.tokens(self.gauge.fixed + self.gauge.size_of(self.transcript.messages)) + self.gauge.surplus

    def end_turn(self) -> None:
        self.current, self._ceiling, self._not_before = (), float("inf"), 0

    async def make_room(self) -> None:
        """Before each request. With `recover`, that makes at most two compactions between two steps."""
        room, messages = self.room, self.transcript.messages
        self.outputs.limit = min(MAX_SHOWN_CHARS, int(room * RESULT * BYTES) // 500 * 500)
        if not self.settings.auto_compact:
            return
        if (used := self._used()) > max(room * FULL, min(room, self._not_before)):
            try:
                if compaction := await self._plan(messages):
                    self.apply(compaction)
            except UserError as problem:
                cause = f"The conversation could not be compacted, and is as it was. {str(problem).splitlines()[0]}"
                if used > room:
                    raise UserError(f"{cause}\nTry /compact. Or else: {WAYS_ON}") from None
                self.emit(Warned(cause))
            self._not_before = self._used() + room * STEP
        if (needed := self.tokens - self.gauge.surplus) > (window := self.model().context_window):
            raise UserError(f"This needs about {needed:,} tokens, and the model's window holds {window:,}.\n{WAYS_ON}")

    async def recover(self) -> bool:
        """After the provider has found a request too long. Says whether there is a shorter one to try."""
        messages = self.transcript.messages[:-1]  # without the mark of that rejection
        if not self.settings.auto_compact:
            self.emit(Warned("codesplash.autoCompact is off. /compact shortens the conversation."))
            return False
        self._ceiling = (self.gauge.fixed + size(*messages)) * AFTER_OVERFLOW
        try:
            compaction = await self._plan(messages)
        except UserError as problem:
            self.emit(Warned(f"The conversation could not be compacted. {str(problem).splitlines()[0]}"))
            return False
        if compaction:
            self.apply(compaction)
        return bool(compaction)

    async def propose(self, wishes: str) -> Compaction:
        """For `/compact`."""
        try:
            if compaction := await self._plan(self.transcript.messages, wishes, manual=True):
                return compaction
        except asyncio.CancelledError:
            self.emit(Noted("Stopped. The conversation is as it was."))
            raise
        raise UserError("There is nothing to compact yet.")

    def apply(self, compaction: Compaction) -> None:
        if compaction.basis is not self.transcript.messages:
            raise UserError("The conversation has changed since that summary was written. Run /compact again.")
        before, messages = self.tokens, list(compaction.kept)
        if compaction.summary:
            summary = wellformed(compaction.summary)
            messages.insert(0, Prompt(carried(compaction.old, summary, self.current, self.notes(), self.room)))
        self.transcript.compact(messages)
        self.preview = None
        self.gauge.rewritten(f"The conversation was {'summarized' if compaction.summary else 'shortened'}.")
        self.emit(ContextCompacted("summary" if compaction.summary else "prune", before, self.tokens))
        self.lifecycle.tell("compaction.after", transition={"from": before, "to": self.tokens})

    def _used(self) -> float:
        return self.gauge.size_of(self.transcript.messages) + self.gauge.surplus / self.gauge.ratio

    async def _plan(self, messages: Sequence[Message], wishes: str = "", manual: bool = False) -> Compaction | None:
        basis, room, whole = self.transcript.messages, self.room, size(*messages)
        squeezed = squeeze_latest(cut_refused(messages, self.current, room), room * (LATEST - 0.05), self.outputs)
        cut, only_prunes = self._cut(squeezed, whole), self.settings.compaction_strategy == "prune"
        summarizable = cut > 0 and not only_prunes
        # A trial in memory, as a summary would make the stubs' references pointless.
        gain = whole - size(*await prune_old(squeezed, cut, Outputs()))
        summarizes = summarizable and (manual or self._used() - gain > room * PRUNED_ENOUGH or gain < room * STEP)
        if not summarizes and gain <= (0 if manual or self._used() > room else room * STEP):
            return None
        await self.lifecycle.insist("compaction.before", reason="manual" if manual else "automatic")
        if summarizes:
            self.emit(Noted("Summarizing the conversation…"))
            tokens = min(MAX_TOKENS, self.gauge.tokens(int(room * SUMMARY)))
            piece = int((room + self.gauge.fixed) * FULL * BYTES) - 1000
            summary = await summarize(messages[:cut], wishes, self.ask, piece, tokens)
            return Compaction(basis, messages[:cut], _without_last_rejection(squeezed[cut:]), summary)
        return Compaction(basis, (), _without_last_rejection(await prune_old(squeezed, cut, self.outputs)))

    def _cut(self, messages: Sequence[Message], whole: int) -> int:
        """Where the messages that stay as they are begin."""
        room, fresh, ours = self.room, unanswered(messages), set(map(id, self.current))
        cut = min(recent(messages, min(room * RECENT, whole / 3)), max(fresh, recent(messages, room * LATEST)))
        holding = (at for at in range(fresh, cut) if ours.intersection(map(id, parts_of([messages[at]]))))
        return next(holding, cut)


def _without_last_rejection(messages: Sequence[Message]) -> Sequence[Message]:
    """It was of a longer request."""
    return messages[:-1] if messages and isinstance(messages[-1], Reply) and messages[-1].rejected else messages
