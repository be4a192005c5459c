"""A misspelt key or name never drops a restriction."""

import pytest
import tomlkit

from codesplash.config.fields import ANY_NAME, settings
from codesplash.config.managed import Managed
from codesplash.protocol.tool_names import BUILTIN
from support.calls import call, together
from support.plugged import said, server, use

HOOK = '[hooks.handlers.a]\ncommand = "true"\nevents = ["tool.before"]\n'
SERVER = '[mcp.servers.a]\ncommand = "true"\n'


def misspellings(keys):
    """Each table and key, with its last letter doubled."""
    for key in dict.fromkeys(each[: depth + 1] for each in keys for depth in range(len(each))):
        if key[-1] not in (ANY_NAME, 0):
            value = {(slip := key[-1] + key[-1][-1]): False}
            for part in reversed(key[:-1]):
                value = [value] if part == 0 else {"a" if part == ANY_NAME else part: value}
            yield slip, tomlkit.dumps(value)


@pytest.mark.parametrize("file", ["config.toml", "managed.toml"])
def test_a_slip_in_any_key_that_restricts_stops_the_start(agent, inside, file):
    keys = [each.key for each in settings() if each.key[0] not in ("theme", "tui", "codesplash", "sandbox")]
    for slip, text in misspellings(keys if file == "config.toml" else [each.key for each in settings(Managed)]):
        agent.config.write(file, text)
        done = inside("permissions", "list")
        assert (done.returncode, f"{slip}: there is no such setting" in done.stderr) == (2, True), text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SERVER + 'blocked = ["a"]', "line 3: mcp.servers.a.blocked: there is no such setting"),
        (SERVER + 'denyTools = ["drop_*"]', "exact names"),
        (HOOK + 'matchTools = ["Bash"]', "lower-case names"),
        (HOOK + 'matchTools = ["bahs"]', "did you mean bash"),
        (HOOK + 'matchTools = ["bash, grep"]', "not the name of one tool"),
        (HOOK + 'matchSources = ["built-in"]', "did you mean builtin"),
        ('permissions.deny = ["agnet"]', "did you mean agent"),
        ('permissions.deny = ["mcp__notes__drop"]', "SERVER/TOOL"),
        ('[profiles.a]\nextend = "b"\n[profiles.b]', "Did you mean extends?"),
    ],
    ids=lambda text: text[-20:],
)
def test_so_does_a_name_that_would_never_match(agent, inside, text, words):
    agent.configure(text)
    done = inside("permissions", "list")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_misspelt_key_can_be_unset(agent, inside):
    agent.configure("history.enabeld = false")
    assert [inside("config", *words).returncode for words in (["unset", "history.enabeld"], ["validate"])] == [0, 0]


def test_an_agent_with_a_slip_in_a_limit_cannot_be_used(agent, inside):
    for front, words in {
        "readOnyl: true": "too like readOnly",
        "tool: grep": "too like tools",
        "disalowedTools: bash": "too like disallowedTools",
        "disallowedTools: Bash": "lower-case names",
        "disallowedTools: bash(rm *)": "not the exact name",
        "disallowedTools: notes/drop": "`mcp` chooses",
        "disallowedTools: bash\ndisallowed-tools: grep": "twice",
        "readOnly:true": "a space after",
        "description: Looks\n  readOnly: true": "is indented",
    }.items():
        agent.config.write("context/agents/a.md", f"---\n{front}\n---\nLook.")
        done = inside("agents", "show", "a")
        assert (done.returncode, words in done.stderr) == (1, True), (front, done.stderr)
    agent.config.write("context/agents/a.md", '---\n"readOnly" : true\ncolor: red\nmcp: except:Notes\n---\nLook.')
    server(agent, trusted=False)
    shown = inside("agents", "show", "a").stdout
    assert "write_file" not in shown and "use_tool" not in shown and "servers Notes" in shown, shown


def test_an_imported_agent_keeps_its_limits_or_is_left_out(inside, workspace):
    workspace.write("old/.claude/agents/a.md", "---\ndisallowed-tools: Bash\nread_only: true\n---\nLook.")
    workspace.write("old/.claude/agents/b.md", "---\ntool: Read\n---\nLook.")
    assert "too like tools" in inside("import", "claude", "old", "--destination", ".", "--apply").stdout
    assert b'disallowedTools: "bash"\nreadOnly: "true"' in workspace.read(".codesplash/agents/a.md")
    assert not (workspace / ".codesplash/agents/b.md").exists()


def test_the_model_gets_no_skill_or_server_tool_through_a_slip(agent):
    fronts = [
        *("disable_model_invocation: true", "disableModelInvocation: 1", "disable-model-invokation: true"),
        *("disable-model-invocation: ture", "contxt: fork", "context: frok", "context: fork\nagnet: explore"),
    ]
    for number, front in enumerate([*fronts, "license: MIT\nagents: any"]):
        agent.config.write(f"context/skills/s{number}/SKILL.md", f"---\n{front}\n---\nShip it.")
    server(agent, denyTools=["Shell", "notes/echo", "absent"])
    skills = [call("skill", skill=f"s{number}") for number in range(len(fronts) + 1)]
    events = agent.events(together(*skills, use("notes/shell", command="echo RAN"), use("notes/echo", text="RAN")))
    request = agent.model.requests[-1]
    *refused, loaded, shell, echo = request.results
    assert all("no skill named" in each for each in refused) and "no skill named" not in loaded
    assert "RAN" not in shell + echo
    warned = "\n".join(said(events))
    assert "shell is hidden in its place" in warned and "no tool absent" in warned, warned
    assert "too like disable-model-invocation" in warned, warned
    assert set(request.tools) <= set(BUILTIN)


def test_a_rule_that_misspells_a_servers_tool_is_pointed_out(agent):
    server(agent)
    rules = ("--deny", "notes/shel", "--deny", "notes/echo", "--ask", "notes/*", "--deny", "other/shel")
    events = agent.events(together(call("search_tool", query="shell")), flags=("--trust", *rules))
    warned = [each for each in said(events) if "has no tool" in each]
    assert len(warned) == 1 and "deny rule for it does nothing. Did you mean shell?" in warned[0]
