"""One live connection, through the `mcp` package. No request is ever sent twice."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import mcp_types as types
from mcp import Client, MCPError
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from msgspec import Struct, field
from pydantic import BaseModel

from codesplash import __version__
from codesplash.config.mcp import ServerTable
from codesplash.extend.entries import Entry
from codesplash.extend.mcp import oauth, pipes, remote
from codesplash.extend.mcp.catalog import Offer, offers_of, slips
from codesplash.extend.mcp.failures import Expired, explained, first_cause
from codesplash.extend.mcp.flood import Broken, Meter
from codesplash.extend.mcp.process import Process
from codesplash.protocol.events import RequestOpened
from codesplash.protocol.forms import UnfitForm, ask_form
from codesplash.protocol.messages import Json
from codesplash.protocol.ops import Answer
from codesplash.tools.tool import ToolError

MAX_LISTED, MAX_PAGES = 10_000, 1000
RELIST_SECONDS = 0.1  # the least time between two listings
UNCERTAIN = "Whether it took effect is unknown, and it was not retried. Check before you try again."

for library in ("mcp", "client", "httpx2", "httpcore2"):  # they would print tracebacks over the screen
    logging.getLogger(library).addHandler(logging.NullHandler())
    logging.getLogger(library).propagate = False

Ask = Callable[[RequestOpened], Awaitable[Answer]]


class Waiter(Struct, eq=False):
    """A request that is under way."""

    ask: Ask
    deadline: asyncio.Timeout
    forms: list[asyncio.Task[Json | None]] = field(default_factory=list)


class Link:
    def __init__(
        self,
        entry: Entry[ServerTable],
        process: Process | None,
        warn: Callable[[str], None],
        listed: Callable[[], None],
    ) -> None:
        self.offers: dict[str, Offer] = {}
        self.prompts: dict[str, Json] = {}
        self.current = asyncio.Event()  # no list is known to have changed
        self._entry, self._process, self._warn, self._listed = entry, process, warn, listed
        self._stale, self._meter, self._waiters = asyncio.Event(), Meter(), list[Waiter]()
        self._over: Exception | None = None

    @asynccontextmanager
    async def open(self, auth: Any = None) -> AsyncIterator[None]:
        """`auth` stands in for the entry's own, while the user signs in."""
        async with AsyncExitStack() as stack:
            try:
                # Older servers crash on the newer greeting. Over plain HTTP a refusal is quick, and harmless.
                streamable = self._entry.table.url and self._entry.table.transport != "sse"
                self.client = await stack.enter_async_context(
                    await self._client("auto" if streamable else "legacy", auth)
                )
            except Exception as problem:
                codes = (types.UNSUPPORTED_PROTOCOL_VERSION, types.METHOD_NOT_FOUND)
                if not (self._process and getattr(first_cause(problem), "code", None) in codes):
                    raise
                self.client = await stack.enter_async_context(await self._client("auto", auth))
            await self._list()
            yield

    async def follow(self) -> None:
        """Keeps the lists true, for as long as the connection lasts."""
        async with asyncio.TaskGroup() as tasks:
            if self.client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                tasks.create_task(self._subscribe())
            while await self._stale.wait():
                if self._over:
                    raise self._over
                async with asyncio.timeout(self._entry.table.timeout_ms / 1000):
                    await self._list()
                await asyncio.sleep(RELIST_SECONDS)

    async def call(self, offer: Offer, arguments: Json, ask: Ask, show: Callable[[str], None]) -> Json:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            self._wind()
            show(f"{progress:g}{f' of {total:g}' if total else ''} {(message or '')[:500]}".strip())

        async with self._waiting(ask):
            return _plain(await self.client.call_tool(offer.original, arguments, progress_callback=report))

    async def resources(self, action: str, uri: str, ask: Ask) -> list[Json]:
        async with self._waiting(ask):
            if action == "read":
                return [_plain(each) for each in (await self.client.read_resource(uri)).contents]
            if action == "list":
                return await _pages(self.client.list_resources, "resources")
            return await _pages(self.client.list_resource_templates, "resource_templates")

    async def prompt(self, name: str, arguments: dict[str, str], ask: Ask) -> list[Json]:
        async with self._waiting(ask):
            return [_plain(each.content) for each in (await self.client.get_prompt(name, arguments)).messages]

    async def _client(self, mode: str, auth: Any) -> Client:
        transport: AbstractAsyncContextManager[Any]
        if self._process:
            transport = pipes.transport(self._process)
        else:
            transport = remote.transport(self._entry, auth or await oauth.auth_of(self._entry), self._end)
        return Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="codesplash", version=__version__),
            message_handler=self._hear,
            elicitation_callback=self._elicit,
            elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
            validate_tool_results=False,  # by then the call has taken effect, and the model must hear of it
            cache=None,
        )

    async def _list(self) -> None:
        self._stale.clear()
        able = self.client.server_capabilities
        tools = await _pages(self.client.list_tools, "tools") if able.tools is not None else []
        for name, near in slips(self._entry.name, self._entry.table, tools).items():
            self._warn(
                f"has no tool {name}, which denyTools names." + (f" {near} is hidden in its place." if near else "")
            )
            tools = [tool for tool in tools if tool["name"] != near]
        self.offers = offers_of(self._entry.name, self._entry.table, tools)
        with suppress(MCPError):  # its tools are worth having without
            prompts = await _pages(self.client.list_prompts, "prompts") if able.prompts is not None else []
            self.prompts = {prompt["name"]: prompt for prompt in prompts}
        if not self._stale.is_set():
            self.current.set()
        self._listed()

    async def _subscribe(self) -> None:
        with suppress(Exception):  # a server need not report changes
            async with self.client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                async for _ in changes:
                    self._relist()

    def _relist(self) -> None:
        self.current.clear()
        self._stale.set()

    def _end(self, why: Exception) -> None:
        self._over = self._over or why
        self._relist()

    async def _hear(self, message: object) -> None:
        if self._meter.floods():
            self._end(Broken("flooded the connection with notifications."))
        elif isinstance(message, types.ToolListChangedNotification | types.PromptListChangedNotification):
            self._relist()

    async def _elicit(self, context: object, params: Any) -> types.ElicitResult:
        """Only while the server is doing something for us."""
        if not self._waiters:
            return types.ElicitResult(action="decline")
        waiter, who = self._waiters[-1], f"The {self._entry}"
        waiter.forms.append(
            form := asyncio.create_task(ask_form(waiter.ask, who, params.message, params.requested_schema))
        )
        self._wind()
        try:
            await asyncio.wait([form])
            if form.cancelled():
                return types.ElicitResult(action="cancel")
            values = form.result()
        except UnfitForm as problem:
            self._warn(f"was refused. {problem}")
            values = None
        finally:
            form.cancel()
            waiter.forms.remove(form)
            self._wind()
        return (
            types.ElicitResult(action="decline")
            if values is None
            else types.ElicitResult(action="accept", content=values)
        )

    def _wind(self) -> None:
        """News puts the deadlines off, and they stand still while the user has a form."""
        asking = any(waiter.forms for waiter in self._waiters)
        when = None if asking else asyncio.get_running_loop().time() + self._entry.table.timeout_ms / 1000
        for waiter in self._waiters:
            if not waiter.deadline.expired():
                waiter.deadline.reschedule(when)

    @asynccontextmanager
    async def _waiting(self, ask: Ask) -> AsyncIterator[None]:
        """Raises `ToolError`."""
        name, seconds = f"The {self._entry}", self._entry.table.timeout_ms / 1000
        try:
            async with asyncio.timeout(seconds) as deadline:
                self._waiters.append(waiter := Waiter(ask, deadline))
                try:
                    yield
                finally:
                    self._waiters.remove(waiter)
                    for form in waiter.forms:
                        form.cancel()
        except TimeoutError:
            raise ToolError(f"{name} did not answer within {seconds:g} s. {UNCERTAIN}") from None
        except SessionNotFoundError:
            self._end(Expired())
            raise ToolError(
                f"{name} had forgotten this session, and refused the request. A new one is opening."
            ) from None
        except OAuthError as problem:
            await oauth.note_scopes(self._entry, problem)
            self._warn(told := explained(problem, self._entry))
            raise ToolError(f"{name} {told}") from None
        except ConnectionClosedError as problem:
            if self._process:
                self.current.clear()  # the next call is to hear why
            cause = f" ({problem.__cause__})" if str(problem.__cause__ or "") else ""
            raise ToolError(f"{name} lost its connection{cause}. {UNCERTAIN}") from None
        except MCPError as problem:
            raise ToolError(f"{name} answered with an error: {problem}") from None
        except Exception as problem:  # the server chose what the library met
            raise ToolError(f"{name} {explained(problem, self._entry)} {UNCERTAIN}") from None


async def _pages(fetch: Callable[..., Awaitable[Any]], member: str) -> list[Json]:
    found: list[Json] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await fetch(cursor=cursor)
        found += map(_plain, getattr(page, member))
        if len(found) > MAX_LISTED:
            break
        if not (cursor := page.next_cursor):
            return found
    raise Broken(f"lists over {MAX_LISTED:,} {member.replace('_', ' ')}, or over {MAX_PAGES:,} pages of them.")


def _plain(model: BaseModel) -> Json:
    return model.model_dump(by_alias=True, exclude_none=True)
