"""All that the screen is drawn from, what may change it, and what it may ask to have done."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from codesplash.commands.results import Menu, Page
from codesplash.config.tui import TuiTable
from codesplash.protocol.events import Event, Mode, QueueUpdated, TaskUpdated
from codesplash.protocol.input import Input, Key, Typed
from codesplash.protocol.messages import Image
from codesplash.protocol.ops import Op, Submit
from codesplash.render.picture import Graphics
from codesplash.render.theme import Theme
from codesplash.state.conversation import Conversation, Notice
from codesplash.state.editor import Editor
from codesplash.state.outcomes import TurnOutcome
from codesplash.state.paths import Paths
from codesplash.state.vim import Vim
from codesplash.tui.keymap import Bindings

Place = tuple[int, int, int]  # in the transcript: an entry, one of its parts, and a row of that
Point = tuple[Place, int]  # and a column


class Run(Struct, frozen=True):
    line: str  # a slash command


class Send(Struct, frozen=True):
    submit: Submit
    draft: str  # to give back if it cannot be sent


class Copy(Struct, frozen=True):
    text: str


class Notify(Struct, frozen=True):
    text: str


Effect = Op | Run | Send | Copy | Notify | Literal["quit", "suspend", "repaint"]


class Resized(Struct, frozen=True):
    width: int
    height: int


class Change(Struct, frozen=True):
    """A command's or a service's own step from one state to the next."""

    reducer: "Callable[[Ui], Ui]"


class Dropped(Struct, frozen=True):
    images: tuple[Image, ...]


class Partial(Struct, frozen=True):
    """The transcript's first `entries` were made from the last records up to `sequence`, and there are earlier ones."""

    entries: int
    sequence: int


class Opened(Struct, frozen=True):
    """A session, or another branch of it, has taken the place of the one before."""

    conversation: Conversation
    prompts: tuple[str, ...]
    modes: tuple[Mode, ...]  # that Shift+Tab goes through
    partial: Partial | None = None


class Done(Struct, frozen=True):
    """A command, or the start-up, has ended."""

    result: Menu | Page | Notice | None = None


class Tick(Struct, frozen=True):
    pass


Message = Input | Event | Dropped | Resized | Change | Opened | Done | Tick | Notice


class Asking(Struct, frozen=True):
    """Where the user is in answering a request."""

    request_id: str
    focus: Literal["soon", "choices", "text", "composer"]  # `soon`: the choices, once the user has had time to look
    arms_at: float
    selected: int = 0
    text: Editor = Editor()
    offset: int = 0
    values: tuple[str | frozenset[int], ...] = ()  # of a form's fields
    option: int = 0  # among the selected field's choices
    fault: str = ""  # what is wrong with its value


class Panel(Struct, frozen=True):
    content: Menu | Page
    query: Editor = Editor()
    position: int = 0  # a menu's selected choice, or a page's first visible row
    searching: bool = False  # in a menu whose letters are keys: they go to the query now
    preview: tuple[str, ...] = ()
    arms_at: float = 0  # until then, an Enter was meant for the draft


class Selection(Struct, frozen=True):
    anchor: Point
    end: Point

    @property
    def ends(self) -> tuple[Point, Point]:
        return min(self.anchor, self.end), max(self.anchor, self.end)


class Search(Struct, frozen=True):
    text: str
    matches: tuple[tuple[int, int], ...]  # each an entry and a part
    current: int


class Device(Struct, frozen=True):
    """What is known of the terminal."""

    graphics: Graphics = Graphics()
    releases: bool = False  # it reports when a key is let go
    away_since: float | None = None  # when it lost the focus


class Ui(Struct, frozen=True):
    width: int
    height: int
    theme: Theme
    prefs: TuiTable
    saved_prefs: TuiTable  # as the files last gave them
    device: Device = Device()
    background: str = "auto"  # the theme that suits it
    bindings: Bindings = {}
    reloads: int = 0  # of the user's files
    extended: int = 0  # reloads of extensions and plugins
    reader: bool = False  # a screen reader is in use
    lent: bool = False  # another program has the terminal
    now: float = 0

    # The session
    sessions: int = 0  # opened so far
    conversation: Conversation = Conversation()
    modes: tuple[Mode, ...] = ("default", "accept-edits", "plan")
    turn_began: float = 0
    partial: Partial | None = None
    queue: QueueUpdated = QueueUpdated((), ())
    tasks: dict[str, TaskUpdated] = {}  # those that run in the background
    summary: str = ""  # of the last turn, or of those that the user missed
    unseen: tuple[TurnOutcome, ...] = ()  # those that ended since `active_at`
    active_at: float = 0  # when the user last did anything

    # The composer
    editor: Editor = Editor()
    vim: Vim = Vim()
    chips: dict[str, str | Image] = {}
    chord: tuple[Key | Typed, ...] = ()
    chord_until: float = 0
    completion: int = 0  # the selected one of the commands that the draft could become
    own_commands: dict[str, str] = {}  # the description of each template and skill, by name
    extension_commands: dict[str, str] = {}
    arguments: tuple[str, ...] = ()  # whole lines that one of those suggests
    files: Paths | None = None  # that a mention could name
    completing: str = ""  # the draft in which Tab found no file
    suggestible: bool = False  # a turn has completed, and nothing has been sent since
    proposal: str = ""  # the model's suggestion for the next prompt
    voice: Literal["idle", "recording", "transcribing"] = "idle"
    queued: tuple[str, ...] = ()  # lines that the host has yet to take; a prompt then joins the session's queue
    waiting: bool = True  # for a command, or for the first session; what is sent meanwhile is queued
    running: tuple[str, float] | None = None  # that command, and when it began

    # The transcript
    top: Place | None = None  # the first visible row; `None` follows the end
    unfolded: bool = False
    toggled: frozenset[int] = frozenset()  # entries that are the opposite of `unfolded`
    selection: Selection | None = None
    search: Search | None = None
    wheel: tuple[float, int] = (0, 0)  # when it last turned, and for how many notches in a row

    # Panels and the status line
    asking: Asking | None = None
    panel: Panel | None = None
    flash: str = ""  # until the next key
    clock: str = ""
    script_line: str = ""
    statuses: tuple[tuple[str, str], ...] = ()  # each an extension's id, and its text
    widgets: tuple[tuple[str, str], ...] = ()
    escape_until: float = 0  # a second Esc before then opens the tree
    quit_until: float = 0  # a second Ctrl+C before then quits

    # Of the latest message
    urgent: bool = True  # the user is waiting to see this state
    effects: tuple[Effect, ...] = ()


def doing(ui: Ui, effect: Effect) -> Ui:
    return replace(ui, effects=(*ui.effects, effect))
