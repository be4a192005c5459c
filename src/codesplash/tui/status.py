"""The rows around the composer that say what is going on."""

from pathlib import PurePath

from codesplash.base.text import compact, plural
from codesplash.config.tui import Segment
from codesplash.protocol.engines import LABELS
from codesplash.protocol.events import PRIVATE_COMMAND
from codesplash.render.text import BLANK, Row, Span, clip, plain, spread
from codesplash.state.conversation import Activity
from codesplash.tui import panel, request
from codesplash.tui.entries import COLOUR_CODE
from codesplash.tui.keymap import key_name
from codesplash.tui.state import Ui

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
TICK_SECONDS = 0.14
MAX_WIDGET_ROWS = 8
SLOW_COMMAND_SECONDS = 0.3  # after which it shows that it is running
MODES = {"accept-edits": ("accept edits", "success"), "plan": ("plan mode", "accent"), "bypass": ("bypass", "error")}
SANDBOXES = {"read-only": ("read-only", "accent"), "full-access": ("no sandbox", "error bold")}
VOICE = {"recording": "Recording · F4 to finish · Esc to cancel", "transcribing": "Transcribing · Esc to cancel"}
CAT = {"ready": ("=^-.-^= z",), "working": ("=^o.o^= ~", "=^o.o^= -"), "waiting": ("=^O.O^= ?",)}
MAX_QUEUED_ROWS, MAX_TASK_ROWS, MAX_TASK_TITLE = 3, 4, 32
DETACHING = " · Ctrl+B to background"
WAITING_TOOLS = ("bash", "exec_command", PRIVATE_COMMAND, "agent", "task_wait")


def state_word(ui: Ui) -> str:
    return "waiting" if ui.asking else "working" if ui.conversation.busy else "ready"


def can_detach(ui: Ui) -> bool:
    entries = (ui.conversation.entries[place] for place in ui.conversation.live.values())
    waits = any(isinstance(each, Activity) and each.item.tool in WAITING_TOOLS for each in entries)
    return waits and not (ui.asking or ui.panel) and ui.conversation.status.engine == "codesplash"


def activity(ui: Ui) -> list[Row]:
    """Above the composer: what is running, and what waits for it."""
    roomy = ui.height > 12
    rows: list[Row] = [BLANK] if roomy else []
    if roomy and ui.prefs.pet == "cat":
        rows.append(clip([(f"  {_frame(ui, CAT[state_word(ui)], 0.5)}", "warning")], ui.width))
    if ui.running and ui.now - ui.running[1] > SLOW_COMMAND_SECONDS and not ui.asking:
        rows.append(_progress(ui, ui.running[0].split()[0], ui.running[1], "Esc to cancel"))
    elif ui.conversation.busy and not ui.asking:
        rows.append(_progress(ui, "Working", ui.turn_began, "Esc to interrupt" + DETACHING * can_detach(ui)))
    lines = [ui.summary] * bool(ui.summary and not ui.panel)
    lines += [f"{'Steering' if text in ui.queue.steering else 'Queued'}: {text}" for text in ui.queue.waiting]
    lines += [f"Next: {line[: ui.width]}" for line in ui.queued]
    shown = [(line, "muted") for line in lines[-MAX_QUEUED_ROWS:]]
    shown += _tasks(ui)
    widgets = [(f"{id}: {line}", "") for id, text in ui.widgets for line in text.split("\n")]
    shown[:0] = widgets[: min(MAX_WIDGET_ROWS, ui.height // 4)]
    if held := ui.queue.held:
        shown.append((f"{plural(len(held), 'input')} held · /queue · {held[0]}", "warning"))
    return rows + [clip([(f"  {line}", style)], ui.width) for line, style in shown if roomy]


def status_line(ui: Ui) -> Row:
    words = hint(ui)
    if not ui.conversation.status.cwd:
        return clip([(f"  {words}", "muted")], ui.width)
    left = (("  ", ""), *[span for segment in _segments(ui) for span in ((" · ", "muted"), segment)][1:])
    row = spread(left, ((f"{words or '/help'}  ", "warning" if ui.voice != "idle" else "muted"),), ui.width)
    return row if plain(row).rstrip().endswith(words) else clip([(f"  {words}", "muted")], ui.width)


def settings_words(ui: Ui) -> str:
    status = ui.conversation.status
    return status.cwd and f"CodeSplash in {status.cwd}. Model {status.model}, mode {status.mode}, {status.sandbox}."


def hint(ui: Ui) -> str:
    if ui.quit_until:
        return "Press it again to quit"
    if ui.chord:
        return " ".join([*map(key_name, ui.chord), "…"])
    if ui.flash or ui.voice != "idle":
        return ui.flash or VOICE[ui.voice]
    if ui.panel:
        return "Your answer is needed · Esc to close this" if ui.asking else panel.hint(ui.panel)
    if ui.search:
        return f"Match {ui.search.current + 1} of {len(ui.search.matches)} · Up older · Down newer · Esc to close"
    if ui.asking:
        return request.hint(ui.asking)
    if ui.selection and ui.selection.anchor != ui.selection.end:
        return "Ctrl+C to copy"
    return "Scrolled back · Ctrl+End to follow" if ui.top else ""


def _tasks(ui: Ui) -> list[Span]:
    tasks = [] if ui.panel else list(ui.tasks.values())
    shown = tasks if len(tasks) <= MAX_TASK_ROWS else tasks[: MAX_TASK_ROWS - 1]
    titles = (task.agent or task.title[:MAX_TASK_TITLE] for task in shown)
    lines = [f"○ {task.id} {title} · {task.line or 'running'}" for task, title in zip(shown, titles, strict=True)]
    lines += [f"○ and {len(tasks) - len(shown)} more · /tasks"] * (shown is not tasks)
    return [(line, "muted") for line in lines]


def _frame(ui: Ui, frames: str | tuple[str, ...], seconds: float) -> str:
    return frames[0 if ui.prefs.reduced_motion else int(ui.now / seconds) % len(frames)]


def _progress(ui: Ui, what: str, since: float, way_out: str) -> Row:
    minutes, seconds = divmod(int(ui.now - since), 60)
    elapsed = "" if ui.prefs.reduced_motion else f" {minutes}m {seconds}s" if minutes else f" {seconds}s"
    spinner = _frame(ui, SPINNER, TICK_SECONDS) if ui.prefs.spinner else " "
    return clip(((f"{spinner} {what}", "accent"), (f"{elapsed} · {way_out}", "muted")), ui.width)


def _segments(ui: Ui) -> list[Span]:
    """A mode or sandbox that is not the default always shows."""
    status = ui.conversation.status
    vim = ("NORMAL", "accent bold") if ui.vim.normal else ("INSERT", "muted")
    segments = [vim if ui.prefs.vim else None, MODES.get(status.mode), SANDBOXES.get(status.sandbox)]
    segments += [_segment(ui, name) for name in ui.prefs.status_segments]
    segments += [(f"{id}: {text}", "muted") for id, text in ui.statuses]
    return [
        segment for segment in (*segments, (COLOUR_CODE.sub("", ui.script_line), "muted")) if segment and segment[0]
    ]


def _segment(ui: Ui, name: Segment) -> Span | None:
    status, usage = ui.conversation.status, ui.conversation.usage
    match name:
        case "model":
            model = status.model.removeprefix("anthropic/").removeprefix("openai/")
            model = model if status.engine == "codesplash" else f"{LABELS[status.engine]} {model}".strip()
            return (model, "muted") if model else ("no model", "warning")
        case "context" if status.context_window:
            share = ui.conversation.context_tokens / status.context_window
            return f"{share:.0%} of {compact(status.context_window)}", "warning" if share > 0.8 else "muted"
        case "state":
            return state_word(ui), "warning" if ui.asking else "muted"
        case "project":
            return PurePath(status.cwd).name, "muted"
        case "tokens":
            return f"{compact(usage.input_tokens)} in, {compact(usage.output_tokens)} out", "muted"
        case "cost":
            cost = usage.estimated_cost_usd
            return "cost unknown" if cost is None else "<$0.01" if 0 < cost < 0.01 else f"${cost:.2f}", "muted"
        case "clock":
            return ui.clock, "muted"
    return None
