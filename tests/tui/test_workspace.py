"""The controls around the conversation, in a real terminal."""

import base64
import json
import re
import threading
from io import BytesIO

import pytest
from PIL import Image

from support.agent import model_calls, wait_for
from support.provider import Reply


def program(agent, name, script):
    path = agent.home.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def save_by_rename(agent, name, content):
    agent.config.write(f"{name}.new", content).rename(agent.config / name)


def png(size=(320, 160), colour="#ff0000"):
    """By default twenty columns by five rows, in tmux, whose cells are 16 by 32."""
    Image.new("RGB", size, colour).save(encoded := BytesIO(), "PNG")
    return encoded.getvalue()


def test_the_palette_stages_a_command_and_keeps_the_draft(agent, terminal):
    terminal.open().type("my draft\x10")
    terminal.shows("Commands")
    terminal.send("rel notes")
    terminal.shows("❯ /release-notes")
    terminal.press("Enter")
    terminal.shows("Changelog")
    terminal.press("q")
    terminal.shows("❯ my draft")
    terminal.type("\x15/doc\tterminal\r")
    terminal.shows("The terminal", "Esc to close")
    terminal.type("q/keys\r")
    terminal.shows("keybindings.json")
    terminal.type("q/integrations\r")
    terminal.shows("Integrations", "terminal")
    assert not agent.model.requests


def test_the_external_editor_gets_the_terminal_and_a_failure_keeps_the_draft(agent, terminal):
    editor = program(agent, "my editor", 'echo "editing $1: $(cat "$2")"; read text; echo "$text" > "$2"; [ "$text" ]')
    agent.env |= {"VISUAL": f"'{editor}' --flag", "EDITOR": "false"}
    terminal.open().type("first\x07")
    terminal.shows("editing --flag: first")
    terminal.send("second")
    terminal.shows("❯ second")
    terminal.type("\x07")
    terminal.shows("editing --flag: second")
    terminal.send("")
    terminal.shows("❯ second", "draft is unchanged")


def test_an_editor_with_shell_operators_is_refused(agent, terminal):
    agent.env["EDITOR"] = "touch pwned; vi"
    terminal.open().type("draft\x07")
    terminal.shows("shell operators", "❯ draft")


def test_settings_keys_and_themes_reload_and_a_bad_save_changes_nothing(agent, terminal):
    def accent(code):
        wait_for(lambda: f"38;2;{code}m" in terminal.screen(colours=True), code)

    agent.env["COLORTERM"] = "truecolor"
    agent.config.root.rmdir()
    terminal.open(width=160)
    save_by_rename(agent, "themes/mine.json", '{"extends": "light", "colors": {"accent": "#010203"}}')
    save_by_rename(agent, "config.toml", '[tui]\nvim = true\ntheme = "mine"\n')
    terminal.shows("INSERT")
    accent("1;2;3")
    save_by_rename(agent, "themes/mine.json", '{"colors": {"accent": "#040506"}}')
    accent("4;5;6")
    binding = '{"version": 1, "bindings": [{"context": "global", "keys": "ctrl+k ctrl+p", "action": "/usage"}]}'
    save_by_rename(agent, "keybindings.json", binding)
    save_by_rename(agent, "themes/mine.json", '{"colors": {\n\n"accent": "blue"}}')
    terminal.shows("mine.json: line 3")
    save_by_rename(agent, "keybindings.json", "{\n,")
    save_by_rename(agent, "config.toml", "[tui]\n\n\nvim = maybe\n")
    assert re.search(r"config\.toml\D+4", terminal.shows("line 2", "config.toml", "INSERT"))
    accent("4;5;6")
    terminal.press("C-k", "C-p")
    terminal.shows("Estimated cost")


def test_the_theme_menu_previews_and_saves(agent, terminal):
    agent.env["COLORTERM"] = "truecolor"
    agent.configure("# mine")
    terminal.open().send("/theme")
    terminal.shows("high-contrast")
    terminal.type("high")
    wait_for(lambda: "38;2;0;229;255m" in terminal.screen(colours=True))
    terminal.press("C-c")
    wait_for(lambda: "38;2;0;229;255m" not in terminal.screen(colours=True))
    terminal.send("/theme light")
    terminal.shows("now light")
    assert b"# mine" in agent.config.read("config.toml") and b'theme = "light"' in agent.config.read("config.toml")


@pytest.mark.parametrize("theme", ["dark", "light", "high-contrast", "terminal", "auto", "NO_COLOR"])
def test_no_text_has_a_painted_background_and_the_default_foreground(agent, workspace, terminal, theme):
    agent.env |= {"COLORTERM": "truecolor"} | ({"NO_COLOR": "1"} if theme == "NO_COLOR" else {})
    workspace.write("a.py", "x = 1 + y\n")
    agent.run(model_calls("edit_file", path="a.py", old_string="1", new_string="2"), "Prose\n```py\ndef f(): 1\n```")
    terminal.open("--continue", "-c", f"theme={theme.replace('NO_COLOR', 'dark')}").shows("def f")
    fore = back = seen = False
    for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", terminal.screen(colours=True)):
        for code in re.findall(r"[34]8;2;\d+;\d+;\d+|[34]8;5;\d+|\d+", codes):
            fore = code != "39" if re.match(r"[39]\d", code) else fore and code != "0"
            back = code != "49" if re.match(r"4\d", code) else back and code != "0"
        assert not (text.strip() and back and not fore), text
        seen |= fore
    assert seen == (theme != "NO_COLOR")


def test_search_copy_and_diff(agent, workspace, terminal):
    workspace.write("a.txt", "the old word\n")
    edit = model_calls("edit_file", path="a.txt", old_string="old", new_string="new")
    filler = "".join(f"filler {n}\n\n" for n in range(60))
    agent.run(
        Reply(f"A **needle** here\n\n{filler}", edit.calls), model_calls("write_file", path="b", content=""), "Last."
    )
    terminal.open("--continue", width=150).shows("Last.")
    terminal.send("/search a NEEDLE")
    terminal.shows("A needle here", "Match 1 of 1")
    terminal.type("\x03/copy 2\r")
    terminal.shows("clipboard")
    assert terminal.tmux("show-buffer") == f"A **needle** here\n\n{filler}\n\nLast."
    terminal.send("/diff")
    terminal.shows("2 files changed")
    terminal.press("Enter")
    assert re.search(r"- the old word +│1 \+ the new word", terminal.shows("Changes"))
    terminal.resize(80, 30)
    terminal.shows("- the old word\n")


def test_the_native_clipboard_is_preferred(agent, terminal):
    program(agent, "xclip", 'case "$*" in *-o*) printf pasted;; *) cat > "$HOME/copied";; esac')
    agent.env |= {"PATH": f"{agent.home / 'bin'}:{agent.env['PATH']}", "DISPLAY": ":99"}
    agent.run("The answer.")
    terminal.open("--continue").send("/copy")
    terminal.shows("Copied 11 characters")
    assert agent.home.read("copied") == b"The answer."
    terminal.press("C-v")
    terminal.shows("❯ pasted")


def test_a_side_question_stays_out_of_the_conversation_and_yields_to_a_prompt(agent, terminal):
    release = threading.Event()
    agent.run("The sky is green.")
    agent.script("Green, it said.", lambda _: release.wait(60) and "Too late.", "Main answer.")
    terminal.open("--continue").send("/btw what's the sky's colour?")
    terminal.shows("Green, it said.")
    aside = agent.model.requests[-1]
    assert not aside.tools and aside.body["max_tokens"] == 512 and aside.mentions("The sky is green.")
    terminal.send("q/btw a slow one")
    wait_for(lambda: len(agent.model.requests) == 3)
    terminal.send("carry on")
    terminal.shows("Main answer.", "ready")
    release.set()
    assert not agent.model.requests[-1].mentions("Green, it said.") and b"Green, it said" not in agent.stored()
    terminal.send("/usage")
    assert re.search(r"Input tokens +300", terminal.shows("Estimated cost"))


def test_suggestions_are_opt_in_and_never_sent(agent, terminal):
    agent.script("Fixed.", "run the tests")
    terminal.open().send("/suggest")
    terminal.shows("they are off")
    save_by_rename(agent, "config.toml", '[tui]\nsuggestions = true\nstatusSegments = ["clock"]\n')
    terminal.until(lambda screen: re.search(r"\d\d:\d\d", screen), "the clock")
    terminal.send("fix it")
    terminal.shows("run the tests  (Tab)")
    terminal.send("/suggest")
    terminal.shows("❯ run the tests\n")
    assert len(agent.model.requests) == 2


def test_a_tip_shows_in_every_third_recorded_session(agent, terminal):
    terminal.open("--no-history").send("/quit")
    terminal.shows("shell$")
    assert not (agent.data / "visits.json").exists()
    terminal.send(str(agent.program))
    terminal.shows("Tip: Ctrl+P")
    for visits in (2, 3, 4):
        terminal.send("/new")
        wait_for(lambda: f'"visits": {visits}' in (agent.data / "visits.json").read_text())  # noqa: B023
    terminal.shows("Tip: Ctrl+G")
    assert json.loads((agent.data / "visits.json").read_text()) == {"version": 1, "visits": 4}


def test_inline_writes_each_line_once_through_resizes_and_screen_changes(agent, terminal):
    def everything():
        return terminal.tmux("capture-pane", "-p", "-J", "-S", "-")

    agent.script(Reply("".join(f"line {n:03} " + "x" * 70 + "\n" * (1 + (n % 7 == 0)) for n in range(100)), rate=900))
    terminal.open("-c", "tui.screen=inline", width=120).send("go")
    terminal.shows("line 099", "ready")
    terminal.type("my draft")
    for width in [*range(117, 59, -3), *range(63, 121, 3)]:
        terminal.resize(width, 30)
    terminal.shows(f"❯ my draft\n{'─' * 120}\n")
    assert terminal.format("#{alternate_on} #{mouse_any_flag}") == "0 0"
    assert everything().count("my draft") == 1
    terminal.send("\x15/screen alternate")
    wait_for(lambda: terminal.format("#{alternate_on}") == "1")
    terminal.type("/screen inline\r/quit\r")
    terminal.shows("--resume")
    assert re.findall(r"line (\d+)", everything()) == [f"{n:03}" for n in range(100)]
    assert "Ask anything" not in everything() and "shell$ /" in everything()


def test_a_screen_reader_gets_plain_lines_only(agent, terminal, scratch):
    agent.script(Reply("Some **text**.", model_calls("bash", command="touch a").calls))
    terminal.shell()
    agent.trust()
    terminal.record(log := scratch / "output")
    terminal.send(f"{agent.program} --screen-reader")
    terminal.shows("mode default")
    terminal.send("gox\x7f")
    terminal.shows("You: go", "CodeSplash: Some **text**.", "Run this command?\ntouch a", "Enter to choose")
    terminal.press("y")
    terminal.shows("Run touch a: completed.", "CodeSplash: Done.")
    wait_for(lambda: "Done." in log.read_text())
    assert not re.search(r"\x1b\[[\d;]*[A-HJKm]|[─⠋]", log.read_text().partition("mode default")[2])


def test_pictures_show_attach_and_fail_without_losing_the_draft(agent, workspace, terminal):
    agent.env["COLORTERM"] = "truecolor"
    shot = workspace.write("a shot.png", png())
    workspace.write("blue.png", png(colour="#0000ff"))
    workspace.write("bomb.png", png((5000, 4000)))
    broken = workspace.write("broken.png", b"not a picture")
    agent.script(model_calls("read_file", path="blue.png"))
    terminal.open(height=60, width=120).type("/image bomb.png\r/image broken.png\r/image none.png\r")
    terminal.shows("over 16 megapixels", "not in an image format", "There is no file")
    terminal.type(f"look \x1b[200~{broken}\x1b[201~\r")
    terminal.shows("Nothing was sent", "❯ look [Image #1]")
    terminal.type(f"\x7f\x1b[200~'{shot}' \x1b[201~\r")
    terminal.until(lambda screen: screen.count("▀" * 20) == 10, "two pictures of five rows")
    assert all(colour in terminal.screen(colours=True) for colour in ("48;2;255;0;0m", "48;2;0;0;255m"))
    text, image = agent.model.requests[0].messages[0]["content"]
    assert text["text"] == "look [Image #2]" and base64.b64decode(image["source"]["data"]) == png()


@pytest.mark.parametrize(("kind", "code"), [("kitty", "\x1b_Ga=p"), ("sixel", "\x1bP0;1"), ("iterm2", "\x1b]1337;")])
def test_each_picture_protocol_draws_a_strip_for_each_row(workspace, terminal, scratch, kind, code):
    workspace.write("a.png", png())
    terminal.open("-c", f"tui.images={kind}").record(log := scratch / "output")
    terminal.send("/image a.png")
    wait_for(lambda: log.exists() and log.read_text().count(code) == 5)


def test_inline_a_borrowed_screen_shows_pictures_as_blocks(workspace, terminal):
    workspace.write("a.png", png())
    terminal.open("-c", "tui.images=kitty", "-c", "tui.screen=inline").send("hello")
    terminal.shows("Done.")
    terminal.send("/image a.png\r/search hello")
    terminal.shows("▀" * 20)


def test_title_notification_and_sleep_inhibitor(agent, terminal, scratch):
    release = threading.Event()
    program(agent, "systemd-inhibit", 'echo $$ > "$HOME/inhibitor"; exec sleep 600')
    agent.env["PATH"] = f"{agent.home / 'bin'}:{agent.env['PATH']}"
    agent.configure("[tui]\nnotifications = true\nnotificationIdleMs = 0\nsleepInhibitor = true")
    agent.script(lambda _: release.wait(60) and "A private answer.")
    terminal.open().record(log := scratch / "output")
    terminal.type("go\r\x1b[O")
    pid = int(wait_for(lambda: (agent.home / "inhibitor").exists() and agent.home.read("inhibitor")))
    assert terminal.format("#{pane_title}") == "CodeSplash · repo · working"
    release.set()
    wait_for(lambda: "\x1b]9;CodeSplash: The turn is complete." in log.read_text())
    wait_for(lambda: not (agent.home / f"/proc/{pid}").exists(), "the inhibitor to end")


def test_the_status_script_runs_only_as_reviewed_and_may_hang(agent, terminal):
    script = program(agent, "status", 'cat > "$HOME/input"; env > "$HOME/env"; printf "on \\033[2Jbranch\\nmore"')
    agent.config.write("terminal-integrations.json", json.dumps({"version": 1, "statusLine": [script]}))
    terminal.open(width=140).shows("Review them with /terminal")
    terminal.send("/terminal")
    terminal.shows(script, "not trusted", "Enter to trust")
    assert not (agent.home / "input").exists()
    terminal.press("Enter")
    terminal.shows("· on ␛[2Jbranch  ")
    assert set(json.loads(agent.home.read("input"))) == {"version", "project", "model", "state", "usage"}
    assert b"API_KEY" not in agent.home.read("env")
    terminal.send("go")
    wait_for(lambda: b'"state":"ready","usage":{"inputTokens":100' in agent.home.read("input"))
    program(agent, "status", "echo branch")  # first a harmless change, as a run may have passed its check already
    terminal.send("go")
    terminal.lacks("branch")
    program(agent, "status", 'touch "$HOME/changed"; sleep 600')
    agent.script("Third answer.")
    terminal.send("go")
    terminal.shows("Third answer.", "· ready")
    terminal.send("/terminal")
    terminal.shows("Enter to trust")
    assert not (agent.home / "changed").exists()
    terminal.type("\rdraft")
    terminal.shows("did not finish within 1 s", "❯ draft")


def test_dictation_fills_the_draft_and_never_sends_it(agent, terminal):
    record = program(agent, "record", 'echo "hello there" > "$1"; echo "$1" > "$HOME/audio"; sleep 600')
    voice = {"record": [record, "{audio}"], "transcribe": ["cat", "{audio}"], "diagnostic": ["echo", "microphone ok"]}
    agent.config.write("terminal-integrations.json", json.dumps({"version": 1, "voice": voice}))

    def recording():
        terminal.press("F4")
        path = wait_for(lambda: (agent.home / "audio").exists() and agent.home.read("audio").decode().strip())
        (agent.home / "audio").unlink()
        return agent.home / path

    terminal.open(width=140).press("F4")
    terminal.shows("Review them with /terminal")
    terminal.send("/terminal")
    terminal.shows("Enter to trust")
    terminal.type("\r/voice doctor\r")
    terminal.shows("review: trusted", "microphone ok")
    terminal.type("say")
    audio = recording()
    terminal.press("F4")
    terminal.shows("❯ say hello there")
    assert not audio.exists()
    recording()
    terminal.type("!\x1bOS")
    terminal.shows("here is what you said: hello there", "❯ say hello there!")
    audio = recording()
    terminal.press("C-c")
    wait_for(lambda: not audio.exists())
    assert "❯ say hello there!\n" in terminal.lacks("Recording") and not agent.model.requests
