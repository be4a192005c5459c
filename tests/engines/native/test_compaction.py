import re
from itertools import pairwise

import pytest

from codesplash.protocol.events import ContextCompacted, Failed, Warned
from codesplash.protocol.ops import Interrupt, SetMode, Submit
from codesplash.tools.outputs import MAX_KEPT, Outputs
from support.agent import model_calls
from support.driver import driving
from support.provider import Call, Reply, error
from support.window import SUMMARY, SmallModel, extends

TASK = "Port the parser, and never touch vendor/."


def long_task(steps):
    def step(number, _):
        if number == 1:
            return model_calls("todo_write", todos=[{"text": "Port the lexer", "status": "in_progress"}])
        if number == 2:
            return model_calls("write_file", path="src/ported.py", content="x = 1\n")
        if number == 3:
            return model_calls("bash", command="touch made.$((6 * 7)); false")
        if number > steps:
            return "Finished."
        call = Call("session_notes", {}) if number % 10 else Call("read_file", {"path": "big.txt", "limit": number})
        return Reply(f"Step {number}. " + "Thinking aloud. " * 30, [call])

    return step


@pytest.mark.parametrize(
    ("window", "steps"), [pytest.param(32_768, 1000, marks=pytest.mark.real), (32_768, 150), (8192, 60)]
)
def test_a_long_task_finishes_on_a_small_window_and_forgets_nothing_that_matters(agent, workspace, window, steps):
    workspace.write("AGENTS.md", "Indent with tabs.")
    workspace.write("big.txt", "a line of a long file\n" * 3000)
    model = SmallModel(agent, window, long_task(steps))
    done = agent.cli("run", "--auto", "--trust", "-p", TASK)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "Finished."), done.stderr[-500:]
    assert len(model.accepted) == steps + 1
    assert not model.rejected and not any(request.refusal for request in agent.model.requests)
    assert all(request.mentions(TASK) and request.mentions("Indent with tabs.") for request in model.accepted)
    assert all(map(model.accepted[-1].mentions, [SUMMARY, "[in_progress] Port the lexer", "src/ported.py\\nmade.42"]))
    growth = [after.size - before.size for before, after in pairwise(model.accepted) if extends(after, before)]
    room = window * 0.75 * model.density - model.accepted[0].size
    assert sum(growth) / (steps - len(growth)) > room / 4, "the cache is to hold for long stretches"


def chat(driver, turns):
    for number in range(turns):
        driver.turn(f"Question {number}.")


def talkative(number, _):
    return f"Answer {number}. " + "words and more words " * 400


def test_a_history_over_the_real_window_is_summarized_in_pieces_that_fit_and_the_turn_is_retried_once(agent, workspace):
    workspace.write("a.txt", "the content")
    model = SmallModel(agent, 200_000, talkative)
    with driving(agent) as driver:
        chat(driver, 12)
        model.window = round(model.accepted[-1].size / model.density / 1.3)
        model.step = lambda number, _: model_calls("read_file", path="a.txt") if number == 13 else "Done."
        driver.turn("The latest prompt.")
        assert len(driver.all(ContextCompacted)) == 1
    assert len(model.rejected) == 1 and 1 < len(model.summaries) <= 4
    assert all(not request.tools and request.body["max_tokens"] <= 2048 for request in model.summaries)
    assert all(map(model.accepted[-1].mentions, ["Question 0.", SUMMARY, "The latest prompt.", "the content"]))
    with driving(agent, newest=True) as driver:
        driver.turn("After a restart.")
    assert extends(model.accepted[-1], model.accepted[-2])


@pytest.mark.parametrize(
    "summary", [error(400, "No summaries today."), Reply(" "), Reply("half", until="half", then="stall")]
)
def test_a_failed_or_cancelled_compaction_leaves_the_history_as_it_was(agent, summary):
    model = SmallModel(agent, 200_000, talkative)
    with driving(agent) as driver:
        chat(driver, 6)
        model.window, model.summarize = 12_000, lambda _: summary
        driver.send(Submit("Too much."))
        driver.until(lambda: model.summaries)
        if summary.then == "stall":
            driver.send(Interrupt())
        driver.finish("interrupted" if summary.then == "stall" else "failed")
        assert not driver.all(ContextCompacted)
    model.window = 200_000
    with driving(agent, newest=True) as driver:
        driver.turn("Again.")
    assert extends(model.accepted[-1], model.rejected[0])


def test_pruning_alone_asks_for_no_summary_and_a_pruned_result_can_still_be_read(agent, workspace):
    workspace.write("a.txt", "filler\n" * 300 + "NEEDLE\n" + "filler\n" * 300)

    def step(number, request):
        if "Shortened" not in "".join(request.results[:1]):
            return model_calls("read_file", path="a.txt")
        if request.calls[-1][1] == "read_file":
            return model_calls("read_tool_output", reference=re.search(r"out_\w+", request.results[0])[0])
        return "Done."

    model = SmallModel(agent, 32_768, step)
    with driving(agent, "codesplash.compactionStrategy=prune") as driver:
        driver.turn("go")
    results = model.accepted[-1].results
    assert not model.summaries and "NEEDLE" not in results[0] and "NEEDLE" in results[-1]


def test_every_turn_before_a_compaction_can_be_gone_back_to_exactly(agent):
    model = SmallModel(agent, 16_000, talkative)
    with driving(agent) as driver:
        ends = []
        for number in range(7):
            driver.turn(f"Question {number}.")
            ends.append(driver.session.engine.setup.transcript.messages)
        history = driver.session.history
        assert model.summaries and [history.messages(turn) for turn in history.tree.turns] == ends


def test_a_limit_on_a_requests_bytes_is_met_by_compaction_too(agent):
    for number in range(4):
        agent.run(f"w{number} " * 10_000, flags=["--continue"] * bool(number))
    agent.model.script = lambda request: error(413, "Too Large") if request.size > 100_000 else Reply("Through.")
    done = agent.cli("run", "--continue", "-p", "LATEST")
    assert (done.stdout, agent.model.requests[-1].mentions("LATEST")) == ("Through.\n", True), done.stderr


def test_the_providers_count_corrects_the_estimate(agent):
    model = SmallModel(agent, 32_768, talkative, density=2.1)
    with driving(agent) as driver:
        driver.send(SetMode("plan"))
        chat(driver, 10)
    assert model.summaries and not model.rejected
    assert model.accepted[-1].mentions("The permission mode is now plan")


def test_many_long_results_in_one_step_share_the_window(agent, workspace):
    workspace.write("a.txt", "a line of a long file\n" * 3000)
    reads = Reply(calls=[Call("read_file", {"path": "a.txt"}) for _ in range(12)])
    model = SmallModel(agent, 32_768, lambda number, _: reads if number == 1 else "Done.")
    with driving(agent) as driver:
        driver.turn("go")
    assert not model.rejected and len(model.accepted[-1].results) == 12


def test_a_prompt_that_cannot_fit_is_explained_and_does_not_spoil_the_next(agent):
    model = SmallModel(agent, 8192, lambda *_: "Done.")
    with driving(agent) as driver:
        driver.send(Submit("far too long " * 5000))
        driver.finish("failed")
        assert "larger window" in driver.all(Failed)[0].message and not agent.model.requests
        driver.turn("Short.")
    assert all(map(model.accepted[-1].mentions, ["far too long", "Short."])) and not model.summaries


def test_nothing_is_compacted_when_that_is_turned_off(agent):
    model = SmallModel(agent, 8192, talkative)
    with driving(agent, "codesplash.autoCompact=false") as driver:
        chat(driver, 3)
        driver.send(Submit("One more."))
        driver.finish("failed")
        assert "/compact" in driver.all(Warned)[0].message and not model.summaries


def test_a_long_result_is_shown_whole_on_a_large_window_and_its_reference_outlasts_a_restart(agent, workspace):
    workspace.write("a.py", "".join(f"value_{number} = {number}\n" for number in range(1500)))
    (result,) = agent.run(model_calls("read_file", path="a.py"))
    assert "value_750 =" in result and "value_1499 =" in result
    reading = model_calls("read_tool_output", reference=re.search(r"out_\w+", result)[0], offset=8000)
    page = agent.run(reading, flags=["--continue"])[-1]
    assert page.startswith(result[8000:16_000]) and "Go on with offset=" in page


def test_the_oldest_kept_results_make_way(scratch):
    outputs = Outputs(scratch / "outputs")
    references = [re.search(r"out_\w+", outputs.present(f"{n} " * 5000))[0] for n in range(MAX_KEPT + 1)]
    assert outputs.read(references[0]) is None and outputs.read(references[1]).startswith("1 1")
    assert outputs.read("../outputs/" + references[1]) is None
    for _ in range(3):
        outputs.present("x" * (6 << 20))
    assert sum(path.stat().st_size for path in (scratch / "outputs").iterdir()) <= 16 << 20


def test_a_summary_can_be_previewed_rejected_edited_and_used(agent, terminal, scratch):
    model = SmallModel(agent, 100_000, lambda number, _: f"Answer {number}.")
    agent.env["EDITOR"] = "sed -i s/SUMMARY/EDITED/"
    terminal.open(height=50).send("First question")
    terminal.shows("Answer 1.")
    terminal.send("/compact --preview keep the names")
    terminal.shows("nothing has changed yet", SUMMARY)
    terminal.press("Escape")
    terminal.lacks(SUMMARY)
    terminal.send("Second question")
    terminal.shows("Answer 2.")
    assert extends(model.accepted[1], model.accepted[0]) and "keep the names" in str(model.summaries[0].body)
    terminal.send("/compact --preview")
    terminal.shows(SUMMARY)
    terminal.press("e")
    terminal.shows("EDITED-OF-THE-WORK")
    terminal.press("Enter")
    terminal.shows("Summarized the conversation")
    terminal.send("Third question")
    terminal.shows("Answer 3.")
    assert all(map(model.accepted[2].mentions, ["EDITED-OF", "First question", "Second question"]))
    terminal.send("/context")
    terminal.shows("█", "Output reserve", "Cache miss: The conversation was summarized.", "Epoch 2")
