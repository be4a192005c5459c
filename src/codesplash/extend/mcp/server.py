"""One server's life in a session: review, connect, serve, and end with one message."""

import asyncio
import importlib
import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from functools import cache
from threading import Thread
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from codesplash.base.redact import redact
from codesplash.base.spelling import meant
from codesplash.base.text import wellformed
from codesplash.config.mcp import ServerTable
from codesplash.extend.entries import Entry, Inspection
from codesplash.extend.mcp.catalog import permits
from codesplash.permissions.rules import Rule
from codesplash.streams.processes import uninterrupted
from codesplash.streams.tasks import in_thread

if TYPE_CHECKING:
    from codesplash.extend.mcp.link import Link
    from codesplash.extend.mcp.process import Process

State = Literal["connecting", "connected", "unreviewed", "failed", "closed"]

LISTING_SECONDS = 3
QUOTED_LINES, QUOTED_CHARS = 4, 600  # of its standard error


class Surroundings(Struct, frozen=True):
    """What a server needs of whoever runs it."""

    warn: Callable[[str], None] = lambda _: None
    changed: Callable[[], None] = lambda: None
    may_write: Callable[[], bool] = lambda: False
    rules: Callable[[], Iterable[Rule]] = tuple
    keep_cache: bool = True


class Server:
    def __init__(self, entry: Entry[ServerTable], around: Surroundings) -> None:
        self.entry, self.seen = entry, Inspection()
        self.state: State = "closed"
        self.problem, self.generation = "", 0
        self.link: Link | None = None
        self.process: Process | None = None
        self.settled = asyncio.Event()  # it is not connecting
        self.settled.set()
        self._around, self._said = around, set[str]()
        self._task: asyncio.Task[None] | None = None

    @property
    def writes(self) -> bool:
        return self.entry.table.write_workspace and self._around.may_write()

    @property
    def blocked_hosts(self) -> list[str]:
        """Those that it tried to reach without a grant."""
        said = [self.problem, *(self.process.report.blocked if self.process else ())]
        return sorted(set(re.findall(r"(\S+:\d+)(?:\. It)? is not granted", " ".join(said))))

    @property
    def standing(self) -> str:
        remark = {"connecting": "is still connecting.", "closed": "is not connected."}.get(self.state, self.problem)
        return f"The {self.entry} {remark}"

    @property
    def how_to_retry(self) -> str:
        return f"/mcp reconnect {self.entry.name} tries again."

    def connect(self, after: asyncio.Event | None = None) -> None:
        """Ends the connection that it has, if any."""
        earlier = self.disconnect("connecting")
        self._task = asyncio.create_task(self._live(earlier, after))

    def disconnect(self, state: State = "closed", problem: str = "") -> "asyncio.Task[None] | None":
        """Gives what to wait for."""
        if self._task and not self._task.cancelling():
            self._task.cancel()
        self._become(state, problem)
        return self._task

    async def readiness(self) -> None:
        """Waits until it has been checked, and is neither connecting nor listing anew."""
        await self.verify()
        await self.settled.wait()
        if self.link and not self.link.current.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self.link.current.wait(), LISTING_SECONDS)
            await self.settled.wait()

    async def fitted(self) -> "Link | None":
        """Before a call: masks newly saved private files, and restarts it if its sandbox is no longer the right one."""
        if (process := self.process) and (process.writes != self.writes or await process.sandbox.renew_masks()):
            self.connect()
            await self.settled.wait()
        return self.link

    async def close(self) -> None:
        if ending := self.disconnect():
            await asyncio.wait([ending])

    async def verify(self) -> Inspection:
        """Ends the connection if the entry is no longer what was reviewed, and makes one if it has come to be."""
        generation, seen = self.generation, await in_thread(self.entry.inspect)
        same = (seen.fingerprint, seen.usable) == (self.seen.fingerprint, self.seen.usable)
        if same or generation != self.generation or self.state == "closed" or self.seen == Inspection():
            return seen
        self.seen = seen
        if seen.usable:
            self.connect()
        else:
            self.disconnect("unreviewed", self._hindrance("has changed, and was stopped"))
        return seen

    def warn(self, remark: str) -> None:
        if remark not in self._said:
            self._said.add(remark)
            self._around.warn(redact(wellformed(f"The {self.entry} {remark}")))

    def _become(self, state: State, problem: str = "") -> None:
        self.state, self.problem = state, problem
        self.link = self.link if state == "connected" else None
        self.settled.clear() if state == "connecting" else self.settled.set()
        if problem:
            self.warn(problem)
        self._around.changed()

    def _hindrance(self, why: str) -> str:
        return f"cannot run. {self.seen.problem}" if self.seen.problem else f"{why}. {self.entry.how_to_review}"

    async def _live(self, earlier: "asyncio.Task[None] | None", after: asyncio.Event | None) -> None:
        if earlier:
            await uninterrupted(asyncio.wait([earlier]))
        self._said.clear()
        if after:
            await after.wait()
        self.seen = await in_thread(self.entry.inspect)
        if not self.seen.usable:
            self._become("unreviewed", self._hindrance("is not trusted as it is now, so it was not started"))
            return
        try:
            await self._serve()
        except Exception as problem:  # whatever it does costs only its own tools
            await client_library()
            from codesplash.extend.mcp.failures import Expired, explained, first_cause

            if self._task is not asyncio.current_task() or self.state in ("closed", "unreviewed"):
                return
            if isinstance(first_cause(problem), Expired):
                asyncio.get_running_loop().call_soon(self.connect)
            else:
                self._become("failed", "\n".join([explained(problem, self.entry), *self._last_words()]))

    async def _serve(self) -> None:
        from codesplash.extend.mcp.process import Process

        entry, around, loading = self.entry, self._around, client_library()
        self.generation += 1
        process = Process(entry, self.seen, around.keep_cache, self.writes, self.warn) if entry.table.command else None
        self.process = process
        async with process.running(around.rules()) if process else nullcontext():
            await loading
            from codesplash.extend.mcp.link import Link

            link = Link(entry, process, self.warn, around.changed)
            async with asyncio.timeout(entry.table.startup_timeout_ms / 1000) as deadline, link.open():
                deadline.reschedule(None)
                self.link = link
                self._point_out_slips(link)
                self._become("connected")
                try:
                    await link.follow()
                finally:
                    if self.link is link:
                        self._become("connecting")  # until it is known why it ended
                    link.current.set()

    def _point_out_slips(self, link: "Link") -> None:
        """A rule that misspells a tool restricts nothing."""
        tools = [name.partition("/")[2] for name in link.offers]
        for rule in self._around.rules():
            server, _, tool = rule.tool.partition("/")
            named = server == self.entry.name and rule.action != "allow"
            if named and permits(self.entry.table, tool) and (near := meant(tool, tools)):
                self.warn(f"has no tool {tool}, so the {rule.action} rule for it does nothing. Did you mean {near}?")

    def _last_words(self) -> Iterable[str]:
        if self.process and (errors := self.process.errors):
            yield "Its last words: " + "\n".join(errors.splitlines()[-QUOTED_LINES:])[-QUOTED_CHARS:]
        if self.process and (hosts := self.blocked_hosts):
            granting = " --host ".join([f"codesplash mcp grant {self.entry.name}", *hosts])
            yield f"It was kept from a host. To allow that: `{granting}`"
        elif self.process:
            yield from self.process.report.blocked
        yield self.how_to_retry


def client_library() -> "asyncio.Future[None]":
    return asyncio.shield(asyncio.wrap_future(_loading()))


@cache
def _loading() -> Future[None]:
    """In a thread that exit does not wait for. If it fails, the import that needs it says why."""
    loaded = Future[None]()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        with suppress(Exception):
            for module in ("codesplash.extend.mcp.link", "jsonschema", "anyio._backends._asyncio"):
                importlib.import_module(module)
        loaded.set_result(None)

    Thread(target=load, daemon=True).start()
    return loaded
