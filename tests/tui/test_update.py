"""The interface as a pure function: messages in, frames and effects out."""

import json
import random

import pytest
from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.commands.results import Choice, Page
from codesplash.config.table import parse
from codesplash.config.tui import TuiTable
from codesplash.protocol import events
from codesplash.protocol.input import Focus, Key, Mouse, Pasted, Released, Releases, Typed, Wheel
from codesplash.render import markdown
from codesplash.render.text import plain, row_width
from codesplash.render.theme import load_theme
from codesplash.state.conversation import replay
from codesplash.state.outcomes import TurnOutcome
from codesplash.tui import chips, entries, transcript
from codesplash.tui.keybindings import load_bindings
from codesplash.tui.keymap import KEYS
from codesplash.tui.outcomes import turn_ended
from codesplash.tui.state import Change, Copy, Done, Notify, Resized, Tick, Ui
from codesplash.tui.update import needs_clock, update
from codesplash.tui.view import inline_view, view

STATUS = events.SessionStatus("/project", "local/coder", 1000)
APPROVAL = events.RequestOpened("r", "approval", "bash", "make")


def start(**settings):
    prefs = parse(TuiTable, settings)
    return update(Ui(80, 24, load_theme("dark"), prefs, prefs, waiting=False), STATUS, 0)


def after(ui, *messages, gap=0.001):
    for message in messages:
        ui = update(ui, message, ui.now + gap)
    return ui


def screen(ui):
    return "\n".join(plain(row).rstrip() for row in view(ui).rows)


@pytest.fixture
def bind(tmp_path, monkeypatch):
    monkeypatch.setenv("CODESPLASH_AGENT_CONFIG_DIR", str(tmp_path))

    def load(*bindings):
        listed = [dict(zip(("context", "keys", "action"), binding, strict=True)) for binding in bindings]
        (tmp_path / "keybindings.json").write_text(json.dumps({"version": 1, "bindings": listed}, indent=1))
        return replace(start(), bindings=load_bindings())

    return load


def test_a_chord_acts_and_an_unfinished_one_gives_its_keys_back(bind):
    ui = bind(("global", "Ctrl+K ctrl+p", "palette"), ("composer", "j k l", "clear"))
    assert after(ui, Key("ctrl+k"), Key("ctrl+p")).panel
    assert after(ui, Typed("ajkl")).editor.text == ""
    assert after(ui, Typed("ajkx")).editor.text == "ajkx"
    assert after(after(ui, Typed("j")), Tick(), gap=1.1).editor.text == "j"
    assert after(ui, Typed("j"), Key("escape"), Typed("kl")).editor.text == "kl"


LONG = "line\n" * 30


def keys(names):
    return [Typed(name) if len(name) == 1 else Key(name) for name in names.split()]


@pytest.mark.parametrize(
    ("vim", "pressed", "meant"),
    [
        (False, "left x", f"a x{LONG}"),
        (False, "home right right right x", f"a {LONG}x"),
        (False, "alt+b x", f"a x{LONG}"),
        (False, "ctrl+t", f"a {LONG}"),
        (False, "ctrl+w", "a "),
        (False, "ctrl+w home ctrl+y", f"{LONG}a "),
        (False, "backspace ctrl+_", f"a {LONG}"),
        (False, "left delete", "a "),
        (True, "escape x", "a "),
        (True, "escape i x", f"a x{LONG}"),
        (True, "escape a x", f"a {LONG}x"),
        (True, "escape 0 w d w", "a "),
        (True, "escape 0 w c w x", "a x"),
        (True, "escape x u", f"a {LONG}"),
    ],
)
def test_a_chip_is_edited_as_one_character(vim, pressed, meant):
    ui = after(start(vim=vim), Typed("a "), Pasted(LONG), *keys(pressed))
    assert chips.expand(ui, ui.editor.text).text == meant


def test_the_palette_prefers_a_name_to_a_description():
    assert after(start(), Key("ctrl+p"), Typed("them"), Key("enter")).editor.text == "/theme "


def test_an_approval_behind_a_panel_is_announced_and_takes_keys_once_that_closes():
    ui = after(start(), Key("ctrl+p"), APPROVAL, Typed("y"), gap=1)
    assert not ui.effects and "Your answer is needed" in screen(ui)
    assert after(ui, Key("escape"), Typed("y"), gap=1).effects[0].verdict == "accept"
    assert after(ui, Key("escape"), Typed("y")).editor.text == "y"


def test_a_specific_context_overrides_global_and_panels_keep_their_keys(bind):
    ui = bind(("global", "down", "clear"), ("approval", "down", "decline"), ("overlay", "f2", "home"))
    assert after(ui, Typed("a"), Key("down")).editor.text == ""
    assert after(ui, APPROVAL, Key("down"), gap=1).effects[0].verdict == "decline"
    assert after(ui, Key("ctrl+p"), Key("down")).panel.position == 1
    assert not after(ui, Key("ctrl+p"), Key("f2")).panel


@pytest.mark.parametrize(
    ("binding", "message"),
    [
        (("nowhere", "f2", "help"), "line 5: 'nowhere'"),
        (("global", "hyper+x", "help"), "line 6: 'hyper"),
        (("global", "a b c d", "help"), "line 6: .* one to 3"),
        (("global", "ctrl+c", "none"), "line 6: .* way out"),
        (("global", "f2", "explode"), "line 7: 'explode'"),
        (("overlay", "f2", "submit"), "line 7: .* overlay"),
        (("global", 2, "help"), "line 4: .*keys"),
    ],
)
def test_a_bad_binding_names_its_line(bind, binding, message):
    with pytest.raises(UserError, match=message):
        bind(binding)


def test_notifications_come_only_after_long_enough_away():
    done, ui = events.TurnCompleted("completed"), start(notifications=True, notificationIdleMs=500)
    assert after(ui, Focus(False), done, gap=0.6).effects == (Notify("CodeSplash: The turn is complete."),)
    assert isinstance(after(ui, Focus(False), APPROVAL, gap=0.6).effects[0], Notify)
    assert not after(ui, Focus(False), done, gap=0.4).effects
    assert not after(ui, Focus(False), Focus(True), done, gap=9).effects
    assert not after(start(), Focus(False), done, gap=9).effects


def test_motion_the_spinner_the_pet_and_segments():
    def frames(**settings):
        ui = after(start(**settings), events.TurnStarted())
        return {screen(ui := after(ui, Tick(), gap=0.1)) for _ in range(8)}

    assert len(frames()) > 5 and len(frames(spinner=False)) == 1 and len(frames(reducedMotion=True, pet="cat")) == 1
    assert not needs_clock(after(start(reducedMotion=True), events.TurnStarted()))
    assert "=^" in screen(start(pet="cat")) and "=^" not in screen(start())
    used = events.UsageUpdated(events.Usage(2000, 30, estimated_cost_usd=0.5), 250)
    assert "local/coder · 25% of 1K · ready" in screen(after(start(), used))
    assert "  $0.50 · project · 2K in, 30 out " in screen(
        after(start(statusSegments=["cost", "project", "tokens"]), used)
    )
    assert view(start()).title == "CodeSplash · project · ready" and not view(start(title=False)).title


@pytest.mark.parametrize(("how", "shown"), [("show", "deep thought"), ("collapse", "Thinking…"), ("hide", None)])
def test_thinking(how, shown):
    text = screen(after(start(thinking=how), events.ReasoningCompleted("t", "deep thought")))
    assert [word for word in ("deep thought", "Thinking…") if word in text] == [shown] * bool(shown)


def test_the_mouse_setting_and_an_accelerating_wheel():
    assert view(start()).mouse and not view(start(mouse="off")).mouse
    assert inline_view(start(mouse="on"), None).frame.mouse and not inline_view(start(), None).frame.mouse
    long = events.MessageCompleted("m", "line\n\n" * 500)
    fast, linear = (after(start(mouseScroll=how), long, *[Wheel(-1)] * 20).top for how in ("accelerated", "linear"))
    assert fast < linear == after(start(), long, *[Wheel(-1)] * 20, gap=1).top


def test_a_drag_selects_and_a_click_unfolds():
    output = events.ItemUpdated("i", "bash", "seq", "completed", "\n".join(map(str, range(101, 111))))
    ui = after(start(), events.MessageCompleted("m", "one two\nthree four"), output)
    row = screen(ui).split("\n").index("● one two")
    drag = Mouse("press", row, 6), Mouse("drag", row + 1, 3), Mouse("release", row + 1, 6)
    assert after(ui, *drag, Key("ctrl+c")).effects == (Copy("two\nthree"),) and not after(ui, *drag).effects
    assert after(replace(ui, prefs=TuiTable(copy_on_select=True)), *drag).effects == (Copy("two\nthree"),)
    assert "101" not in screen(ui) and "101" in screen(
        after(ui, Mouse("press", row + 3, 5), Mouse("release", row + 3, 5))
    )


def test_f4_holds_where_releases_are_reported_and_toggles_elsewhere():
    held = after(start(), Releases(), Key("f4"), Key("f4"))
    assert (held.voice, after(held, Released("f4")).voice) == ("recording", "transcribing")
    assert after(start(), Key("f4"), Key("f4")).voice == "transcribing"
    assert after(start(), Key("f4"), Key("escape")).voice == "idle"


def test_a_large_paste_is_one_chip_and_is_sent_whole():
    ui = after(start(), Typed("see "), Pasted("line\n" * 50))
    assert ui.editor.text == "see [Paste #1: 50 lines]"
    assert after(ui, Key("enter")).effects[0].submit.text == "see " + "line\n" * 50
    assert after(ui, Key("backspace")).editor.text == "see "


def test_a_delta_lays_out_one_block_however_long_the_session(monkeypatch):
    past = replay(events.MessageCompleted(str(n), f"message {n}\n\nand more") for n in range(5000))
    ui = after(replace(start(), conversation=past), events.MessageDelta("m", "block\n\n" * 1000))
    view(ui)
    laid_out = []
    monkeypatch.setattr(
        entries, "markdown", lambda text, *a, **k: laid_out.append(text) or markdown.markdown(text, *a, **k)
    )
    visited = {}
    monkeypatch.setattr(transcript, "part_rows", lambda *part: visited.setdefault(part[1], entries.part_rows(*part)))
    view(after(ui, events.MessageDelta("m", "tail")))
    assert laid_out == ["block\n\ntail"]
    assert 0 < sum(map(len, visited.values())) < 2 * ui.height


def test_any_messages_give_a_frame_that_fits():
    engine = [
        APPROVAL,
        events.RequestOpened("q", "question", "Why?", choices=("a", "b")),
        events.RequestResolved("r", "accept"),
        events.TurnStarted(),
        events.TurnCompleted("interrupted"),
        events.UserMessage("表示幅 " * 9),
        events.MessageDelta("m", "| a | b |\n|-|-|\n| 👨‍👩‍👧 | e\u0301 |\n\n- x\n"),
        events.MessageCompleted("m", "done"),
        events.MessageDiscarded("m"),
        events.ItemUpdated("i", "edit_file", "a.py", "running"),
        events.DiffUpdated("i", (events.FileDiff("a.py", "@@ -1 +1 @@\n-a b\n+a c\n"),)),
        Done(),
    ]
    for seed in range(60):
        rng = random.Random(seed)
        ui, emitted = start(vim=rng.random() < 0.3), None
        for _ in range(80):
            user = [Key(rng.choice(list(KEYS))), Typed(rng.choice("/dwr表\t ")), Pasted("a\n\x1bb" * 9), Wheel(-1)]
            mouse = Mouse(rng.choice(["press", "drag", "release"]), rng.randrange(30), rng.randrange(90))
            size = Resized(rng.choice([1, 4, 21, 80]), rng.choice([1, 5, 24]))
            ui = after(ui, rng.choice([rng.choice(engine), rng.choice(engine), *user, mouse, size]), gap=0.2)
            frame, inline = view(ui), inline_view(ui, emitted)
            emitted = inline.emitted
            assert len(frame.rows) == ui.height >= len(inline.frame.rows), seed
            assert not frame.cursor or (0 <= frame.cursor[0] < ui.height and 0 <= frame.cursor[1] < ui.width), seed
            assert ui.width < 21 or max(map(row_width, frame.rows)) <= ui.width, seed


def test_coming_back_after_five_minutes_gives_a_summary_and_takes_no_key():
    outcome = TurnOutcome(1, 9, "", "completed", tool_calls=3)
    ended = after(start(), Typed("a"), Change(lambda ui: turn_ended(ui, outcome)))
    assert "Turn completed · 3 tool calls" in screen(ended) and "away" not in screen(after(ended, Typed("b"), gap=299))
    for sign in (Typed("b"), Focus(True)):
        back = after(ended, sign, gap=301)
        assert "While you were away: Turn completed · 3 tool calls · /recap" in screen(back) and not back.panel
    assert after(ended, Typed("b"), gap=301).editor.text == "ab"


def test_a_preview_takes_no_enter_that_was_meant_for_the_draft():
    preview = Done(Page("Undo", "", action=Choice("undo", command="/undo --apply")))
    asked = after(start(), Typed("/undo"), Key("enter"))
    assert after(asked, preview, Key("enter")).running[0] == "/undo --apply"
    typing = after(asked, Typed("next"), preview, Key("enter"))
    assert typing.panel and not typing.running
    applied = after(typing, Key("enter"), gap=2)
    assert (applied.running[0], applied.editor.text) == ("/undo --apply", "next")
