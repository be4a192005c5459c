"""Frames go through a real terminal, which must then show exactly the last one."""

import curses
import os
import random

from msgspec.structs import replace

from codesplash.render.picture import Strip
from codesplash.render.screen import Frame, Screen
from codesplash.render.terminal import Terminal
from codesplash.render.theme import load_theme

WIDTH, HEIGHT = 30, 12


class Wire(Terminal):
    """Keeps what would be written."""

    taken = True

    def __init__(self):
        curses.setupterm("screen-256color", os.open(os.devnull, os.O_WRONLY))
        super().__init__()
        self.colours, self.written = 256, []

    def set_modes(self, **_):
        pass

    def write(self, text):
        self.written.append(text)


def frame(rows):
    return Frame(WIDTH, tuple(rows), load_theme("dark"), None, HEIGHT - 2)


def test_any_run_of_frames_leaves_the_last_one_on_screen(terminal):
    terminal.shell(WIDTH, HEIGHT)
    for seed in range(12):
        rng, wire = random.Random(seed), Wire()
        screen = Screen(wire)
        words = ["a", "bc ", "表", "é", "    ", "long words "]
        lines = [
            tuple((rng.choice(words), rng.choice(["", "accent"])) for _ in range(rng.randrange(3))) for _ in range(40)
        ]
        top = 0
        for step in range(60):
            top = max(0, min(30, top + rng.randint(-3, 3)))
            at = top + rng.randrange(10)
            lines[at] = (*lines[at][: rng.randrange(2)], (rng.choice(words), ""))
            rows = [*lines[top : top + 10], (("─" * WIDTH, "border"),), ((f"{seed} {step}", ""),)]
            screen.paint(frame(rows))
        with open(terminal.format("#{pane_tty}"), "w") as tty:
            tty.write("\x1b[?7l" + "".join(wire.written))
        expected = "".join("".join(text for text, _ in row).rstrip() + "\n" for row in rows)
        assert terminal.shows(f"{seed} 59") == expected, seed


def test_a_scroll_or_a_typed_letter_writes_little():
    wire = Wire()
    screen = Screen(wire)
    lines = [((f"line {n} " + "x" * 20, ""),) for n in range(11)]
    for top, draft in ((0, "draf"), (1, "draf"), (1, "draft"), (1, "draft")):
        screen.paint(frame([*lines[top : top + 10], ((draft, ""),), ()]))
    _, scrolled, typed = wire.written
    assert scrolled.count("line") == 1 and "draf" not in typed
    assert len(scrolled) < 90 and len(typed) < 40


def test_a_picture_is_uploaded_once_to_each_screen():
    wire, strip = Wire(), Strip("picture:1:0")
    screen, strip.draw, strip.upload = Screen(wire), "DRAW", "UPLOAD"
    for step, inline in enumerate([False, False, True, True, False]):
        screen.paint(replace(frame([(("  ", strip),) if at == step else () for at in range(HEIGHT)]), inline=inline))
    assert ["UPLOAD" in each for each in wire.written if "DRAW" in each] == [True, False, True, False, True]
