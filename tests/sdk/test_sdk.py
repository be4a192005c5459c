import asyncio
import json
import os
import subprocess
import sys
import threading
from unittest.mock import patch

import pydantic
import pytest

import codesplash
from codesplash import CustomTool, ModelInfo, Provider, ProviderError, ToolCall, ToolResult, create_agent_session
from support.agent import model_calls
from support.extensions import EXAMPLES
from support.imports import HEAVY
from support.provider import Reply


@pytest.fixture(autouse=True)
def embedded(agent, monkeypatch):
    monkeypatch.chdir(agent.workspace.root)
    with patch.dict(os.environ, agent.env, clear=True):
        yield


def python(agent, *arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def in_session(work, **options):
    async def main():
        async with create_agent_session(**options) as session:
            return await work(session)

    return asyncio.run(main())


def said(request):
    return json.dumps(request.messages)


def test_importing_is_inert(agent):
    code = "import sys; before = {*sys.modules}; import codesplash; print({*sys.modules} - before)"
    assert python(agent, "-c", code) == "{'codesplash'}\n"
    assert all(getattr(codesplash, name) for name in codesplash.__all__) and not hasattr(codesplash, "Nothing")


def test_a_plain_turn_imports_nothing_heavy(agent):
    code = """
import asyncio, codesplash, sys
async def main():
    async with codesplash.create_agent_session() as session:
        print((await session.run("go")).status, *sys.modules)
asyncio.run(main())
"""
    status, *imported = python(agent, "-c", code).split()
    assert status == "completed" and HEAVY & {*imported} <= {"pydantic"}  # which reads the types of tools


def test_a_result_has_the_fields_of_the_json_one_and_nothing_is_recorded_unless_asked(agent):
    agent.script("Hello.", Reply(status=400, raw=b'{"error": {"message": "no"}}'))

    async def work(session):
        return await session.run("hi"), await session.run("again"), session

    first, second, closed = in_session(work)
    assert (first.result, first.status, first.turns, first.error) == ("Hello.", "completed", 1, None)
    assert first.usage.input_tokens == 100 and first.usage.estimated_cost_usd > 0 and first.session_id == closed.id
    assert second.status == "failed" and "400" in second.error and not agent.stored()
    with pytest.raises(codesplash.CodeSplashError, match="closed"):
        asyncio.run(closed.run("more"))
    recorded = in_session(lambda session: session.run("remember kiwi"), record=True).session_id
    in_session(lambda session: session.run("which?"), resume=recorded)
    assert "remember kiwi" in said(agent.model.requests[-1])


def test_the_policy_and_the_sandbox_are_the_terminals(agent, workspace):
    asked = []

    async def approve(request):
        asked.append((request.title, request.routine))
        return {"write_file": True, "bash": "yes"}[request.title]

    def risky() -> str:
        raise KeyError("lost")

    write, remove = model_calls("write_file", path="a", content="1"), model_calls("bash", command="rm -rf a")
    agent.script(write, "Done.", write, remove, model_calls("risky"), model_calls("ask_user", question="Which?"))
    in_session(lambda session: session.run("go"))
    assert "auto=True would accept it" in agent.model.requests[-1].results[0]
    in_session(lambda session: session.run("go"), tools=[risky], on_approval=approve, on_question=lambda _: "Blue")
    assert asked == [("write_file", True), ("bash", False), ("risky", True)] and workspace.read("a") == b"1"
    assert "declined" in agent.model.requests[-1].results[2] and "Blue" in agent.model.requests[-1].results[3]

    async def work(session):
        await session.run("go")
        commands = "rm -rf a", f"touch {agent.home / 'out'}", "echo hidden", "curl x"
        ran = [await session.run_command(each, private=True) for each in commands]
        await session.run_command("echo shared")
        await session.run("and?")
        return ran

    agent.script(model_calls("risky"))
    removed, escaped, echoed, denied = in_session(work, tools=[risky], auto=True, deny=["bash(curl *)"])
    assert (removed.status, escaped.status, denied.status) == ("declined", "failed", "declined")
    assert (echoed.status, echoed.output.strip()) == ("completed", "hidden") and not (agent.home / "out").exists()
    last = agent.model.requests[-1]
    assert last.results == ["KeyError: 'lost'"] and "echo shared" in said(last) and "hidden" not in said(last)


@pytest.mark.parametrize(
    "options",
    [
        {"sandbox": "full-access"},
        {"permission_mode": "bypass"},
        {"config": {"permissions": {"mode": "bypass"}}},
        {"deny": "bash"},
        {"auto": "no"},
        {"denny": []},
        {"max_turns": 0},
        {"on_approval": True},
        {"cwd": "missing"},
        {"tools": [lambda: 1]},
        {"tools": [CustomTool(lambda: 1, name="bash")]},
        {"tools": [CustomTool(lambda: 1, name="skill")]},
        {"tools": [CustomTool(lambda: 1, name="use_tool")]},
        {"tools": [CustomTool(lambda x: 1, name="bare")]},
        {"tools": [CustomTool(lambda: 1, name="t")], "engine": "codex"},
        {"providers": [Provider("openai", [ModelInfo("m")], None)]},
        {"providers": [Provider("p", [ModelInfo("m", context_window=1)], None)]},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises((codesplash.CodeSplashError, TypeError)):
        in_session(lambda _: asyncio.sleep(0), **options)


def test_steer_interrupt_and_cancel(agent):
    async def main():
        running, release = asyncio.Event(), asyncio.Event()

        async def wait() -> None:
            running.set()
            await release.wait()

        async def begun():
            running.clear()
            agent.script(model_calls("wait"))
            turn = asyncio.create_task(session.run("go"))
            await running.wait()
            return turn

        async with create_agent_session(tools=[CustomTool(wait, read_only=True)]) as session:
            events = session.events()
            turn = await begun()
            session.interrupt()
            assert (await turn).status == "interrupted"
            (turn := await begun()).cancel()
            await asyncio.wait([turn])
            turn = await begun()
            session.steer("turn left")
            release.set()
            assert (await turn).status == "completed" and "turn left" in said(agent.model.requests[-1])
            release.clear()
            turn = await begun()
        assert (await turn).status == "interrupted"
        return [record.event.status async for record in events if isinstance(record.event, codesplash.TurnCompleted)]

    assert asyncio.run(main()) == ["interrupted", "interrupted", "completed", "interrupted"]


@pytest.mark.parametrize("record", [False, True])
def test_typed_output_is_corrected_and_forks_are_independent(agent, record):
    class Count(pydantic.BaseModel):
        n: int

    async def work(session):
        await session.run("shared")
        async with session.fork() as other:
            agent.script('{"n": "many"}', '```json\n{"n": 3}\n```', "no", "no", "no")
            assert (await other.run("apart", output=Count)).output == Count(n=3) and other.id != session.id
            assert "shared" in said(agent.model.requests[-1]) and "valid integer" in said(agent.model.requests[-1])
        return await session.run("own", output=Count)

    failed = in_session(work, record=record)
    assert "apart" not in said(agent.model.requests[-1]) and failed.status == "failed"
    with pytest.raises(codesplash.CodeSplashError, match="does not fit Count"):
        _ = failed.output


def test_a_provider_calls_tools_is_retried_and_its_credential_is_kept_secret(agent):
    attempts = []

    class Point(pydantic.BaseModel):
        title: str
        x: int

    async def stream(request):
        attempts.append(request)
        if len(attempts) == 1:
            yield "void"
            raise ProviderError(f"busy {request.credential}", retry=True)
        if isinstance(last := request.messages[-1], ToolResult):
            yield last.text
        else:
            yield ToolCall("", "double", {"point": {"title": "t", "x": 21}})
        yield codesplash.Usage(1000, 0)

    def double(point: Point) -> int:
        return point.x * 2

    async def work(session):
        return await session.run("go"), session.warnings

    own = Provider("own", [ModelInfo("m", input_per_m_tok=2000, output_per_m_tok=2)], stream, lambda: "open-sesame")
    config = {"codesplash": {"retryDelayMs": 0}}
    result, warnings = in_session(work, model="own/m", providers=[own], tools=[double], auto=True, config=config)
    assert (result.result, result.usage.estimated_cost_usd) == ("42", 4) and attempts[0].credential == "open-sesame"
    assert len(warnings) == 1 and "busy [REDACTED" in warnings[0]
    assert attempts[0].tools[-1].schema["properties"]["point"]["properties"]["title"] == {"type": "string"}


def test_many_sessions_run_at_once_and_leave_nothing(agent):
    count, code = (
        100,
        """if 1:
        import asyncio, os, sys, threading, codesplash
        async def one(number):
            async with codesplash.create_agent_session(auto=True) as session:
                result = await session.run("go")
                if number < 2:
                    assert (await session.run_command("true")).status == "completed"
                await barrier.wait()
                return result.status
        def held():
            return len(asyncio.all_tasks()), threading.active_count(), len(os.listdir("/proc/self/fd"))
        async def main(count):
            global barrier
            before, barrier = held(), asyncio.Barrier(count)
            print({*await asyncio.gather(*map(one, range(count)))})
            async with asyncio.timeout(20):
                while held()[1] > before[1]:
                    await asyncio.sleep(0.01)
            print(held() == before or (before, held(), threading.enumerate()))
        asyncio.run(main(int(sys.argv[1])))
        """,
    )
    agent.workspace.write("a.txt", "text")
    agent.model.script = lambda request: Reply("Done.") if request.results else model_calls("read_file", path="a.txt")
    assert python(agent, "-c", code, str(count)) == "{'completed'}\nTrue\n"


def test_the_blocking_session_forks_and_leaves_no_thread(agent):
    with codesplash.create_blocking_session() as session:
        kinds = []
        session.observable.subscribe(lambda record: kinds.append((type(record.event), threading.current_thread())))
        session.observable.subscribe(lambda _: 1 / 0)
        assert session.run("first").status == "completed" and "ZeroDivisionError" in session.warnings[0]
        with session.fork() as other:
            assert other.run("second").result == "Done." and "first" in said(agent.model.requests[-1])
    assert not dict(kinds)[codesplash.TurnCompleted].is_alive()


def test_the_examples_run(agent, workspace):
    agent.script("An answer.")
    assert python(agent, EXAMPLES / "sdk/ask.py", "what?") == "An answer.\n"
    writes = [model_calls("write_file", path=path, content="x") for path in ("docs/a.md", "b.md")]
    agent.script(model_calls("house_style", topic="lists"), *writes, "Written.")
    expected = "[house_style completed]\n[write_file completed]\n[write_file declined]\nWritten.\n"
    assert python(agent, EXAMPLES / "sdk/stream.py", "write").startswith(expected)
    agent.script("Read.", *['{"risk": "low", "reason": "Small."}'] * 2)
    assert python(agent, EXAMPLES / "sdk/triage.py", "a", "b") == "a: low. Small.\nb: low. Small.\n"
