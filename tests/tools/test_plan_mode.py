from support.agent import model_calls
from support.calls import bash, call, together

PLAN = call("write_file", path=".codesplash/plan.md", content="# Steps\n\nAdd **one** file.\n")


def write():
    return call("write_file", path="a.txt", content="a")


def test_nothing_changes_until_the_user_approves_the_plan(agent, workspace, terminal):
    agent.script(
        model_calls("enter_plan_mode"),
        together(write(), PLAN, call("exit_plan_mode")),
        model_calls("exit_plan_mode", plan="Add a.txt only."),
        together(write()),
    )
    terminal.open("--permission-mode", "accept-edits").send("go")
    terminal.shows("Go ahead with this plan?", "Add one file.", "Enter to choose")
    terminal.press("r")
    terminal.send("name the file")
    terminal.shows("Add a.txt only.", "Enter to choose")
    assert not (workspace / "a.txt").exists()
    terminal.press("y")
    terminal.shows("Done.")
    assert workspace.read("a.txt") == b"a"
    last = agent.model.requests[-1]
    assert "name the file" in last.results[3]
    assert last.mentions("mode is now plan") and last.mentions("mode is now accept-edits")
    assert (last.tools, last.body["system"]) == (agent.model.requests[0].tools, agent.model.requests[0].body["system"])


def test_auto_approves_no_plan_and_a_resumed_model_hears_of_the_new_mode_once(agent, workspace):
    calls = together(call("exit_plan_mode"), PLAN, call("exit_plan_mode"), write(), bash("touch b"))
    empty, planned, refused, *denied = agent.run(calls, flags=("--auto", "--permission-mode", "plan"))
    assert "no plan yet" in empty and "Created" in planned and "not approved" in refused
    assert all(result.startswith("Denied. Plan mode") for result in denied)
    agent.run(flags=("--continue",))
    agent.run(flags=("--continue", "--permission-mode", "default"))
    said = str(agent.model.requests[-1].messages)
    assert (said.count("mode is now plan"), said.count("mode is now default")) == (1, 1)


def test_auto_lets_the_model_out_of_a_plan_that_was_its_own_idea(agent, workspace):
    steps = model_calls("enter_plan_mode"), model_calls("exit_plan_mode", plan="Write a.")
    agent.run(*steps, model_calls("write_file", path="a", content="x"))
    assert workspace.read("a") == b"x"


def test_an_undo_takes_the_plan_back_without_a_complaint(sessions, workspace):
    undone = sessions.apply("undo", sessions.turns("plan", replies=[together(PLAN)]))
    assert not undone["excluded"] and not (workspace / ".codesplash/plan.md").exists()
