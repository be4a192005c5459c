import json
import signal
import subprocess

import pytest

from support.agent import wait_for
from support.calls import bash, running, together, unique_sleep
from support.imports import HEAVY, modules

HELLO = {
    "acp": {"protocolVersion": 1},
    "mcp serve": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}},
}
NEEDED = {"acp": {"pydantic"}, "mcp serve": {"pydantic", "mcp", "anyio", "urllib.request"}}


@pytest.mark.parametrize("server", HELLO)
def test_it_answers_nonsense_goes_on_and_leaves_nothing_behind(agent, server):
    agent.env["PYTHONPROFILEIMPORTTIME"], sleep = "1", unique_sleep()
    agent.script(together(bash(sleep)))
    imports = agent.home / "imports"
    with (
        imports.open("w") as log,
        agent.start(*server.split(), "--allow", "bash", stdin=subprocess.PIPE, stderr=log) as process,
    ):

        def send(line):
            print(
                line if isinstance(line, str) else json.dumps({"jsonrpc": "2.0"} | line), file=process.stdin, flush=True
            )

        def ask(line):
            send(line)
            return json.loads(process.stdout.readline())

        assert ask("{not json")["error"]["code"] == -32700
        assert "result" in ask({"id": 1, "method": "initialize", "params": HELLO[server]})
        assert "codesplash.serve" in imports.read_text() and "codesplash.engines" not in imports.read_text()
        method = "session/new" if server == "acp" else "tools/call"
        for line, code in (
            ({"id": 2, "method": "no/such"}, -32601),
            ({"id": 3, "method": [1]}, -32600),
            ({"id": 4, "method": method, "params": {"cwd": 5}}, -32602),
            ("[" * 100_000, -32700),
        ):
            assert ask(line)["error"]["code"] == code
        if server == "acp":
            opened = ask({"id": 5, "method": method, "params": {"cwd": str(agent.workspace.root), "mcpServers": []}})
            prompt = {"sessionId": opened["result"]["sessionId"], "prompt": [{"type": "text", "text": "Keep me"}]}
            send({"id": 6, "method": "session/prompt", "params": prompt})
        else:
            send({"method": "notifications/initialized"})
            send({"id": 6, "method": method, "params": {"name": "start_task", "arguments": {"prompt": "Keep me"}}})
        wait_for(lambda: running(sleep))
        process.send_signal(signal.SIGTERM) if server == "acp" else process.stdin.close()
        assert process.wait(20) == 0 and not running(sleep)
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in process.stdout)
    assert b"Keep me" in agent.stored() and b'"status":"interrupted"' in agent.stored()
    assert "Traceback" not in imports.read_text()
    assert modules(imports.read_text()) & HEAVY <= NEEDED[server] | {"tree_sitter"}
