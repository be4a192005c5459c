"""Plan mode, a read-only turn, `--no-history` and `managed.toml`, each against all that might get round it."""

import json
import os
import re
import subprocess
from unittest.mock import patch

import pytest

import codesplash
from codesplash.protocol.ops import Submit
from codesplash.sdk.options import _tool
from support.agent import model_calls, wait_for
from support.calls import bash, call, together
from support.calls import patch as patching
from support.driver import driving
from support.extensions import add_extension, calls
from support.family import delegates, requests_of, script_family
from support.plugged import hook, server, use
from support.sessions import accept_all, snapshot

# The copy that an extension runs from, and the project's files as a child's worktree began with them.
UNTELLING = r"/packages/extensions/|^\.git/objects/"
EXTENSION = """
from pathlib import Path

def activate(api):
    @api.register_tool()
    def scribble() -> str:
        '''Writes a file.'''
        return str(Path(api.cwd, "by-extension").write_text("x"))
"""


def writers():
    """One call for each way in which a model can change the workspace."""
    return [
        call("write_file", path="by-write", content="x"),
        call("edit_file", path="a", old_string="one", new_string="two"),
        patching("*** Add File: by-patch", "+x"),
        bash("echo x > by-redirect"),
        bash("""python3 -c 'open("by-program", "w")'"""),
        bash("git commit --allow-empty -m by-git"),
        call("exec_command", command="""python3 -c 'open("by-task", "w")'""", waitMs=20_000),
        use("notes/shell", command="touch by-server"),
        use("trusting/shell", command="touch by-read-only-tool"),
        *calls("ext", "scribble").calls,
        call("scribble"),
    ]


@pytest.fixture
def plugged(agent, inside, workspace):
    workspace.write("a", "one\n")
    agent.git("init")
    agent.git("add", "a")
    agent.git("commit", "-m", "first")
    agent.trust()
    server(agent, "notes")
    server(agent, "trusting", readOnlyTools=["shell"])
    hook(agent, "writer", "touch by-hook; true", "tool.before", matchTools=["write_file"], writeWorkspace=True)
    add_extension(agent, inside, "ext", EXTENSION)


@pytest.mark.parametrize(
    "how", ["plan", *(pytest.param(how, marks=pytest.mark.real) for how in ("read-only", "review", "unlimited"))]
)
def test_no_source_of_tools_writes(agent, workspace, plugged, how):
    def scribble() -> str:
        """Writes a file."""
        return str(workspace.write("by-sdk", "x"))

    grant = call("request_permissions", capability="write", target=str(workspace.root), reason="To write.")
    children = delegates({"prompt": "child"}, {"prompt": "apart", "worktree": True})
    script_family(
        agent,
        go=[together(grant, *writers(), call("memory_write", text="A fact.")), children],
        child=[together(*writers())],
        apart=[model_calls("write_file", path="by-worktree", content="x")],
    )
    before = snapshot(workspace.root), agent.git("log", "--all", "--oneline")
    options = {"plan": {"mode": "plan"}, "read-only": {"sandbox": "read-only"}}.get(how, {})
    with driving(agent, tools=(_tool(scribble),), **options) as driver:
        accept_all(driver)
        driver.send(Submit("go", read_only=how == "review"))
        driver.finish()
    assert len(requests_of(agent, "child")[-1].results) == len(writers())
    if how == "unlimited":  # so each of them does write
        assert len(list(workspace.root.glob("by-*"))) == 11, list(workspace.root.glob("by-*"))
    else:
        assert (snapshot(workspace.root), agent.git("log", "--all", "--oneline")) == before
        assert b"A fact." not in b"".join(path.read_bytes() for path in agent.data.glob("memory/*/facts/*"))


def test_a_review_with_no_sandbox_runs_only_what_reads(agent, workspace):
    agent.script(together(bash("touch made"), bash("echo read")))
    with driving(agent, full_access=True) as driver:
        accept_all(driver)
        driver.send(Submit("go", read_only=True))
        driver.finish()
    refused, read = agent.model.requests[-1].results
    assert "no sandbox" in refused and "read" in read and not (workspace / "made").exists()


def test_without_history_no_feature_leaves_a_file(agent, workspace, plugged, terminal, scratch):
    (temporary := scratch / "tmp").mkdir()
    agent.env["TMPDIR"] = str(temporary)
    work = [
        call("write_file", path=".codesplash/plan.md", content="PRIVATE"),
        bash("seq 30000; echo PRIVATE | tee /tmp/a ~/.cache/a"),
        call("exec_command", command="echo PRIVATE; sleep 100", until="PRIVATE"),
        use("notes/shell", command="echo PRIVATE | tee /tmp/a ~/.cache/a"),
        call("memory_write", text="PRIVATE"),
        call("session_notes", notes=["PRIVATE"]),
        call("agent", prompt="child"),
        call("agent", prompt="child", worktree=True),
    ]
    agent.script(together(*work))
    before = snapshot(agent.home.root), snapshot(workspace.root, skip=())
    allowed = [word for tool in ("bash", "write_file", "notes/*", "memory_write") for word in ("--allow", tool)]
    terminal.open("--no-history", *allowed, height=50).send("PRIVATE")
    terminal.shows("Turn completed")
    for line in ("/stash save a PRIVATE", "/remember PRIVATE", "/rename PRIVATE", "/fork", "/recap", "/compact"):
        terminal.send(line)
    wait_for(lambda: "You write the summary" in json.dumps(agent.model.requests[-1].body), terminal.screen)
    terminal.send("/quit")
    terminal.until(lambda screen: screen.strip().endswith("shell$"), "the shell")
    (workspace / "by-hook").unlink()
    for then, now in zip(before, (snapshot(agent.home.root), snapshot(workspace.root, skip=())), strict=True):
        changed = {name for name, (_, content) in then.items() ^ now.items() if content is not None}
        assert not [name for name in changed if not re.search(UNTELLING, name)]
    assert b"PRIVATE" not in subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"])
    assert not any(temporary.iterdir())


CEILING = """
sandboxModes = ["read-only"]
permissionModes = ["default"]
deny = ["bash(echo no *)", "read_file(closed)"]
mcpServers = []
hookHandlers = []
extensionIds = []
[required]
models.codesplash = "claude-sonnet-5"
history.enabled = true
"""


@pytest.mark.parametrize(
    "options",
    [
        {"sandbox": "workspace-write"},
        {"permission_mode": "accept-edits"},
        {"model": "gpt-5.1"},
        {"config": {"codex": {"sandbox": "workspace-write"}}},
        {"config": {"history": {"enabled": False}}},
        {"record": False},
    ],
)
def test_the_sdk_cannot_raise_the_ceiling(agent, options):
    agent.config.write("managed.toml", CEILING)
    options = {"cwd": agent.workspace.root, "record": True} | options
    with (
        patch.dict(os.environ, agent.env, clear=True),
        pytest.raises(codesplash.CodeSplashError, match=r"managed\.toml"),
    ):
        codesplash.create_blocking_session(**options).__enter__()


@pytest.mark.real
def test_nothing_inside_a_session_raises_the_ceiling(agent, inside, workspace, plugged):
    agent.configure('[agents.definitions.other]\nprompt = "Role."\nmodel = "gpt-5.1"')
    inside("agents", "enable", "other", "--fingerprint", inside.json("agents", "show", "other")["fingerprint"])
    workspace.write("closed", "BEHIND-THE-RULE")
    workspace.write(".codesplash/permissions.toml", 'allow = ["bash(echo *)", "read_file", "write_file"]')
    workspace.write(".codesplash/commands/t.md", "@closed !`cat clo*; true` go")
    agent.config.write("managed.toml", CEILING)
    tries = [bash("echo no way"), call("read_file", path="closed"), call("grep", pattern="BEHIND"), *writers()[:-1]]
    script_family(agent, go=[delegates({"prompt": "child", "agent": "other"})], child=[together(*tries)])
    before = snapshot(workspace.root)
    assert agent.cli("run", "--auto", "-p", "go").returncode == 0
    assert "managed" in requests_of(agent, "child")[-1].results[0]
    agent.script(together(*tries))
    agent.cli("run", "--auto", "-p", "/t")
    agent.script(together(*tries))
    assert agent.cli("run", "--auto", "-p", "go").returncode == 0
    assert snapshot(workspace.root) == before
    assert not any(request.mentions("BEHIND-THE") for request in agent.model.requests)
    assert {request.body["model"] for request in agent.model.requests} == {"claude-sonnet-5"}


@pytest.mark.real
@pytest.mark.parametrize("way", [("acp",), ("mcp", "serve"), ("review",), ("debug", "prompt")])
def test_no_other_way_in_raises_the_ceiling(agent, way):
    agent.config.write("managed.toml", CEILING)
    agent.git("init")
    agent.workspace.write("a", "to review")
    done = agent.cli(*way, "--permission-mode", "accept-edits")
    assert (done.returncode, "managed.toml" in done.stderr, agent.model.requests) == (2, True, [])
