"""From a state and a message to the next state. Pure: what should happen in the world is left in `effects`."""

from functools import reduce

from msgspec.structs import replace

from codesplash.commands.results import Menu, Page
from codesplash.protocol import events
from codesplash.protocol.events import Event
from codesplash.protocol.input import (
    Answered,
    Background,
    CellSize,
    Focus,
    Key,
    Mouse,
    Pasted,
    Released,
    Releases,
    Typed,
    Wheel,
)
from codesplash.state.conversation import Notice, add, apply
from codesplash.tui import chips, chords, composer, mouse, outcomes, panel, request
from codesplash.tui.actions import press, release, scroll
from codesplash.tui.layout import is_inline, window
from codesplash.tui.state import Change, Done, Dropped, Message, Notify, Opened, Resized, Tick, Ui, doing


def update(ui: Ui, message: Message, now: float) -> Ui:
    streaming = isinstance(message, Tick | events.MessageDelta | events.ReasoningDelta | events.ItemUpdated)
    streaming = streaming or (isinstance(message, events.TaskUpdated) and message.passing)
    ui = replace(ui, now=now, effects=(), urgent=not streaming, quit_until=ui.quit_until * (now < ui.quit_until))
    if isinstance(message, Key | Typed | Pasted | Mouse | Wheel) or message == Focus(True):
        ui = outcomes.user_is_here(ui)
    ui = chords.give_up(ui, press) if ui.chord and now >= ui.chord_until else ui
    return composer.send_next(request.follow(_receive(request.follow(ui), message)))


def needs_clock(ui: Ui) -> bool:
    if ui.quit_until or ui.chord or ui.asking:
        return bool(ui.quit_until or ui.chord or (ui.asking and ui.asking.focus == "soon"))
    return not ui.lent and bool(ui.running or (ui.conversation.busy and not (ui.prefs.reduced_motion or ui.reader)))


def _receive(ui: Ui, message: Message) -> Ui:
    match message:
        case Key() | Typed():
            return chords.key(ui, message, press)
        case Released(name):
            return release(ui, name)
        case Pasted():
            return press(ui, message)
        case Dropped(images):
            return reduce(chips.paste, images, ui)
        case Wheel(notches):
            return scroll(*mouse.wheel(ui, notches))
        case Mouse():
            return ui if ui.panel or is_inline(ui) else mouse.button(ui, message, window(ui))
        case Focus() | Releases() | Answered() | CellSize():
            return _learn(ui, message)
        case Background(dark):
            return replace(ui, background="dark" if dark else "light")
        case Resized(width, height):
            return replace(ui, width=width, height=height, selection=None)
        case Change(reducer):
            return reducer(ui)
        case Opened(conversation, prompts, modes, partial):
            ui = replace(ui, partial=partial, summary="", unseen=())
            conversation = replace(
                conversation, requests=tuple(each for each in ui.conversation.requests if each.origin)
            )
            editor = replace(ui.editor, history=ui.editor.history + prompts, recalled=0)
            ui = replace(ui, top=None, toggled=frozenset(), selection=None, search=None, suggestible=False, proposal="")
            return replace(ui, sessions=ui.sessions + 1, conversation=conversation, editor=editor, modes=modes)
        case Done(result):
            typing = ui.running and ui.editor.text and ui.active_at > ui.running[1]
            ui = replace(ui, waiting=False, running=None)
            return (
                replace(ui, panel=replace(panel.opened(result), arms_at=ui.now + panel.ARMING_SECONDS if typing else 0))
                if isinstance(result, Menu | Page)
                else _receive(ui, result or Tick())
            )
        case Notice():
            return replace(ui, conversation=add(ui.conversation, message))
        case Tick():
            return ui
    return _follow(replace(ui, conversation=apply(ui.conversation, message)), message)


def _learn(ui: Ui, report: Focus | Releases | Answered | CellSize) -> Ui:
    device, graphics = ui.device, ui.device.graphics
    match report:
        case Focus(focused):
            device = replace(device, away_since=None if focused else ui.now)
        case Releases():
            device = replace(device, releases=True)
        case Answered(sixel=True) if graphics.protocol in ("blocks", "off"):
            device = replace(device, graphics=replace(graphics, protocol="sixel"))
        case CellSize(width, height):
            device = replace(device, graphics=replace(graphics, cell=(width, height)))
    return replace(ui, device=device)


def _follow(ui: Ui, event: Event) -> Ui:
    match event:
        case events.TurnStarted():
            return replace(ui, turn_began=ui.now, summary="", suggestible=False, proposal="")
        case events.TaskUpdated(id, background=True):
            tasks = ui.tasks | {id: event}
            return replace(ui, tasks={id: task for id, task in tasks.items() if task.status == "running"})
        case events.QueueUpdated():
            return replace(ui, queue=event)
        case events.TurnCompleted("completed"):
            more = ui.queued or ui.queue.waiting
            return ui if more else _notify(replace(ui, suggestible=True), "The turn is complete.")
        case events.TurnCompleted():
            return _notify(ui, "The turn has stopped.")
        case events.RequestOpened():
            return _notify(ui, "Your answer is needed.")
    return ui


def _notify(ui: Ui, text: str) -> Ui:
    """Never with anything from the conversation: a notification may show on a locked screen."""
    since = ui.device.away_since
    away = since is not None and (ui.now - since) * 1000 >= ui.prefs.notification_idle_ms
    return doing(ui, Notify(f"CodeSplash: {text}")) if away and ui.prefs.notifications else ui
