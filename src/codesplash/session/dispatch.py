"""Sends an open session's input when its turn comes. An input is on disk before it shows as queued."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.engines.engine import TURN_ENDED
from codesplash.protocol import events
from codesplash.protocol.events import QueueUpdated, Record
from codesplash.protocol.ids import new_id
from codesplash.protocol.messages import Image
from codesplash.protocol.ops import Interrupt, RunCommand, Steer, Submit
from codesplash.session import queue
from codesplash.session.subject import Subject
from codesplash.store.inputs import Damaged, Input, Inputs, Kind, read_inputs, set_aside, write_inputs
from codesplash.store.lock import is_open

if TYPE_CHECKING:
    from codesplash.session.session import Session

SHOWN_CHARS = 300


class Dispatcher:
    def __init__(self, session: "Session") -> None:
        self.images: dict[str, tuple[Image, ...]] = {}  # by the id of an input or a stash
        self.inputs = Inputs()
        self._session, self._root = session, session.launch.workspace
        self._shown = QueueUpdated((), ())
        self._interjecting = False
        if folder := session.history.folder:
            try:
                self.inputs = queue.recovered(read_inputs(folder))
            except Damaged:
                session.note(
                    events.Warned(f"The queue and stashes were damaged. What is left is in {set_aside(folder)}.")
                )
        session.records.subscribe(self._follow)

    def start(self) -> None:
        """Shows what an earlier run left, and sends whatever of it the user has released."""
        self.keep(self.inputs)
        if self._session.engine.name == "codesplash":
            self._session.native("tasks").background.attended = True

    def submit(self, submit: Submit, kind: Kind = "follow-up") -> None:
        session = self._session
        if kind == "command":
            session.native("!commands")
        if not session.busy and not self._due():
            session.send(_op(submit, kind))
            return
        item = replace(queue.typed(new_id(), submit, self._root), kind=kind)
        steering = kind == "steer" and session.busy
        self.keep(queue.added(self.inputs, replace(item, status="running") if steering else item))
        self.images[item.id] = submit.images
        session.remember(item.text)
        if steering:
            session.engine.send(Steer(item.text, submit.images))
        elif kind == "interject" and session.busy:
            self._interjecting = True
            session.send(Interrupt())

    def keep(self, inputs: Inputs) -> None:
        recorder, inputs = self._session.recorder, queue.turned(inputs, ["released"], "waiting")
        if inputs != self.inputs and recorder.history.folder and not recorder.failed:
            with recorder.saving():
                write_inputs(recorder.history.folder, inputs)
        self.inputs = inputs
        ids = {each.id for each in (*inputs.queue, *inputs.stashes)}
        self.images = {id: images for id, images in self.images.items() if id in ids}
        self._announce()

    def _announce(self) -> None:
        listed = [each for each in self.inputs.queue if each.status != "running" or each.kind == "steer"]
        going = [each for each in listed if each.status == "running" or self._goes(each)]
        held = [each for each in listed if each not in going]
        steering = [each for each in listed if each.status == "running"]
        if (shown := QueueUpdated(*map(_starts, (going, held, steering)))) != self._shown:
            self._shown = shown
            self._session.note(shown)
        if going:
            asyncio.get_running_loop().call_soon(self._send_next)

    def _goes(self, item: Input) -> bool:
        return item.status == "waiting" and (not self.inputs.paused or item.kind == "interject")

    def _due(self) -> Input | None:
        return next(filter(self._goes, self.inputs.queue), None)

    def _send_next(self) -> None:
        if self._session.busy or self._session.closed or not (item := self._due()):
            return
        if changed := queue.changed_files(item, self._root):
            note = f"{', '.join(changed)} changed since it was queued. Retry it, or edit it."
            inputs = queue.updated(self.inputs, replace(item, status="changed", note=note))
            self.keep(queue.turned(inputs, ["waiting"], "held", "The input before it needs a review."))
            return
        kind: Kind = "command" if item.kind == "command" else "follow-up"
        self.keep(queue.updated(self.inputs, replace(item, status="running", kind=kind, note="")))
        try:
            self._session.send(_op(Submit(item.text, self.images.get(item.id, ())), kind))
        except UserError as problem:
            self._session.note(events.Warned(str(problem)))
            self.keep(queue.turned(self.inputs, ["running", "waiting"], "held", str(problem)))

    def _wake(self) -> None:
        """A task that ends while the model is idle begins a turn, unless the user's own input is about to."""
        session = self._session
        if session.busy or session.closed or self._due() or session.engine.name != "codesplash":
            return
        if (engine := session.native("tasks")).background.attended and engine.loop.inbox.has_news:
            with suppress(UserError):  # then the news waits for the next prompt
                session.send(Submit("[Go on, in the light of what follows.]", shown="(A background task has ended)"))

    def _follow(self, record: Record) -> None:
        inputs = self.inputs
        if isinstance(ended := record.event, events.TaskUpdated | events.TurnCompleted) and (
            ended.status == "completed" or (ended.status == "failed" and isinstance(ended, events.TaskUpdated))
        ):
            asyncio.get_running_loop().call_soon(self._wake)
        match record.event:
            case events.UserMessage(text, steering=True):
                self.keep(queue.without(inputs, self._steering(text)))
            case events.SteeringReturned(text, reason):
                for item in self._steering(text):
                    back = replace(item, kind="follow-up", status="waiting" if reason == TURN_ENDED else "held")
                    self.keep(queue.updated(inputs, replace(back, note=reason)))
            case events.TurnCompleted(status) if inputs.queue:
                inputs = queue.without(inputs, (each for each in inputs.queue if each.status == "running"))
                if status != "completed" and not self._interjecting:
                    inputs = queue.turned(inputs, ["waiting"], "held", "The turn before it stopped.")
                self._interjecting = False
                self.keep(inputs)

    def _steering(self, text: str) -> list[Input]:
        return [
            each for each in self.inputs.queue if (each.kind, each.status, each.text) == ("steer", "running", text)
        ][:1]


def _starts(inputs: list[Input]) -> tuple[str, ...]:
    return tuple(each.text[:SHOWN_CHARS] for each in inputs)


def _op(submit: Submit, kind: Kind) -> Submit | RunCommand:
    if kind != "command" or not submit.text.startswith("!"):
        return submit
    return RunCommand(submit.text[1:].removeprefix("!").strip(), private=submit.text.startswith("!!"))


def inputs_of(subject: Subject) -> Inputs:
    if subject.live:
        return subject.live.dispatcher.inputs
    inputs = read_inputs(folder := subject.folder("queued inputs"))
    return inputs if not subject.locked and is_open(folder) else queue.recovered(inputs)


def keep_inputs(subject: Subject, inputs: Inputs) -> None:
    subject.live.dispatcher.keep(inputs) if subject.live else write_inputs(subject.folder("queued inputs"), inputs)
