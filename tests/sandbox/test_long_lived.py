import itertools
import os
import time

import pytest

from codesplash.protocol.ops import Submit
from support.agent import model_calls, wait_for
from support.calls import together
from support.driver import driving
from support.plugged import server, use


@pytest.mark.parametrize("either_user", ["another user"], indirect=True)
def test_a_private_file_is_masked_from_a_terminal_that_is_running(agent, workspace, either_user):
    def after_a_save(_):
        workspace.write(".env", "A=hidden-value\n").chmod(0o644)
        return model_calls("write_stdin", id="t1", text="\n", waitMs=20_000)

    command = "echo up >/dev/tty; read line; wc -c < .env"
    _, counted = agent.run(model_calls("exec_command", command=command, until="up"), after_a_save)
    assert counted.split() == ["[Task", "t1", "completed.]", "0"]


WATCHER = """
own() { echo own > $1; sleep 0.1; echo more >> $1; sleep 0.1; cat $1; }
masked() { for file in $1; do [ -c $file ] && return; done; false; }
echo up; until masked 'new/*.env'; do echo looking; sleep 0.05; done
own a.key; echo mine > draft; sleep 0.1; mv draft b.key; sleep 0.1; cat b.key; touch made
until masked 'empty/*.env'; do sleep 0.05; done
cat a.key; touch done
"""


@pytest.mark.parametrize("either_user", ["another user"], indirect=True)
def test_a_task_loses_sight_of_a_new_private_file_unless_it_may_have_written_it(agent, workspace, either_user):
    workspace.write("watch.sh", WATCHER)
    for folder in ("new", "empty"):
        workspace.write(f"{folder}/keep", "")
    empty = [workspace.write(f"spare/{number}", "") for number in range(300)]

    def save(_):
        # A save just after the task's own writing cannot be told from it, so there are more until one can.
        numbers = itertools.count()
        wait_for(lambda: workspace.write(f"new/{next(numbers)}.env", "A=1") and (workspace / "made").exists())
        while not (workspace / "done").exists():
            (file := empty.pop().rename(workspace / f"empty/{next(numbers)}.env")).touch()
            time.sleep(0.1)  # as an editor makes a file, and saves it later in place
            file.write_text("A=1")
        return model_calls("task_wait", ids=["t1"], waitMs=20_000)

    said = agent.run(model_calls("exec_command", command="bash watch.sh", until="up"), save)[-1]
    assert said.split()[-5:] == ["own", "more", "mine", "own", "more"]


def test_a_server_sees_no_new_private_file_and_writes_nothing_in_a_review(agent, workspace):
    def shell(command):
        return together(use("notes/shell", command=command))

    def after_a_save(_):
        workspace.write(".env", "A=hidden-value")
        return shell("cat .env; echo own > a.key; sleep 0.1; cat a.key")

    server(agent, readOnlyTools=["shell"])
    with driving(agent) as driver:
        agent.script(shell("touch before"), after_a_save)
        driver.turn("go")
        agent.script(shell("touch during"))
        driver.send(Submit("review", read_only=True))
        driver.finish()
        agent.script(shell("touch after"))
        driver.turn("go on")
    _, read, reviewed, _ = agent.model.requests[-1].results
    assert read.strip() == "own" and "Read-only file system" in reviewed
    assert sorted(os.listdir(workspace.root)) == [".env", "a.key", "after", "before"]


def test_a_task_keeps_sight_of_tracked_keys_across_a_switch(agent, repository):
    def commit(**files):
        for name, content in files.items():
            repository.write(f"{name}.pem", content)
        agent.git("add", "-A")
        agent.git("commit", "-m", "keys")

    def after_a_save(_):
        repository.write("b.pem", "hidden-value\n")
        return look

    commit(a="one\n")
    agent.git("switch", "-c", "other")
    commit(a="two\n", b="new\n", denied="closed\n")
    agent.git("switch", "main")
    look = model_calls("write_stdin", id="t1", text="\n", until="end")
    task = model_calls("exec_command", command="echo up; while read x; do cat *.pem; echo end; done", until="up")
    flags = ("--auto", "--trust", "--deny", "read_file(denied.pem)")
    *_, switched, saved = agent.run(
        task, model_calls("bash", command="git switch other"), look, after_a_save, flags=flags
    )
    assert switched.split()[-3:] == ["two", "new", "end"] and saved.split()[-2:] == ["two", "end"]
