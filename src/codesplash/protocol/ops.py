"""What a front end may ask of an engine."""

from msgspec import Struct

from codesplash.protocol.events import Mode, ThreadMarked, Verdict
from codesplash.protocol.messages import Image, Json, Message


class Submit(Struct, frozen=True):
    text: str
    images: tuple[Image, ...] = ()
    shown: str = ""  # what stands on screen for a long text that a command made
    read_only: bool = False  # its turn may change nothing, whatever the mode
    requests: int = 0  # those that earlier turns for the same prompt made, which count toward its limit


class Steer(Struct, frozen=True):
    """Direction for the running turn, which takes it between two steps. With no turn running, it begins one.

    A `UserMessage` says that it was taken, and `SteeringReturned` that it was not.
    """

    text: str
    images: tuple[Image, ...] = ()


class Rewind(Struct, frozen=True):
    """The next turn goes on from an earlier point, or from nothing. Files stay as they are."""

    mark: ThreadMarked | None  # that point, for an engine that keeps its own history
    messages: tuple[Message, ...] = ()  # and for one that does not
    context_tokens: int = 0  # as measured then


class RunCommand(Struct, frozen=True):
    """The user's own command, as a turn that asks no model. Unless it is `private`, the model is told of it."""

    command: str
    private: bool = False
    snapshot: tuple[str, str] | None = None  # the path and fingerprint of trusted shell state


class Detach(Struct, frozen=True):
    """What the turn is waiting for goes on in the background."""


class Interrupt(Struct, frozen=True):
    pass


class Answer(Struct, frozen=True):
    """`text` is the answer to a question, or the reason for a refusal."""

    request_id: str
    verdict: Verdict
    text: str = ""
    values: Json | None = None  # of a form


class SetModel(Struct, frozen=True):
    selector: str


class SetMode(Struct, frozen=True):
    mode: Mode


Op = Submit | Steer | Rewind | RunCommand | Detach | Interrupt | Answer | SetModel | SetMode
