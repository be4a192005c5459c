import json
import re
import sys

import pytest

from codesplash import __version__
from codesplash.commands.call import parse
from codesplash.commands.help import show_help
from codesplash.commands.registry import slash_commands, subcommands
from codesplash.commands.topics import TOPICS
from support.agent import wait_for
from support.imports import HEAVY, modules

# Notes the modules at the first write to the terminal, and at the one that shows it ready.
PAINT = """
import os, sys
write, log, signs = os.write, open("../modules", "w", 1), [b"", b"/help"]
def noting(descriptor, data):
    if signs and os.isatty(descriptor) and signs[0] in data:
        print(*list(sys.modules), file=log)
        del signs[0]
    return write(descriptor, data)
os.write = noting
from codesplash.cli.entry import main
main()
"""


def imported_by(agent, *arguments):
    agent.env["PYTHONPROFILEIMPORTTIME"] = "1"
    return modules(agent.cli(*arguments).stderr)


def test_version_and_help(agent):
    assert agent.cli("--version").stdout == f"codesplash {__version__}\n"
    text = agent.cli("--help").stdout
    rows = {word: re.split(r"[\s,]+", about) for word, about in re.findall(r"\n  (\w\S*) +(.*(?:\n   .*)*)", text)}
    assert all(first in rows and set(rest[:1]) <= set(rows[first]) for first, *rest in map(str.split, subcommands()))
    assert "--continue" in text and "\nSessions:\n" in text and text.count("\n") < 100
    assert "session list" in agent.cli("session", "--help").stdout
    wrong = agent.cli("session", "lsit")
    assert wrong.returncode == 2 and "list" in wrong.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("completions", "bash, zsh"),
        ("confg get theme", "`codesplash config`?"),
        ("stats --days x", "a whole number"),
        ("help", "`codesplash --help`?"),
        ("-v", "`codesplash --version`?"),
        ("session lsit", "`codesplash session list`?"),
        ("-c theme=dark run -p hi", "command: codesplash run -c theme=dark -p hi"),
        ("memory --path . search x", "command: codesplash memory search --path . x"),
        ("--profile review", "needs a terminal"),
        ("run --json --output-format text -p hi", "Give one of them"),
    ],
)
def test_a_usage_error_is_one_line(inside, words, said):
    done = inside(*words.split())
    assert (done.returncode, said in done.stderr, done.stderr.count("\n")) == (2, True, 1), done.stderr


@pytest.mark.parametrize("word", ["-p", "fix the test"])
def test_a_prompt_without_run_is_shown_the_way(inside, word):
    done = inside(word)
    assert done.returncode == 2 and "codesplash run -p" in done.stderr


def test_help_has_each_slash_command_and_its_topics_name_no_other():
    page = show_help().markdown
    assert all(page.count(f"| `/{name.split()[0]}` |") == 1 for name in slash_commands())
    assert {*" ".join(TOPICS.values()).split()} <= {name.split()[0] for name in subcommands() | slash_commands()}


def test_run_takes_json(agent):
    assert json.loads(agent.cli("run", "--json", "-p", "go").stdout)["result"] == "Done."


def test_a_confirmation_takes_json_too(inside):
    takes = {name for name, each in subcommands().items() if "--json" in inside(*name.split(), "--help").stdout}
    assert set(subcommands()) - takes == {"acp", "mcp serve", "sandbox"}
    stored = inside.json("login", "openai", "--api-key", "sk-kept-to-itself")
    assert stored["id"] == "openai" and "Stored" in stored["message"] and "kept" not in str(stored)
    assert inside("mcp", "add", "local", "--", "true", "--json").stdout.startswith("Added")
    assert inside.json("mcp", "disable", "local")["id"] == "local"
    assert list(inside.json("permissions", "add", "user", "deny", "bash(ls *)")) == ["message"]


def test_a_failed_check_still_prints_its_json(inside):
    inside("mcp", "add", "local", "--", "/bin/cat")
    done = inside("mcp", "doctor", "local", "--json")
    assert (done.returncode, json.loads(done.stdout)["trusted"]) == (1, False) and "mcp show local" in done.stderr
    assert inside("mcp", "doctor", "local").stdout == ""


def test_run_follows_the_engine_setting_unless_that_needs_the_terminal(agent):
    for name in ("codex", "claude"):
        agent.home.write(f"bin/{name}", "#!/bin/sh\nexit 1").chmod(0o755)
    agent.env["PATH"] = f"{agent.home / 'bin'}:{agent.env['PATH']}"
    assert "Codex" in agent.cli("run", "-c", "engine=codex", "-p", "go").stderr and not agent.model.requests
    assert agent.cli("run", "-c", "engine=claude", "-p", "go").stdout == "Done.\n"


def test_the_names_that_other_agents_use(agent, terminal):
    terminal.open().send("hello")
    terminal.shows("Done.", "/help")
    for name, shown in ("/status", "Live policy"), ("/cost", "Estimated cost"):
        terminal.send(name)
        terminal.shows(shown)
    terminal.send("/clear")
    terminal.send("/plan afresh")
    wait_for(lambda: agent.model.requests[-1].mentions("afresh"))
    assert not agent.model.requests[-1].mentions("hello") and agent.model.requests[-1].mentions("mode is now plan")
    terminal.send("/exit")
    terminal.shows("codesplash --resume")


@pytest.mark.parametrize(("name", "command"), [*subcommands().items(), *slash_commands().items()])
def test_every_command_takes_help(name, command):
    text = parse(command, name, ["--help"], session=None, desk=None).run()
    assert text.startswith(f"Usage: {name}") and ":<" not in text


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_version_and_help_import_no_engine(agent, flag):
    imported = imported_by(agent, flag)
    assert "codesplash.cli.dispatch" in imported
    assert not {name for name in imported if name.startswith(("codesplash.engines", "reactivex"))} | imported & HEAVY


def test_a_plain_turn_imports_nothing_heavy(agent):
    imported = imported_by(agent, "run", "-p", "go")
    assert "httptools" in imported and not imported & HEAVY


def test_the_first_paint_waits_for_little_and_the_interface_for_nothing_heavy(agent, terminal):
    agent.trust()
    terminal.shell()
    terminal.send(f"{sys.executable} {agent.home.write('paint.py', PAINT)}")
    terminal.shows("/help")
    painted, ready = map(str.split, agent.workspace.read("../modules").decode().splitlines())
    assert len([name for name in painted if name.startswith("codesplash")]) < 10 and "asyncio" not in painted
    assert "codesplash.session.on_native" in ready and not HEAVY & {*ready}


def test_listing_sessions_imports_no_engine(agent):
    imported = imported_by(agent, "session", "list")
    assert "sqlite3" in imported and not imported & {*HEAVY, "httptools", "codesplash.engines.native.engine"}


def test_a_slow_command_shows_progress_on_a_terminal(agent, terminal):
    agent.home.write("p/codesplash-plugin.json", '{"schemaVersion": 1, "api": 1, "id": "p", "version": "1"}')
    hash = json.loads(agent.cli("plugin", "install", agent.home / "p", "--json").stdout)["hash"]
    wait = "until [ -e ~/go ]; do sleep 0.02; done"
    terminal.shell()
    terminal.send(f"{agent.program} plugin build p --fingerprint {hash} -- sh -c '{wait}'")
    terminal.shows("Working… 1 s")
    agent.home.write("go", "")
    assert "Working" not in terminal.shows("Built p")
