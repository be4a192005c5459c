import json
import resource
import stat
import sys

import pytest

from support.agent import model_calls, wait_for
from support.driver import driving
from support.provider import Reply

SECRET = "ghp_" + "a1B2" * 9


def session_id(agent, *replies, **options):
    return agent.events(*replies, **options)[-1]["sessionId"]


def logs(agent):
    return sorted(agent.data.rglob("*.jsonl"))


def test_continue_and_resume_carry_the_conversation_on(agent):
    first = session_id(agent, "Answer one.", prompt="question one")
    second = session_id(agent, "Answer two.", prompt="question two")
    assert session_id(agent, flags=["--continue"]) == second
    assert agent.model.requests[-1].mentions("Answer two.") and not agent.model.requests[-1].mentions("one")
    *events, result = agent.events(flags=["--resume", first[:8]])
    assert (result["sessionId"], result["usage"]["inputTokens"]) == (first, 100)
    assert events[0]["sequence"] > 1
    assert agent.model.requests[-1].mentions("Answer one.")
    assert agent.model.requests[-1].body["system"] == agent.model.requests[0].body["system"]
    assert session_id(agent, flags=["--continue"]) == first


def test_a_resumed_session_keeps_its_model_folder_and_policy(agent, workspace):
    del agent.env["CODESPLASH_MODEL"]
    workspace.write("sub/a.txt", "inside")
    id = session_id(agent, flags=["sub", "--model", "gpt-5.1:low", "--sandbox", "read-only", "--deny", "glob"])
    calls = [model_calls("read_file", path="a.txt"), model_calls("glob", pattern="*")]
    read, glob, _ = agent.run(*calls, model_calls("write_file", path="b", content=""), flags=["--auto", "--resume", id])
    assert agent.model.requests[-1].body["model"] == "gpt-5.1"
    assert "inside" in read and "Denied" in glob and not (workspace / "sub/b").exists()
    conflict = agent.cli("run", "--resume", id, "--sandbox", "workspace-write", "-p", "go")
    assert conflict.returncode == 2 and "new session" in conflict.stderr


def test_session_list(agent, workspace):
    assert agent.cli("session", "list").stdout == "No sessions.\n"
    workspace.write("other/a", "")
    here = session_id(agent, prompt="first\n\x1b[2Jtask")
    there = session_id(agent, prompt="second task", flags=["other"])
    assert [row["id"] for row in json.loads(agent.cli("session", "list", "--json").stdout)] == [there, here]
    text = agent.cli("session", "list", "--path", ".").stdout
    assert here in text and "first ␛[2Jtask" in text and there not in text
    next(agent.data.rglob(f"{there}/meta.json")).write_text("{")
    assert [row["id"] for row in json.loads(agent.cli("session", "list", "--json").stdout)] == [here]


def test_history_is_private_coalesced_and_redacted(agent, workspace):
    workspace.write("notes.txt", f"token {SECRET}\n")
    agent.run(model_calls("read_file", path="notes.txt"), f"I saw {SECRET}, " + "a long reply. " * 20, prompt=SECRET)
    stored = agent.stored()
    assert SECRET.encode() not in stored and b"[REDACTED:secret]" in stored and b"message.delta" not in stored
    for path in [agent.data, *agent.data.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert [json.loads(path.read_text().split("\n")[0])["version"] for path in logs(agent)] == [1] * 5


@pytest.mark.parametrize("flags", [["--no-history"], ["-c", "history.enabled=false"]])
def test_no_history_writes_nothing(agent, flags):
    before = set(agent.home.root.rglob("*"))
    assert "hi" in agent.run(model_calls("glob", pattern="*"), model_calls("bash", command="echo hi"), flags=flags)[1]
    assert set(agent.home.root.rglob("*")) == before


@pytest.mark.parametrize(("before", "edited"), [(None, None), (b"an older plan", None), (None, b"my own words")])
def test_no_history_leaves_no_plan_of_the_models(agent, workspace, before, edited):
    plan = workspace / ".codesplash/plan.md"
    if before:
        workspace.write(plan, before)
    agent.script(model_calls("read_file", path=str(plan)), model_calls("write_file", path=str(plan), content="Step 1"))
    with driving(agent, history=False, mode="plan") as driver:
        driver.turn("plan it")
        assert plan.read_text() == "Step 1"
        if edited:
            plan.write_bytes(edited)
    assert plan.read_bytes() == (before or edited) if before or edited else not plan.parent.exists()


@pytest.mark.parametrize("tail", [b'{"sequence":99,"time', '{"text":"€'.encode()[:-1], b"\0" * 300])
def test_a_torn_log_loses_only_its_fragment(agent, tail):
    agent.run("Answer one.", prompt="question one")
    for path in logs(agent):
        path.write_bytes(path.read_bytes() + tail)
    agent.script("Answer two.")
    assert agent.cli("run", "--continue", "-p", "question two").stderr.count("damaged") == 1
    assert agent.cli("run", "--continue", "-p", "question three").stderr == ""
    assert all(map(agent.model.requests[-1].mentions, ["question one", "Answer one.", "question two", "Answer two."]))
    for path in logs(agent):
        assert all(json.loads(line) for line in path.read_bytes().splitlines())


def test_a_whole_record_without_its_line_end_is_kept(agent):
    agent.run("Answer one.")
    for path in logs(agent):
        path.write_bytes(path.read_bytes().rstrip())
    assert agent.cli("run", "--continue", "-p", "again").stderr == ""
    agent.run(flags=["--continue"])
    assert agent.model.requests[-1].mentions("Answer one.") and agent.model.requests[-1].mentions("again")


def test_a_newer_format_is_refused_untouched(agent):
    agent.run()
    log = logs(agent)[0]
    log.write_text(log.read_text().replace('"version":1', '"version":2', 1) + "{torn")
    before = agent.stored()
    done = agent.cli("run", "--continue", "-p", "go")
    assert done.returncode == 1 and "newer CodeSplash" in done.stderr and agent.stored() == before


def test_one_writer_at_a_time_and_a_kill_loses_no_finished_message(agent):
    first = Reply("A finished message.", model_calls("glob", pattern="*").calls)
    agent.script(first, Reply("slow " * 1000, rate=5))
    with agent.start("run", "--trust", "-p", "the first prompt") as owner:
        wait_for(lambda: len(agent.model.requests) == 2)
        before = agent.stored()
        refused = agent.cli("run", "--continue", "-p", "intruder")
        assert refused.returncode == 1 and "open in another CodeSplash" in refused.stderr
        assert agent.stored() == before
        (busy,) = json.loads(agent.cli("session", "list", "--json").stdout)
        assert agent.cli("run", "-p", "a separate session").returncode == 0
        owner.kill()
    agent.run(flags=["--resume", busy["id"]])
    assert all(map(agent.model.requests[-1].mentions, ["the first prompt", "A finished message."]))


def test_a_failing_disk_gives_one_warning_and_keeps_what_was_saved(agent):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    agent.run("Saved answer.")
    agent.script(Reply("big " * 10_000, model_calls("glob", pattern="*").calls), "Unsaved answer.")
    with agent.start("run", "--continue", "-p", "more", preexec_fn=no_room) as process:
        stdout, stderr = process.communicate()
    assert process.returncode == 0 and stdout.endswith("Unsaved answer.\n")
    assert stderr.count("Saving has stopped") == 1
    agent.run(flags=["--continue"])
    assert agent.model.requests[-1].mentions("Saved answer.")


def test_an_unusable_data_folder_is_named_before_the_turn(agent):
    agent.env["CODESPLASH_AGENT_DATA_DIR"] = str(agent.home.write("a-file", "") / "data")
    *events, result = agent.events(flags=[])
    assert events[0]["kind"] == "warning" and "a-file" in events[0]["payload"]["message"]
    assert result["status"] == "completed"


NO_LOCKS = """
import errno, fcntl, os, stat
def flock(file, how, real=fcntl.flock):
    if stat.S_ISREG(os.fstat(file if isinstance(file, int) else file.fileno()).st_mode):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))
    real(file, how)
fcntl.flock = flock
from codesplash.cli.entry import main
main()
"""


def test_without_file_locks_work_goes_on_and_the_remedy_is_named(agent, workspace):
    agent.run()
    agent.program = agent.home.write("on-nfs", f"#!{sys.executable}{NO_LOCKS}")
    agent.program.chmod(0o755)
    agent.script(model_calls("bash", command="touch made"))
    turn = agent.cli("run", "--auto", "-p", "go")
    assert turn.returncode == 0 and (workspace / "made").exists()
    assert turn.stderr.index("Saving has stopped") < turn.stderr.index("touch made")
    for words in (("run", "--continue", "-p", "go"), ("memory", "remember", "a fact")):
        done = agent.cli(*words)
        assert done.returncode == 1 and "CODESPLASH_AGENT_DATA_DIR" in done.stderr
