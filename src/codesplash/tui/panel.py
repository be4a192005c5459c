"""The one panel for what commands return: a searchable menu, or a page to read."""

from functools import lru_cache, reduce

from msgspec.structs import replace

from codesplash.commands.results import Choice, Menu, Page
from codesplash.protocol.input import Pasted, Typed
from codesplash.render.deferred import layout_cache
from codesplash.render.diff import file_heading, wide_diff_rows
from codesplash.render.markdown import markdown
from codesplash.render.text import BLANK, Row, clip, indent, wrap
from codesplash.state.editor import stage
from codesplash.state.fuzzy import rank
from codesplash.tui import composer
from codesplash.tui.field import Section, Stroke, edit, field
from codesplash.tui.state import Panel, Ui
from codesplash.tui.widgets import clamp_offset, excerpt, options, rule

MENU_ROWS, PREVIEW_ROWS = 12, 4
ARMING_SECONDS = 1  # for one that opens while the user types
END = 10**9  # as a position


def opened(content: Menu | Page) -> Panel:
    if isinstance(content, Page) and content.later:
        return Panel(content, position=END)
    choices = content.choices if isinstance(content, Menu) else ()
    return Panel(content, position=next((n for n, choice in enumerate(choices) if choice.current), 0))


def selected(panel: Panel) -> Choice | None:
    if isinstance(panel.content, Page):
        return panel.content.action
    return next(iter(_matches(panel.content, panel.query.text)[panel.position :]), None)


def press(ui: Ui, panel: Panel, stroke: Stroke) -> Ui:
    content, closed = panel.content, _closed(ui)
    page = max(1, min(MENU_ROWS, ui.height - 4) if isinstance(content, Menu) else ui.height - 4)
    steps = {"up": -1, "down": 1, "page-up": -page, "page-down": page, "top": -(10**9), "bottom": 10**9}
    if stroke in ("escape", "cancel"):
        return closed
    if stroke == "submit" and ui.now < panel.arms_at:
        return ui
    if isinstance(stroke, str) and stroke in steps:
        return scroll(ui, panel, steps[stroke])
    if stroke == "submit" and (choice := selected(panel)) and choice.command:
        return _choose(closed, replace(choice, stages=True) if isinstance(content, Menu) and content.stages else choice)
    if isinstance(stroke, Typed) and not panel.searching:
        if key := next((each for each in _keys(panel) if each.key == stroke.text.lower()), None):
            return _choose(closed, key)
        if _has_keys(content):
            _, slash, query = stroke.text.partition("/")
            return press(ui, replace(panel, searching=True), Typed(query)) if slash else ui
    if stroke == "tab" and panel.searching:
        return replace(ui, panel=replace(panel, searching=False))
    if isinstance(content, Page) and isinstance(stroke, Typed | Pasted):  # `q` closes it, as in a pager
        rest = stroke if isinstance(stroke, Pasted) else Typed(stroke.text.removeprefix("q"))
        return composer.press(closed, rest) if rest.text else closed
    if isinstance(content, Page):
        return closed if stroke == "submit" else ui
    typed = edit(panel.query, stroke)
    return replace(ui, panel=replace(panel, query=typed, position=panel.position * (typed.text == panel.query.text)))


def scroll(ui: Ui, panel: Panel, rows: int) -> Ui:
    if isinstance(panel.content, Page):
        last = clamp_offset(len(_page(panel.content, ui.width)), END, ui.height - 2)
        position = max(0, min(min(panel.position, last) + rows, last))
        position = END if position == last and panel.content.later else position
    else:
        position = max(0, min(panel.position + rows, len(_matches(panel.content, panel.query.text)) - 1))
    return replace(ui, panel=replace(panel, position=position))


def view(ui: Ui, panel: Panel) -> Section:
    content, title = panel.content, rule(ui.width, panel.content.title, "accent")
    if isinstance(content, Page):
        return Section([title, *excerpt(_page(content, ui.width), panel.position, ui.width, ui.height - 2)])
    header = indent(wrap([("\n".join(content.header), "muted")], max(1, ui.width - 2)), ("  ", ""))
    above = [title, *(header[: max(0, ui.height - 8)] if content.header else [])]
    keyed = _has_keys(content) and not panel.searching
    query = field(panel.query, ui.width, 1, "/ to search" if keyed else "Type to search", focused=not keyed)
    below = _below(panel, content, ui.width)[: max(0, ui.height - 12)]
    count = len(content.choices) + bool(content.further and panel.searching)
    height = max(1, min(MENU_ROWS, count, ui.height - len(above) - len(below) - 3))
    items = [(choice.label, choice.detail) for choice in _matches(content, panel.query.text)]
    rows = options(items, panel.position, ui.width, height) or [clip([("  Nothing matches.", "muted")], ui.width)]
    caret = query.caret and (len(above), query.caret[1])
    return Section([*above, *query.rows, *rows, *[BLANK] * (height - len(rows)), *below], caret)


def hint(panel: Panel) -> str:
    content = panel.content
    verb = content.verb if isinstance(content, Menu) else content.action and content.action.label
    keys = [f"{each.key.upper()} to {each.label}" for each in content.keys] if isinstance(content, Page) else []
    return " · ".join([*[f"Enter to {verb}"] * bool(verb), *keys, "Esc to close"])


def _closed(ui: Ui) -> Ui:
    """A request that came while the panel was open is shown afresh, so that it can take the focus."""
    return replace(ui, panel=None, asking=None if ui.asking and ui.asking.focus == "composer" else ui.asking)


def _has_keys(content: Menu | Page) -> bool:
    return isinstance(content, Menu) and bool(content.keys or (content.choices and content.choices[0].keys))


def _keys(panel: Panel) -> tuple[Choice, ...]:
    return (*(choice.keys if (choice := selected(panel)) else ()), *panel.content.keys)


def _choose(ui: Ui, choice: Choice) -> Ui:
    if choice.stages:
        return replace(ui, editor=stage(ui.editor, choice.command), completion=0)
    chosen = reduce(composer.enqueue, filter(None, [choice.command, choice.then]), replace(ui, queued=()))
    return replace(chosen, queued=(*chosen.queued, *ui.queued))


def _below(panel: Panel, menu: Menu, width: int) -> list[Row]:
    """Its keys, and the selected row's preview. The height stays the same from row to row."""
    keys = " · ".join(f"{each.key.upper()} {each.label}" for each in _keys(panel) if each.label)
    rows = [clip([(f"  {'Tab for the keys' if panel.searching else keys}", "accent")], width)] * _has_keys(menu)
    if menu.choices and menu.choices[0].preview:
        lines = (*panel.preview, *[""] * PREVIEW_ROWS)[:PREVIEW_ROWS]
        rows += [rule(width), *(clip([(f"  {line}", "muted")], width) for line in lines)]
    return rows


@lru_cache(maxsize=2)
def _matches(menu: Menu, query: str) -> list[Choice]:
    further = [replace(menu.further, command=menu.further.command + query)] if menu.further and query.strip() else []
    return rank(query, menu.choices, lambda choice: f"{choice.label} {choice.detail}") + further


@layout_cache(2)
def _page(page: Page, width: int) -> list[Row]:
    inner = max(1, width - 2)
    rows = (
        wrap([(page.markdown, "")], inner) if page.verbatim else markdown(page.markdown, inner) if page.markdown else []
    )
    for file in page.files:
        rows += [*[BLANK] * bool(rows), *file_heading(file, inner), *wide_diff_rows(file, inner)]
    return indent(rows, ("  ", ""))
