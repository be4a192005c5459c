"""The native engine as the rest of the program sees it: ops in, events out."""

import asyncio
import importlib
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, get_args

from codesplash.base.errors import UsageError, UserError
from codesplash.base.text import compact, wellformed
from codesplash.engines.engine import Busy, Offered, ending
from codesplash.engines.native.loop import Loop, Setup
from codesplash.engines.native.providers.catalog import session_model, usable_models
from codesplash.engines.native.transcript import Transcript
from codesplash.extend.integrations import Integrations
from codesplash.memory.learning import MAX_REPLY_TOKENS
from codesplash.memory.session_memory import SessionMemory
from codesplash.protocol.engines import EngineName
from codesplash.protocol.events import (
    Emit,
    Outcome,
    SessionStatus,
    TurnCompleted,
    TurnStarted,
    UserMessage,
)
from codesplash.protocol.messages import Request
from codesplash.protocol.ops import Answer, Detach, Interrupt, Op, Rewind, RunCommand, SetMode, SetModel, Steer, Submit
from codesplash.streams.lifecycle import Lifecycle
from codesplash.streams.requests import Requests
from codesplash.tools.builtin import tools_for
from codesplash.trust.folders import is_trusted

if TYPE_CHECKING:
    from codesplash.engines.native.providers.client import Client

COMMAND = "command"  # the name of a turn that is the user's own command


class NativeEngine:
    name: EngineName = "codesplash"
    capabilities: frozenset[type[Op]] = frozenset(get_args(Op))

    def __init__(self, setup: Setup, emit: Emit) -> None:
        self.setup, self.checkpoints = setup, setup.workspace.checkpoints
        self._emit, self.background = emit, setup.workspace.background
        self.background.emit, self.background.history = emit, setup.history
        self._requests = Requests(emit)
        self.lifecycle = Lifecycle(emit)
        trusted = is_trusted(setup.workspace.root)
        self.briefing = setup.briefing(trusted, emit)
        self.session_memory = SessionMemory(setup.workspace, setup.config, setup.gate, setup.history, trusted, emit)
        self.integrations = Integrations(
            setup.config, setup.settings, setup.workspace, setup.gate, setup.history, self._requests, self.lifecycle
        )
        self.integrations.on_tools = lambda late: self.loop.offer((*self.loop.pipeline.offered, *late))
        tools = (
            *tools_for(setup.workspace),
            *self.session_memory.tools,
            *self.briefing.tools,
            *self.integrations.tools,
        )
        self.loop = Loop(setup, tools, self.briefing, self.session_memory, self._requests, self.lifecycle, emit)
        self.window, self._tools, self._teller = self.loop.window, self.loop.pipeline, self.loop.teller
        self._turn: asyncio.Task[None] | None = None
        try:
            self.loop.model = session_model(setup.model, setup.config)
        except UsageError:
            raise
        except UserError:
            pass  # there is no key yet; each turn looks again, and says so
        setup.gate.on_mode = self.announce

    @property
    def selector(self) -> str:
        return self.loop.model.selector if self.loop.model else ""

    def announce(self) -> None:
        window = self.loop.model.context_window if self.loop.model else 0
        cwd = wellformed(str(self.setup.workspace.root))
        self._emit(SessionStatus(cwd, self.selector, window, self.setup.gate.mode, self.setup.sandbox))

    def prepare(self) -> None:
        asyncio.get_running_loop().run_in_executor(None, _preload)
        self.integrations.begin()

    async def models(self) -> list[Offered]:
        if not (usable := usable_models(self.setup.config)):
            raise UserError("No provider has a key. Run `codesplash login anthropic` or `codesplash login openai`.")
        return [Offered(model.name, model.selector, f"{compact(model.context_window)} context") for model in usable]

    def send(self, op: Op) -> None:
        match op:
            case Submit() | Rewind() | RunCommand() if self._turn:
                raise Busy
            case Steer() if self._turn:
                self.loop.inbox.waiting.append(op)
            case Submit() | Steer():
                self._start(op)
            case RunCommand():
                self._run_command(op)
            case Detach():
                for release in self.setup.workspace.releases:
                    release()
            case Rewind(messages=messages, context_tokens=tokens):
                self.loop.side.resize(tokens)
                self.setup.transcript.messages = messages
                self.setup.gate.recall(messages)
                self.setup.workspace.forget()
            case Interrupt():
                # A second cancellation would cut short the clean-up of the first.
                if self._turn and not self._turn.cancelling():
                    self._turn.cancel()
                if not (self._turn and self._turn.get_name() == COMMAND):
                    for task in (task for task in self.background.running if task.kind == "agent"):
                        task.stop()
            case Answer():
                self._requests.answer(op)
            case SetModel(selector):
                self.loop.use(session_model(selector, self.setup.config))
                self.announce()
            case SetMode(mode):
                self.setup.gate.set_mode(mode)

    async def surface(self) -> Request:
        """What the next request would show the model before its prompt. It is for a session that takes no turn."""
        self.briefing.reader.approvals = self.lifecycle.listeners.judge = None
        self.window.transcript = Transcript(self.setup.transcript.messages, lambda _: None)
        await self._teller.tell_standing()
        self._teller.tell_mode()
        return Request(self.setup.system, self._tools.specs, self.window.transcript.messages)

    async def ask_to_learn(self, system: str, prompt: str) -> str:
        return await self.loop.ask_at_length(system, prompt, MAX_REPLY_TOKENS)

    async def ask_aside(self, system: str, prompt: str) -> str:
        """A short answer from the current model, with no tools. It counts in the usage, and is in no history."""
        cut = "\n\n[Cut short at 512 tokens.]"
        return await self.loop.side.ask(self._connect().model, system, prompt, max_tokens=512, seconds=30, if_cut=cut)

    async def close(self) -> None:
        if self._turn:
            self.send(Interrupt())
            await asyncio.wait([self._turn])
        await self.session_memory.close()
        await self.setup.workspace.close()
        await self.integrations.close()
        self._teller.tell_news(*self.loop.inbox.take_news())  # for a run that resumes this one
        await self.loop.close()

    def _connect(self) -> "Client":
        known, client = self.loop.model, self.loop.connect()
        if not known:
            self.announce()
        return client

    def _run_command(self, op: RunCommand) -> None:
        from codesplash.engines.native.user_command import run_command

        # Titles, recaps and briefs are made from prompts, and shown to models.
        shown = "!! (kept from the model)" if op.private else f"!{wellformed(op.command)}"
        self._begin(UserMessage(shown), lambda: run_command(self.loop, op, self._emit), lambda _: 0, COMMAND)

    def _start(self, submit: Submit | Steer) -> None:
        turn = self.loop.new_turn()

        async def run() -> None:
            known, client = self.loop.model, await self.loop.ready()
            if known != client.model:
                self.announce()
            with self.setup.gate.reading_only(isinstance(submit, Submit) and submit.read_only):
                await turn.run(client, await self.integrations.admit(submit))

        def tidy(outcome: Outcome) -> int:
            if not (turn.begun or self.integrations.hooks):  # no gate has seen it
                self._teller.tell_as_typed(submit)
            if outcome == "completed":
                self.session_memory.idle(self.ask_to_learn)
            return turn.requests

        shown = (isinstance(submit, Submit) and submit.shown) or wellformed(submit.text)
        self._begin(UserMessage(shown, submit.images), run, tidy)

    def _begin(
        self,
        message: UserMessage,
        work: Callable[[], Coroutine[None, None, None]],
        tidy: Callable[[Outcome], int],
        name: str | None = None,
    ) -> None:
        """`tidy` gives the number of requests."""
        began = time.monotonic()

        def finish(task: asyncio.Task[None]) -> None:
            outcome, failure = ending(task)
            if failure:
                self._emit(failure)
            requests = tidy(outcome)
            self.loop.inbox.give_back()
            self.window.end_turn()
            self.setup.workspace.end_turn()
            self._turn = None
            self._emit(TurnCompleted(outcome, requests, round((time.monotonic() - began) * 1000)))

        self._emit(message)
        self.session_memory.interrupt()
        self._turn = asyncio.create_task(work(), name=name)
        self._turn.add_done_callback(finish)
        self._emit(TurnStarted())


def _preload() -> None:
    importlib.import_module("codesplash.engines.native.providers.client")
