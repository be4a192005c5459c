"""The draft: editing it, completing a command in it, and sending it."""

import re

from msgspec.structs import replace

from codesplash.commands.registry import find, slash_commands
from codesplash.commands.results import Page
from codesplash.protocol.input import Pasted, Typed
from codesplash.protocol.ops import Interrupt
from codesplash.state import vim
from codesplash.state.editor import recall, sent, set_text
from codesplash.state.fuzzy import rank
from codesplash.tui import chips, mentions
from codesplash.tui.field import Section, Stroke, edit, field, vertical
from codesplash.tui.palette import summaries
from codesplash.tui.state import Run, Send, Ui, doing
from codesplash.tui.widgets import options, rule

MAX_COMPLETIONS = 8
COMMAND = re.compile(r"/[A-Za-z][\w:-]*(?:\s|$)")  # `/etc/hosts is wrong` is a prompt
SHELL_LINE = re.compile(r"!(?!\[)!?\s*[^\s!]")  # `![alt](image.png)` is a prompt too


def press(ui: Ui, stroke: Stroke) -> Ui:
    ui = _outside_chips(ui)
    if ui.prefs.vim and ui.vim.normal:
        return _press_normal(ui, stroke)
    editor, names = ui.editor, _completions(ui)
    match stroke:
        case "up" | "down":
            step = 1 if stroke == "down" else -1
            if (count := len(names or mentions.matches(ui))) > 1:
                return replace(ui, completion=(ui.completion + step) % count)
            moved = vertical(editor, ui.width, step)
            return replace(ui, editor=chips.kept_whole(ui, moved) if moved else recall(editor, -step))
        case "tab" if names:
            return replace(ui, editor=set_text(editor, f"/{names[ui.completion]} "), completion=0)
        case "tab" | "submit" if mentions.being_typed(editor) and (stroke == "tab" or ui.completion):
            return mentions.complete(ui)
        case "tab" if ui.proposal and not editor.text:
            return replace(ui, editor=set_text(editor, ui.proposal), proposal="")
        case "submit" if editor.text.strip():
            chosen = f"/{names[ui.completion]}" if names else ""
            guess = chosen.startswith(editor.text) and " " not in editor.text  # never one from scattered letters
            editor = set_text(editor, chosen) if ui.completion or guess else editor
            return enqueue(replace(ui, editor=sent(editor), completion=0, top=None, vim=vim.Vim()), editor.text)
        case "undo" | "redo":
            return replace(ui, editor=edit(editor, stroke), completion=0)
        case Pasted(text):
            return replace(chips.paste(ui, text), completion=0)
    return replace(ui, editor=chips.kept_whole(ui, edit(editor, stroke)), completion=0)


def _outside_chips(ui: Ui) -> Ui:
    """In vim's NORMAL mode the cursor is on a character, which may be a chip's last."""
    return replace(ui, editor=chips.kept_whole(ui, ui.editor))


def _press_normal(ui: Ui, stroke: Stroke) -> Ui:
    if not isinstance(stroke, Typed):
        pressed = press(replace(ui, vim=replace(ui.vim, normal=False)), "redo" if stroke == "history" else stroke)
        return pressed if stroke == "submit" else replace(pressed, vim=ui.vim, editor=vim.on_character(pressed.editor))
    for at, key in enumerate(stroke.text):
        if not ui.vim.normal or (key == "/" and not ui.editor.text):
            return press(replace(ui, vim=replace(ui.vim, normal=False)), Typed(stroke.text[at:]))
        if key in "jk" and not ui.vim.operator:
            ui = _press_normal(ui, "down" if key == "j" else "up")
        else:
            mode, editor = vim.press(ui.vim, ui.editor, key)
            editor = editor if key == "u" else chips.kept_whole(ui, editor)
            ui = _outside_chips(replace(ui, vim=mode, editor=vim.on_character(editor) if mode.normal else editor))
    return ui


def enqueue(ui: Ui, line: str) -> Ui:
    commands = slash_commands()
    running = ui.running and find(commands, ui.running[0][1:].split())
    ui = replace(ui, queued=(*ui.queued, line))
    return doing(ui, Interrupt()) if running and commands[running[0]].aside else ui


def send_next(ui: Ui) -> Ui:
    """Each line goes to the host as soon as that has done with the one before. A prompt also waits for a preview."""
    if ui.waiting or not ui.queued:
        return ui
    if ui.panel and isinstance(page := ui.panel.content, Page) and page.action and not COMMAND.match(ui.queued[0]):
        return ui
    line, ui = ui.queued[0], replace(ui, queued=ui.queued[1:], waiting=True)
    if COMMAND.match(line):
        return doing(replace(ui, running=(line.strip(), ui.now)), Run(chips.expand(ui, line).text.strip()))
    return doing(replace(ui, suggestible=False, proposal=""), Send(chips.expand(ui, line), line))


def give_back(ui: Ui, *lines: str) -> Ui:
    """Puts what was not sent back in the draft, with every prompt that was to follow it, for the user to judge."""
    prompts = [*lines, *(line for line in ui.queued if not COMMAND.match(line))]
    if not prompts:
        return ui
    editor = set_text(ui.editor, "\n\n".join(filter(None, [*prompts, ui.editor.text])))
    return replace(ui, editor=editor, queued=tuple(line for line in ui.queued if COMMAND.match(line)))


def view(ui: Ui, *, focused: bool) -> Section:
    placeholder = "Queue a follow-up" if ui.conversation.busy else "Ask anything, or type / for commands"
    placeholder = f"{ui.proposal}  (Tab)" if ui.proposal else placeholder
    draft = field(ui.editor, ui.width, 1 if ui.asking else max(1, ui.height // 3), placeholder, focused=focused)
    # Inline, a rule above the caret would be rewrapped by every resize, and leave pieces in the scrollback.
    roomy = ui.height > (12 if ui.asking else 6)
    top = [rule(ui.width)] if roomy and ui.prefs.screen != "inline" else []
    bottom = [rule(ui.width)] if roomy else []
    known = summaries(ui) if (names := _completions(ui)) else {}
    items = [(f"/{name}", known.get(name, "")) for name in names] or [(path, "") for path in mentions.matches(ui)]
    above = [*options(items, ui.completion, ui.width, min(MAX_COMPLETIONS, ui.height // 3)), *top]
    return Section([*above, *draft.rows, *bottom], draft.caret and (len(above) + draft.caret[0], draft.caret[1]))


def _completions(ui: Ui) -> list[str]:
    text = ui.editor.text
    if ui.editor.recalled or ui.asking or not re.fullmatch(r"/[\w:-]{0,40}( .{0,200})?", text):
        return []
    names = sorted(summaries(ui), key=lambda name: name != text[1:])
    if " " in text:
        return [name for name in (*names, *ui.arguments) if name.startswith(text[1:])]
    return rank(text[1:], (name for name in names if " " not in name), str)
