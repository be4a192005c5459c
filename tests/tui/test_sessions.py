"""The session commands, on a real screen."""

import os
import signal

from codesplash.protocol.events import MessageCompleted, TurnCompleted, UserMessage
from codesplash.store.recorder import Recorder
from codesplash.store.sessions import read_meta
from support.agent import model_calls, wait_for
from support.calls import bash, together


def test_undo_redo_and_the_tree(agent, terminal, workspace):
    workspace.write("a.txt", "old\n")
    agent.script("First answer.", together(bash("echo new > a.txt")), "Second answer.")
    terminal.open("--allow", "bash").send("one")
    terminal.shows("First answer.", "Turn completed")
    terminal.send("two")
    terminal.shows("Second answer.", "1 tool call")
    terminal.send("/diff")
    terminal.shows("a.txt", "old", "new", "Esc to close")
    terminal.send("/undo")
    terminal.shows("Restore a.txt", "Enter to undo")
    terminal.press("Enter")
    assert "Second answer." not in terminal.shows("Undid “two”") and workspace.read("a.txt") == b"old\n"
    terminal.send("/redo --apply")
    assert terminal.shows("Second answer.", "Redid") and workspace.read("a.txt") == b"new\n"
    terminal.press("Escape", "Escape")
    terminal.shows("you are here", "F fork")
    terminal.press("d")
    terminal.until(lambda screen: screen.count("❯ two") == 2, "the prompt in the draft")
    terminal.press("C-u", "Escape", "Escape")
    terminal.shows("you are here")
    terminal.press("Up", "Enter")
    terminal.shows("Files stay as they are", "R to rewind")
    terminal.press("R")
    terminal.shows("Rewound")
    terminal.send("three")
    terminal.shows("Done.")
    assert agent.model.requests[-1].mentions("First answer.") and not agent.model.requests[-1].results


def test_a_message_sent_before_a_preview_shows_waits_for_its_answer(agent, terminal):
    agent.script("First answer.", "Second answer.")
    terminal.open().send("one")
    terminal.shows("Turn completed")
    terminal.send("/undo\rtwo")
    terminal.shows("Enter to undo")
    terminal.press("Enter")
    terminal.shows("Undid “one”", "Second answer.")
    assert not agent.model.requests[-1].mentions("First answer.")


def test_queued_input_and_stashes_outlast_a_kill(agent, terminal):
    agent.script(model_calls("write_file", path="f", content="x"))
    terminal.open().send("first")
    terminal.shows("Write this file?")
    terminal.type("\x1b[200~a follow-up\x1b[201~\r")
    terminal.shows("Queued: a follow-up")
    terminal.type("half an idea\x13")
    terminal.shows("Stashed as draft-1")
    os.kill(terminal.pid, signal.SIGKILL)
    terminal.send(f"reset; {agent.program} --continue")
    terminal.shows("1 input held")
    terminal.send("/queue")
    terminal.shows("Recovered", "E edit")
    terminal.press("e")
    terminal.shows("/queue edit")
    terminal.send(", it's revised")
    terminal.send("/queue")
    terminal.shows("a follow-up, it's revised", "E edit")
    assert len(agent.model.requests) == 1
    terminal.press("r")
    terminal.shows("Done.")
    assert agent.model.requests[-1].mentions("a follow-up, it's revised")
    terminal.send("/stash pop")
    terminal.shows("❯ half an idea")
    terminal.press("C-u", "C-r")
    terminal.shows("Prompt history")
    terminal.send("firs")
    terminal.until(lambda screen: screen.count("❯ first") == 2, "the prompt in the draft")


def test_the_picker(agent, sessions, terminal):
    old = sessions.turns("the old task", replies=["About zebras."])
    sessions.turns("the newer task", replies=["About giraffes."])
    terminal.open().send("/resume")
    terminal.shows("the old task", "About giraffes.")
    terminal.press("h")
    terminal.shows("Archived", "About zebras.")
    terminal.press("a")
    terminal.shows("· archived", "H unarchive")
    terminal.press("d")
    terminal.shows("deleted for good")
    terminal.press("Enter")
    terminal.shows("Deleted")
    terminal.send("/resume")
    terminal.shows("R rename")
    terminal.press("r")
    terminal.shows("/session rename")
    terminal.send(", renamed")
    terminal.shows("Renamed")
    assert [(each["id"], each["title"]) for each in sessions("list", "--all")] == [(old, "the old task, renamed")]
    terminal.send("/resume")
    terminal.shows("R rename")
    terminal.send("/zebras")
    terminal.shows("Sessions with “zebras”")
    terminal.press("Enter")
    terminal.lacks("Sessions with")
    terminal.shows("❯ the old task")


def test_without_history_it_all_works_in_memory_and_cd_keeps_it(agent, terminal, workspace):
    workspace.write("sub/a.txt", "in the subfolder")
    agent.script("Noted.", model_calls("read_file", path="a.txt"))
    terminal.open("--no-history").send("remember this")
    terminal.shows("Turn completed")
    terminal.send("/cd sub")
    terminal.shows("Enter to carry the conversation")
    terminal.press("Enter")
    terminal.shows("Do you trust")
    terminal.press("Tab", "n")
    terminal.shows("Now in", "remember this")
    terminal.send("read it")
    terminal.shows("Done.")
    assert (
        agent.model.requests[-1].mentions("remember this") and "in the subfolder" in agent.model.requests[-1].results[0]
    )
    terminal.send("/recap")
    terminal.send("/session-info")
    terminal.shows("2 turns: 2 completed", "Live policy", "repo/sub")
    assert not (agent.data / "sessions").exists()


def test_a_long_session_opens_at_its_end_and_the_rest_is_read_on_demand(sessions, terminal):
    folder = sessions.folder(sessions.turns("the very first prompt"))
    recorder = Recorder(folder, read_meta(folder))
    recorder.reopen()
    for number in range(60):
        for event in (
            UserMessage(f"prompt {number}"),
            MessageCompleted("id", "word " * 10_000 + f"end {number}"),
            TurnCompleted("completed"),
        ):
            recorder.note(event)
    recorder.close()
    terminal.open("--continue").shows("end 59")
    wait_for(lambda: terminal.press("C-Home") or "the very first prompt" in terminal.screen())
    terminal.press("C-End")
    terminal.shows("end 59")


def test_the_open_session_is_not_said_to_be_open_elsewhere(agent, terminal):
    id = agent.events("Done.")[-1]["sessionId"]
    terminal.open("--continue").send(f"/session archive {id}")
    terminal.shows("the session that you are in")
    terminal.press("C-u")
    terminal.send("/new")
    terminal.lacks("Done.")
    terminal.send(f"/session archive {id}")
    terminal.shows("Archived")
