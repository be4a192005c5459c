import re
import resource
import threading

import pytest

from support.agent import MODELS, model_calls, wait_for
from support.provider import Reply, error
from support.sample import fix_the_test, sample_passes, write_sample

ARMED = "Enter to choose"


def held(release, reply):
    """A reply that the model gives only once `release` is set."""
    return lambda _: release.wait(60) and reply


@pytest.mark.parametrize("protocol", MODELS)
def test_fixes_a_failing_test_with_approvals(agent, workspace, terminal, protocol):
    agent.use(protocol)
    write_sample(agent)
    agent.script(*fix_the_test())
    terminal.open(height=50).send("fix the failing test")
    terminal.shows("Run this command?", "python3 -B -m unittest", ARMED)
    terminal.press("y")
    screen = terminal.shows("Make this edit?", ARMED)
    assert re.search(r"3 - +return a - b\s+3 \+ +return a \+ b", screen) and not sample_passes(workspace)
    terminal.press("Enter")
    terminal.shows("Run this command?", ARMED)
    terminal.press("1")
    terminal.shows("Fixed: add subtracted.", "✓ Edit calc.py +1 −1", "✓ Read calc.py", "OK")
    assert sample_passes(workspace)


def test_a_refusal_takes_a_reason(agent, workspace, terminal):
    agent.script(model_calls("write_file", path="a.txt", content="x"))
    terminal.open().send("go")
    terminal.shows("a.txt (new)", ARMED)
    terminal.press("r")
    terminal.send("use b.txt instead")
    terminal.shows("Done.")
    assert "use b.txt instead" in agent.model.requests[-1].results[0] and not (workspace / "a.txt").exists()


def test_an_approval_never_takes_keys_meant_for_the_draft(agent, workspace, terminal):
    release = threading.Event()
    agent.script(held(release, model_calls("bash", command="touch made")))
    terminal.open().send("go")
    terminal.type("tr")
    terminal.shows("❯ tr")
    release.set()
    terminal.shows("Run this command?", "Tab to answer")
    terminal.press(*"y", "Space", "1", "Space", *"more", "Space", *"way", "Enter")
    terminal.shows("Queued: try 1 more way", "Run this command?", "Tab to answer")
    assert not (workspace / "made").exists() and len(agent.model.requests) == 1
    terminal.press("Tab", "y")
    wait_for(lambda: agent.model.requests[-1].mentions("try 1 more way"))
    assert (workspace / "made").exists()


def test_a_long_command_can_be_read_to_its_end_before_approval(agent, terminal):
    agent.script(model_calls("bash", command="".join(f"touch file-{n}\n" for n in range(40))))
    terminal.open().send("go")
    assert "file-39" not in terminal.shows("touch file-0", "PgDn", ARMED)
    terminal.press("PageDown", "PageDown")
    terminal.shows("touch file-39")


def test_a_question_takes_a_choice_or_free_text(agent, terminal):
    ask = model_calls("ask_user", question="Which one?", choices=["Red", "Blue"])
    agent.script(ask, "First.", ask, "Second.")
    terminal.open().send("go")
    terminal.shows("Which one?", ARMED)
    terminal.press("Down", "Enter")
    terminal.shows("First.", "/help")
    terminal.send("again")
    terminal.shows(ARMED)
    terminal.send("green, please")
    terminal.shows("Second.")
    blue, green = agent.model.requests[-1].results
    assert "Blue" in blue and "green, please" in green


def test_live_output_and_the_plan_show_and_escape_interrupts(agent, terminal):
    steps = [{"text": "Look", "status": "completed"}, {"text": "Build", "status": "in_progress"}]
    agent.script(model_calls("todo_write", todos=steps), model_calls("bash", command="echo be$((0))gun; sleep 600"))
    terminal.open("--allow", "bash").send("go")
    terminal.shows("✓ Look", "▸ Build", "│ be0gun", "Working")
    terminal.send("a follow-up")
    terminal.shows("Queued: a follow-up")
    terminal.press("Escape")
    screen = terminal.shows("Interrupted.", "/help", "1 input held · /queue · a follow-up")
    assert "Working" not in screen and len(agent.model.requests) == 2


def test_a_steer_is_told_from_a_follow_up(agent, terminal):
    agent.script(model_calls("bash", command="echo be$((0))gun; sleep 600"))
    terminal.open("--allow", "bash").send("go")
    terminal.shows("│ be0gun")
    terminal.send("afterwards")
    terminal.send("/steer go left")
    terminal.shows("Queued: afterwards", "Steering: go left")


def test_long_output_is_folded_until_asked_for(agent, terminal):
    agent.script(model_calls("bash", command="seq 101 115"))
    terminal.open("--allow", "bash", height=40).send("go")
    assert "│ 103" not in terminal.shows("Done.", "│ 115", "Ctrl+O")
    terminal.press("C-o")
    terminal.shows("│ 103")


def test_the_view_stays_put_while_scrolled_back(agent, terminal):
    release = threading.Event()
    first = Reply("".join(f"early {n}\n\n" for n in range(60)), model_calls("glob", pattern="*").calls)
    agent.script(first, held(release, "".join(f"late {n}\n\n" for n in range(200))))
    terminal.open().send("go")
    terminal.shows("✓ Find")
    terminal.press("PageUp")
    top = terminal.shows("Scrolled back").split("\n")[:10]
    release.set()
    assert terminal.lacks("Working").split("\n")[:10] == top
    terminal.press("C-Home")
    terminal.shows("CodeSplash", "early 0")
    terminal.type("\x1b[<65;1;1M" * 400)
    assert "Scrolled back" not in terminal.shows("late 199")


def test_help_usage_model_and_unknown_commands(agent, terminal):
    terminal.open(height=200).press("F1")
    terminal.shows("/resume", "Ctrl+J")
    terminal.press("q")
    terminal.send("/mod")
    terminal.shows("Type to search")
    terminal.send("gpt-5.1")
    terminal.shows("The model is now openai/gpt-5.1")
    terminal.send("hello")
    terminal.shows("Done.", "/help")
    assert agent.model.requests[0].body["model"] == "gpt-5.1"
    terminal.send("/usage")
    assert re.search(r"Input tokens +100", terminal.shows("Estimated cost"))
    terminal.send("/usgae")
    terminal.shows("Did you mean /usage?")
    terminal.send("/model nonesuch")
    terminal.shows("✗", "nonesuch")
    assert len(agent.model.requests) == 1


def test_new_resume_and_quit(agent, terminal):
    agent.run("An **old** answer.", prompt="the old task")
    terminal.open("--continue").shows("❯ the old task", "An old answer.")
    terminal.send("/new")
    terminal.lacks("the old task")
    terminal.send("a new task")
    terminal.shows("Done.")
    assert not agent.model.requests[-1].mentions("old")
    terminal.send("/resume")
    terminal.shows("Resume a session", "the old task")
    terminal.press("Enter")
    assert "a new task" not in terminal.shows("An old answer.")
    terminal.send("/quit")
    id = re.search(r"--resume (\S+)", terminal.shows("codesplash --resume"))[1]
    agent.run(flags=["--resume", id])
    assert agent.model.requests[-1].mentions("the old task")


def test_no_promise_to_resume_after_saving_failed(agent, terminal):
    agent.script("big " * 10_000 + "END")
    terminal.open()
    resource.prlimit(terminal.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    terminal.send("go")
    terminal.shows("END", "Saving has stopped")
    terminal.send("/quit")
    assert "--resume" not in terminal.until(lambda screen: screen.count("shell$") == 2, "the shell")


def test_without_a_key_it_opens_and_says_what_to_do(agent, terminal):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODESPLASH_MODEL"):
        del agent.env[name]
    agent.configure("tui.onboarding = false")
    terminal.open().send("hello")
    terminal.shows("codesplash login")
    agent.cli("login", "anthropic", input="sk-ant-test-111111111111111111111111")
    terminal.press("Up", "Enter")
    terminal.shows("Done.")


def test_a_failed_turn_leaves_the_session_usable(agent, terminal):
    agent.script(error(400, "the widget is bent"))
    terminal.open().send("go")
    terminal.shows("the widget is bent")
    terminal.send("again")
    terminal.shows("Done.")


def test_the_trust_question_is_asked_once(agent, terminal):
    terminal.open(trusted=False, ready=ARMED).shows("Do you trust")
    terminal.press("y")
    terminal.shows("/help")
    assert agent.cli("run", "-p", "go").stderr == ""


def test_shift_tab_changes_the_mode(agent, workspace, terminal):
    agent.script(model_calls("write_file", path="a.txt", content="x"))
    terminal.open().press("BTab")
    terminal.shows("accept edits")
    terminal.send("go")
    terminal.shows("Done.")
    assert workspace.read("a.txt") == b"x"
    terminal.press("BTab")
    terminal.shows("plan mode")
    terminal.press("BTab")
    assert "bypass" not in terminal.lacks("plan mode")


@pytest.mark.parametrize(
    ("flag", "phrase", "sign"),
    [("--full-access", "full access", "no sandbox"), ("--bypass-approvals", "bypass", "bypass ·")],
)
def test_dangerous_flags_need_a_typed_confirmation_in_every_session(terminal, flag, phrase, sign):
    terminal.open(flag, ready="Enter to send").send(phrase)
    terminal.shows(sign, "/help")
    terminal.send("/new")
    terminal.shows("to confirm", "Enter to send")
    terminal.send("yes")
    terminal.shows("no session was opened")
