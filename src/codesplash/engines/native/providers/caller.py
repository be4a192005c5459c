"""One request to one model, tried until a whole reply comes. It shows nothing itself."""

import asyncio
import random
import re
from importlib import import_module
from typing import Protocol, cast

from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.config.model import Config
from codesplash.config.providers import InProcessTable, Provider, known_providers
from codesplash.engines.engine import Overflow, RateLimited, Rejected
from codesplash.engines.native.history import heal
from codesplash.engines.native.providers.bodies import Bodies
from codesplash.engines.native.providers.catalog import Model
from codesplash.engines.native.providers.connection import Connections
from codesplash.engines.native.providers.draft import Draft
from codesplash.engines.native.providers.failure import Failure, quote
from codesplash.engines.native.providers.route import protocol_of, route
from codesplash.engines.native.providers.sse import EventParser
from codesplash.protocol.messages import Json, Omission, Request

MAX_WAIT_SECONDS = 120  # a provider that asks for more has run out, for a person at a terminal
MAX_BACKOFF_SECONDS = 30

MODULES = {"anthropic": "anthropic", "openai": "chat", "responses": "responses"}

# What may be left out of a history that is rejected, least loss first, and how to say it.
REMEDIES: dict[Omission, str] = {
    "images": "without the images",
    "reasoning": "without the earlier reasoning",
    "calls": "with the earlier tool calls as text",
    "rejected": "without the messages that were rejected earlier",
}


ERRORS = {"rejected": Rejected, "overflow": Overflow, "bulk": Overflow, "busy": RateLimited, "quota": RateLimited}


class Decoder(Protocol):
    def feed(self, event: Json) -> None: ...


class Wire(Protocol):
    """A protocol's module."""

    PATH: str

    def encode(self, request: Request, model: Model, session_id: str) -> Json: ...
    def Decoder(self, draft: Draft) -> Decoder: ...


class Watcher(Protocol):
    def began(self, draft: Draft, model: Model) -> None:
        """An attempt is about to fill `draft`."""

    def grew(self) -> None: ...

    def retrying(self, why: str) -> None:
        """The attempt failed, and another will follow."""


class Caller:
    def __init__(self, config: Config, session_id: str) -> None:
        self._config, self._session_id = config, session_id
        self._connections = Connections(config.codesplash.idle_timeout_ms / 1000)
        self._bodies: tuple[Model, Bodies] | None = None

    async def ask(self, model: Model, request: Request, watcher: Watcher) -> Draft:
        provider = known_providers(self._config.providers)[model.provider]
        limit, retries = self._config.codesplash.max_retries, 0
        omitted: tuple[Omission, ...] = ()
        while True:
            draft = Draft(model.full_id, omitted)
            watcher.began(draft, model)
            try:
                await self._attempt(provider, model, request, draft, watcher)
            except Failure as failure:
                cause = failure.told(provider)
                if remedy := _remedy(failure, request, draft):
                    omitted += (remedy,)
                    watcher.retrying(f"{cause} Trying again {REMEDIES[remedy]}.")
                elif (failure.wait or 0) > MAX_WAIT_SECONDS:
                    raise RateLimited(
                        f"{cause}\nIt asks for a wait of {failure.wait:,.0f} s. {failure.advice(provider, model.id)}"
                    ) from None
                elif failure.retry and retries < limit:
                    wait = max(failure.wait or 0, self._backoff(retries))
                    retries += 1
                    watcher.retrying(f"{cause} Retrying in {wait:.1f} s ({retries} of {limit}).")
                    await asyncio.sleep(wait)
                else:
                    error = ERRORS.get(failure.kind, UserError)
                    raise error(f"{cause}\n{failure.advice(provider, model.id)}") from None
            else:
                return draft

    async def close(self) -> None:
        await self._connections.close()

    def _backoff(self, retries: int) -> float:
        doubled = self._config.codesplash.retry_delay_ms / 1000 * (1 << retries)
        return min(doubled, MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)

    async def _attempt(
        self, provider: Provider, model: Model, request: Request, draft: Draft, watcher: Watcher
    ) -> None:
        if isinstance(provider.table, InProcessTable):
            from codesplash.engines.native.providers.in_process import fill

            healed = replace(request, messages=tuple(heal(request.messages, model.full_id, draft.omitted)))
            idle = self._config.codesplash.idle_timeout_ms / 1000
            await fill(draft, provider.table.stream, model, healed, idle, watcher.grew)
            return
        wire = cast(Wire, import_module(f"{__package__}.{MODULES[protocol_of(provider, model.id)]}"))
        if not (self._bodies and self._bodies[0] == model):
            self._bodies = model, Bodies(model.full_id, lambda part: wire.encode(part, model, self._session_id))
        sent = await route(provider, wire.PATH, self._bodies[1].of(request, draft.omitted), self._session_id)
        parser, decoder = EventParser(), wire.Decoder(draft)

        def take(batch: bytes) -> bool:
            try:
                for event in parser.feed(batch):
                    decoder.feed(event)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as problem:
                raise Failure("busy", f"sent an event that cannot be read ({quote(repr(problem))})") from None
            watcher.grew()
            return draft.stop is not None

        await self._connections.post(sent.url, sent.headers, sent.body, take)
        if draft.stop is None:
            raise Failure("busy", "closed the connection before the reply ended")


def _remedy(failure: Failure, request: Request, draft: Draft) -> Omission | None:
    """The next thing to leave out: one that the failure may be about, and that the history holds."""
    if failure.kind not in ("rejected", "overflow", "bulk") or re.search("(?i)reasoning.?effort", failure.cause):
        return None
    rejected = failure.kind == "rejected"
    blames_reasoning = rejected and bool(re.search("(?i)thinking|reasoning|signature|encrypted", failure.cause))
    suspect = {
        "images": (rejected and not blames_reasoning)
        or failure.kind == "bulk",  # servers have too many ways to refuse one
        "reasoning": blames_reasoning,
        "calls": blames_reasoning or (rejected and bool(re.search("(?i)tool|function|role", failure.cause))),
        "rejected": True,
    }
    sent = heal(request.messages, draft.model, draft.omitted)
    for remedy in REMEDIES:
        if suspect[remedy] and heal(request.messages, draft.model, (*draft.omitted, remedy)) != sent:
            return remedy
    return None
