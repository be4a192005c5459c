"""What an engine tells the world. The screen, the headless formats and the store all read this one stream."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from codesplash.protocol.engines import EngineName
from codesplash.protocol.messages import Image

Mode = Literal["default", "accept-edits", "plan", "bypass"]
Outcome = Literal["completed", "failed", "interrupted"]
ItemStatus = Literal["running", "completed", "failed", "declined", "interrupted"]
TaskKind = Literal["command", "agent"]
TaskStatus = Literal["running", "completed", "failed", "stopped"]
Verdict = Literal["accept", "always", "decline"]
Move = Literal["rewind", "undo", "redo"]

INTRODUCED = "It was saved, and introduced errors:"  # in the output of an edit; one follows on each line
PRIVATE_COMMAND = "private_command"  # the `tool` of a `!!command`, whose item no model may be shown


class Usage(Struct, frozen=True, rename="camel"):
    """`input_tokens` includes those read from and written to the cache. An unknown cost is `None`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    estimated_cost_usd: float | None = 0.0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        ours, theirs = self.estimated_cost_usd, other.estimated_cost_usd
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            None if ours is None or theirs is None else round(ours + theirs, 9),
        )

    def __sub__(self, other: "Usage") -> "Usage":
        cost = other.estimated_cost_usd
        tokens = (other.input_tokens, other.output_tokens, other.cache_read_tokens, other.cache_write_tokens)
        return self + Usage(-tokens[0], -tokens[1], -tokens[2], -tokens[3], cost and -cost)


class FileDiff(Struct, frozen=True):
    path: str
    diff: str  # unified, from the first `@@` on
    change: Literal["add", "update", "delete"] = "update"


class PlanStep(Struct, frozen=True):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class FormField(Struct, frozen=True, omit_defaults=True):
    name: str
    type: Literal["string", "number", "integer", "boolean", "array"]  # an array holds some of `choices`
    required: bool = False
    title: str = ""
    description: str = ""
    format: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # each value, with its label
    default: str | bool | int | float | tuple[str, ...] | None = None
    minimum: float | None = None  # of a number's value, or of any other's length
    maximum: float | None = None


class Base(Struct, frozen=True, rename="camel", tag_field="kind"):
    """An event is written with its `kind`."""


class SessionStatus(Base, frozen=True, tag="session.status"):
    """Sent when a session opens, and when one of these changes."""

    cwd: str
    model: str = ""  # a selector; empty while no model is usable
    context_window: int = 0
    mode: Mode = "default"
    sandbox: str = "workspace-write"
    engine: EngineName = "codesplash"


class TurnStarted(Base, frozen=True, tag="turn.started"):
    pass


class TurnCompleted(Base, frozen=True, tag="turn.completed"):
    status: Outcome
    requests: int = 0  # to the model
    duration_ms: int = 0


class UserMessage(Base, frozen=True, tag="user.message"):
    text: str
    images: tuple[Image, ...] = ()
    steering: bool = False  # it joined a running turn, and begins none


class SteeringReturned(Base, frozen=True, tag="steering.returned"):
    """A `Steer` that the model never saw."""

    text: str
    reason: str


class ThreadMarked(Base, frozen=True, tag="thread.marked"):
    """Where an engine that keeps its own history has got to. Each of its turns has one, before `TurnCompleted`.

    A session opens at the last mark in its past. So a fork or a rewind of such a session is a past that stops earlier.
    """

    session_id: str  # ours; any other session that opens at this mark gets a copy of the thread
    thread_id: str
    turn_id: str  # empty: the thread's last turn; with no thread either, the very start


class Branched(Base, frozen=True, tag="session.branched"):
    """The conversation now goes on from the end of node `parent`, as node `id`."""

    id: str
    parent: str
    move: Move = "rewind"
    subject: str = ""  # of an undo, the turn that it took back; of a redo, that undo


class QueueUpdated(Base, frozen=True, tag="queue.updated"):
    """The start of each input that has not been sent yet."""

    waiting: tuple[str, ...]  # each goes when its turn comes
    held: tuple[str, ...]  # each waits for the user
    steering: tuple[str, ...] = ()  # those of `waiting` that join the running turn


class HandedOff(Base, frozen=True, tag="session.handoff"):
    """Another program had the terminal, for a session of its own."""

    engine: EngineName
    session_id: str


class Imported(Base, frozen=True, tag="session.imported"):
    """All before this came from a file."""

    source: str  # the program that wrote it
    path: str
    sha256: str
    session_id: str  # the one that it had there
    usage: Usage  # inherited, and not spent here


class MessageDelta(Base, frozen=True, tag="message.delta"):
    id: str
    text: str


class MessageCompleted(Base, frozen=True, tag="message.completed"):
    """`text` is the whole message, or as much as had come when it was interrupted."""

    id: str
    text: str


class MessageDiscarded(Base, frozen=True, tag="message.discarded"):
    """The deltas of message or reasoning `id` came from an attempt that failed, and are void."""

    id: str


class ReasoningDelta(Base, frozen=True, tag="reasoning.delta"):
    id: str
    text: str


class ReasoningCompleted(Base, frozen=True, tag="reasoning.completed"):
    id: str
    text: str


MAX_CHANGED = 200  # files that one call names


class ItemUpdated(Base, frozen=True, tag="item.updated"):
    """A tool call's whole state. While it runs, `output` is the tail of what it has printed."""

    id: str
    tool: str
    title: str
    status: ItemStatus
    output: str = ""
    summary: str = ""  # a few words that stand for the output on screen, such as "120 lines"
    images: tuple[Image, ...] = ()
    changed: tuple[str, ...] = ()  # the files that a command changed; a file tool's are in `DiffUpdated`


class TaskUpdated(Base, frozen=True, tag="task.updated"):
    """The whole state of a child agent, or of a command that has gone to the background."""

    id: str
    type: TaskKind
    title: str
    status: TaskStatus
    background: bool = False
    agent: str = ""  # a child's definition
    line: str = ""  # the latest of its output or its steps; of a child that has ended, the first of its report
    exit_code: int | None = None
    passing: bool = False  # only `line` is new


class DiffUpdated(Base, frozen=True, tag="diff.updated"):
    item_id: str
    files: tuple[FileDiff, ...]


class PlanUpdated(Base, frozen=True, tag="plan.updated"):
    steps: tuple[PlanStep, ...]


class RequestOpened(Base, frozen=True, tag="request.opened"):
    """The engine waits for an `Answer`: a verdict on an approval or a plan, text for a question, or a form's values."""

    id: str
    type: Literal["approval", "question", "plan", "trust", "choice", "form"]
    title: str
    detail: str = ""  # the whole command, address or plan
    files: tuple[FileDiff, ...] = ()
    reason: str = ""  # why it asks
    choices: tuple[str, ...] = ()  # suggested answers to a question
    remember: tuple[str, ...] = ()  # the rules that "always" would save
    routine: bool = False  # whether `run --auto` may accept it
    secret: bool = False  # the answer is not shown as it is typed
    fields: tuple[FormField, ...] = ()  # of a form; see `forms.py`
    origin: str = ""  # the child agent that asks, with its task's id


class RequestResolved(Base, frozen=True, tag="request.resolved"):
    id: str
    verdict: Verdict | Literal["cancelled"]


class UsageUpdated(Base, frozen=True, tag="usage.updated"):
    usage: Usage  # of the whole session
    context_tokens: int  # of the latest request and its reply
    model: str = ""  # that request's, if the engine says


class Embedded(Base, frozen=True, tag="usage.embedded"):
    """What the whole session has used of the embeddings endpoint."""

    input_tokens: int
    estimated_cost_usd: float | None


class ContextCompacted(Base, frozen=True, tag="context.compacted"):
    strategy: Literal["summary", "prune"]
    tokens_before: int  # estimates
    tokens_after: int


class Noted(Base, frozen=True, tag="notice"):
    message: str


class Warned(Base, frozen=True, tag="warning"):
    message: str


class Failed(Base, frozen=True, tag="error"):
    message: str
    rate_limited: bool = False  # so another engine might go on


Event = (
    SessionStatus
    | TurnStarted
    | TurnCompleted
    | UserMessage
    | SteeringReturned
    | ThreadMarked
    | Branched
    | QueueUpdated
    | HandedOff
    | Imported
    | MessageDelta
    | MessageCompleted
    | MessageDiscarded
    | ReasoningDelta
    | ReasoningCompleted
    | ItemUpdated
    | TaskUpdated
    | DiffUpdated
    | PlanUpdated
    | RequestOpened
    | RequestResolved
    | UsageUpdated
    | Embedded
    | ContextCompacted
    | Noted
    | Warned
    | Failed
)
Emit = Callable[[Event], None]


class Record(Struct, frozen=True):
    """An event with its place in the session."""

    sequence: int
    timestamp: str
    event: Event
