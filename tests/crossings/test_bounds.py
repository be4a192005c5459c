"""Goes past the manual's sizes and counts, through the installed program. Others are tested with their features."""

import json
import os
import re

import pytest
from PIL import Image

from codesplash.protocol.events import Warned
from support.calls import call, together
from support.driver import driving
from support.extensions import add_extension, calls, manifest, package_index, wheel
from support.plugged import answering, hook, said
from support.provider import Reply, error
from support.sessions import accept_all
from support.window import SmallModel

MIB = 1 << 20


def refusal(agent, *words):
    """Nothing that is stored may change."""
    before = agent.stored()
    done = agent.cli(*map(str, words))
    assert done.returncode and agent.stored() == before and len(done.stderr.splitlines()) <= 2, done
    return done.stderr


def sparse(folder, name, size):
    os.truncate(folder.write(name, ""), size)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("session list --limit 101", "1<=x<=100"),
        ("session search x --limit 0", "1<=x<=100"),
        ("config set tui.notificationIdleMs 60001", "60000"),
        ("config set hooks.continuation.maxCount 9", "8"),
        ("config set hooks.continuation.maxDurationMs 120001", "120000"),
    ],
)
def test_a_number_out_of_range_is_refused(agent, words, cause):
    assert cause in refusal(agent, *words.split()).replace(",", "") and not (agent.config / "config.toml").exists()


def test_the_terminal_refuses_what_is_too_large(agent, workspace, terminal):
    sparse(workspace, "heavy.png", 8 * MIB + 1)
    Image.new("1", (4001, 4000)).save(workspace / "wide.png")
    keys = {"context": "global", "keys": "ctrl+k a b c", "action": "palette"}
    agent.config.write("keybindings.json", json.dumps({"version": 1, "bindings": [keys]}))
    agent.script(Reply("word word\n\n" * 100_000 + "The end.", chunk=100_000))
    terminal.open(width=140).shows("from one to 3 keys")
    for line, cause in [
        ("/image heavy.png", "over 8 MiB"),
        ("/image wide.png", "16 megapixels"),
        ("go", "Turn completed"),
        ("/copy", "over 1 MiB, so nothing was copied"),
        ("/copy 101", "1<=x<=100"),
    ]:
        terminal.type(f"\x15{line}\r")
        terminal.shows(cause)


def test_a_side_answer_at_its_cap_is_kept_and_leaves_the_context_gauge_alone(agent, terminal):
    cut = Reply("As far as it got", stop="limit")
    id = agent.events(Reply("Done.", input_tokens=250_000))[-1]["sessionId"]
    agent.script(cut, Reply(stop="limit"), cut, cut)
    assert "As far as it got\n\n[Cut short at 512" in agent.cli("session", "recap", id, "--generate").stdout
    assert "within 512 tokens" in agent.cli("session", "rename", id, "--generate").stderr
    terminal.open("--continue").send("/btw why?")
    terminal.shows("As far as it got", "Cut short at 512 tokens")
    terminal.type("q")
    terminal.shows("25% of 1M")
    terminal.send("/undo")
    terminal.shows("Enter to")
    terminal.press("Enter")
    terminal.shows(" 0% of 1M")
    terminal.press("C-u")
    terminal.send("/btw and now?")
    terminal.shows("As far as it got")
    terminal.type("q")
    terminal.shows(" 0% of 1M")


def test_a_recording_is_cut_off_at_its_size_and_removed(agent, terminal, scratch):
    (temporary := scratch / "tmp").mkdir()
    agent.env["TMPDIR"] = str(temporary)
    record = ["sh", "-c", 'truncate -s 17M "$0"; sleep 600', "{audio}"]
    voice = {"record": record, "transcribe": ["echo", "heard", "{audio}"]}
    agent.config.write("terminal-integrations.json", json.dumps({"version": 1, "voice": voice}))
    terminal.open(width=140).send("/terminal")
    terminal.shows("Enter to trust")
    terminal.press("Enter")
    terminal.shows("Trusted")
    terminal.type("draft\x1bOS")
    terminal.shows("over 16 MiB", "❯ draft\n")
    assert not list(temporary.rglob("*.wav"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"big": 16 * MIB + 1}, "16 MiB"),
        pytest.param({f"f{n}": 15 * MIB for n in range(9)}, "128 MiB", marks=pytest.mark.real),
        pytest.param({f"f{n}": 0 for n in range(4096)}, "4,096 entries", marks=pytest.mark.real),
    ],
)
def test_a_plugin_that_is_too_large_is_not_installed(agent, files, cause):
    agent.home.write("p/codesplash-plugin.json", manifest())
    for name, size in files.items():
        sparse(agent.home, f"p/{name}", size)
    assert cause in refusal(agent, "plugin", "install", agent.home / "p")


@pytest.mark.real
def test_a_plugin_has_up_to_64_dependencies_counting_theirs(agent):
    names = [f"d{number}" for number in range(63)]
    wheels = [wheel(name, "1", {f"{name}.py": ""}) for name in names]
    wheels += [wheel("kit", "1", {}, names), wheel("more", "1", {})]
    with package_index(*wheels) as index:
        agent.home.write("p/codesplash-plugin.json", manifest(dependencies=["kit", "more"]))
        assert "over 64 packages" in refusal(agent, "plugin", "install", agent.home / "p", *index.flags)
        agent.home.write("p/codesplash-plugin.json", manifest(dependencies=["kit"]))
        assert agent.cli("plugin", "install", agent.home / "p", *index.flags).returncode == 0


@pytest.mark.parametrize(
    "files", [{"big": 512 * MIB + 1}, pytest.param({f"f{n}": 0 for n in range(4096)}, marks=pytest.mark.real)]
)
def test_an_extension_that_grows_too_large_is_not_loaded(agent, inside, files):
    root = add_extension(agent, inside, "e", "def activate(api): pass")
    for name, size in files.items():
        sparse(root, name, size)
    events = agent.events()
    assert "over 4,096 entries or 512 MiB" in said(events)[0] and events[-1]["status"] == "completed"


def test_an_extension_is_held_to_its_tokens(agent, inside):
    source = """
        def activate(api):
            @api.register_tool(read_only=True)
            async def think(tokens: int):
                return await api.complete(None, "aside", max_tokens=tokens)
    """
    add_extension(agent, inside, "c", source)
    within, past = agent.run(calls("c", "think", tokens=8192), "Thought.", calls("c", "think", tokens=8193))
    assert within == "Thought." and "1 to 8192" in past
    assert agent.model.requests[1].body["max_tokens"] == 8192


@pytest.mark.parametrize(("tokens", "requests", "limit"), [(100, 9, "maxCount"), (20_000, 3, "maxTokens")])
def test_a_hook_keeps_a_turn_going_only_so_far(agent, tokens, requests, limit):
    hook(agent, "more", answering(reason="Not yet", **{"continue": True}), "turn.stop", allowContinuation=True)
    events = agent.events(*[Reply("Done.", input_tokens=tokens)] * 20)
    assert len(agent.model.requests) == requests and limit in said(events)[0] and events[-1]["status"] == "completed"


@pytest.mark.parametrize(("deep", "last"), [(True, 4), (False, 32)])
def test_includes_stop_at_their_depth_and_count(agent, workspace, deep, last):
    lines = [f"@include {number}.md\n" for number in range(1, last + 2)]
    workspace.write("AGENTS.md", "".join(lines[:1] if deep else lines))
    for number in range(1, last + 2):
        workspace.write(f"{number}.md", f"PART-{number}.\n" + f"@include {number + 1}.md" * deep)
    agent.trust()
    with driving(agent) as driver:
        accept_all(driver)
        driver.turn("go")
    (request,) = agent.model.requests
    assert request.mentions(f"PART-{last}.") and not request.mentions(f"PART-{last + 1}.")
    assert "Includes stop at" in driver.all(Warned)[0].message


def test_the_oldest_kept_results_make_way_and_say_so(agent, workspace):
    workspace.write("long", "line of text\n" * 700)
    agent.configure("[codesplash]\nautoCompact = false")
    read = [together(*(call("read_file", path="long", limit=700 + n) for n in range(count))) for count in (1, 256)]

    def read_back(request):
        references = [re.search(r"out_\w+", result)[0] for result in request.results]
        return together(*(call("read_tool_output", reference=references[at]) for at in (0, -1)))

    *_, oldest, newest = agent.run(*read, read_back)
    assert "The oldest make way" in oldest and "line of text" in newest
    assert len(list(agent.data.rglob("out_*"))) == 256


def test_a_result_too_large_to_keep_whole_says_how_much_is_kept(agent, inside):
    source = """
        def activate(api):
            @api.register_tool(read_only=True)
            def flood():
                return "line of the text\\n" * 1_000_000 + "END"
    """
    add_extension(agent, inside, "c", source)
    (result,) = agent.run(calls("c", "flood"))
    assert "END\n[Shortened. The first 16,777,216 characters are kept" in result
    assert [path.stat().st_size for path in agent.data.rglob("out_*")] == [16 * MIB]


@pytest.mark.real
def test_past_a_thousand_turns_nothing_is_lost_and_a_fork_has_room(agent):
    prompts = "".join(json.dumps({"type": "prompt", "text": f"Turn {number}."}) + "\n" for number in range(1003))
    done = agent.cli("run", "--input-format", "stream-json", input=prompts)
    id = json.loads(done.stdout.splitlines()[-1])["sessionId"]
    assert done.returncode == 0 and done.stderr.count("/fork goes on in a new session") == 1

    def session(action, id, *flags):
        return json.loads(agent.cli("session", action, id, *flags, "--json").stdout)

    assert len(session("outcomes", id)) == 1000
    fork = session("fork", id, "--apply")["id"]
    assert len(session("tree", fork)) < 600 and agent.cli("run", "--resume", fork, "-p", "on").returncode == 0
    assert all(map(agent.model.requests[-1].mentions, ["Turn 0.", "Turn 1002."]))


def test_an_overflow_that_never_ends_costs_few_requests_and_no_history(agent):
    model = SmallModel(agent, 32_768, lambda number, _: f"Answer {number}. " + "word " * 2000)
    for flags in ([], ["--continue"], ["--continue"]):
        assert agent.cli("run", *flags, "-p", "go").returncode == 0
    answer, asked = agent.model.script, len(agent.model.requests)
    agent.model.script = lambda _: error(400, "prompt is too long: 40000 tokens > 32768 maximum")
    done = agent.cli("run", "--continue", "-p", "more")
    assert done.returncode == 1 and len(agent.model.requests) - asked <= 1 + 4
    agent.model.script = answer
    assert agent.cli("run", "--continue", "-p", "again").returncode == 0 and model.accepted[-1].mentions("Answer 1.")


def test_a_log_too_large_to_compress_stays_as_it_is(agent, sessions):
    id = agent.events()[-1]["sessionId"]
    log = sessions.folder(id) / "events.jsonl"
    with open(log, "ab") as file:
        file.write(b"\n" * (64 * MIB))
    done = agent.cli("session", "compress", id, "--apply")
    assert "64 MiB" in done.stdout + done.stderr and log.stat().st_size > 64 * MIB
