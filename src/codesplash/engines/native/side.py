"""Model calls beside the conversation: with no tools, a deadline and a token cap, and counted in its usage."""

import asyncio

from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.config.model import Config
from codesplash.engines.engine import CutShort
from codesplash.engines.native.providers.catalog import Model
from codesplash.protocol.events import ContextCompacted, Emit, Event, Usage, UsageUpdated
from codesplash.protocol.messages import Message, Prompt, Reply, Request, Text


class SideCalls:
    """The conversation's own client emits through `relay`, so that its totals include what was spent here."""

    def __init__(self, config: Config, session_id: str, emit: Emit, spent: Usage, context_tokens: int = 0) -> None:
        self._config, self._session_id, self._emit = config, session_id, emit
        self._main = UsageUpdated(spent, context_tokens)
        self._aside = Usage()

    def relay(self, event: Event) -> None:
        if isinstance(event, UsageUpdated):
            self._main, event = event, replace(event, usage=event.usage + self._aside)
        elif isinstance(event, ContextCompacted):
            self.resize(event.tokens_after)
        self._emit(event)

    def resize(self, context_tokens: int) -> None:
        """The conversation has another size, which no request has measured."""
        self._main = replace(self._main, context_tokens=context_tokens)

    def count(self, spent: Usage, model: str = "") -> None:
        """Adds what was spent beside the conversation, such as by a child agent."""
        self._aside += spent
        self._emit(replace(self._main, usage=self._main.usage + self._aside, model=model or self._main.model))

    async def ask(
        self, model: Model, system: str, prompt: str, *, max_tokens: int, seconds: float, if_cut: str | None = None
    ) -> str:
        """The reply's text. Nothing is shown or stored. Every failure is a `UserError`; to stop it, cancel its task.

        With `if_cut`, a reply that reaches the cap is no failure, and ends in those words.
        """
        from codesplash.engines.native.providers.client import Client

        spent: list[Usage] = []
        kept: list[Message] = []

        def listen(event: Event) -> None:
            if isinstance(event, UsageUpdated):
                spent.append(event.usage)

        # Thinking counts against the cap. Claude does none unless asked, and others can only be asked for little.
        little = "low" if model.thinking and model.provider != "anthropic" else None
        model = replace(model, max_output=max_tokens, thinking=None, effort=little)
        # A fallback model would not have this cap.
        config = replace(self._config, codesplash=replace(self._config.codesplash, fallback_model=None))
        client = Client(config, model, self._session_id, listen, Usage())
        try:
            async with asyncio.timeout(seconds):
                await client.stream(Request(system, (), (Prompt((Text(prompt),)),)), kept.append)
        except CutShort:
            if if_cut is None or not _text(kept).strip():
                raise UserError(f"{model.full_id} did not finish within {max_tokens:,} tokens.") from None
            return _text(kept) + if_cut
        except TimeoutError:
            raise UserError(f"{model.full_id} did not answer within {seconds:g} s.") from None
        finally:
            if spent:
                self.count(spent[-1])
            await client.close()
        return _text(kept)


def _text(messages: list[Message]) -> str:
    return "".join(reply.text for reply in messages if isinstance(reply, Reply))
