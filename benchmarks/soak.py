"""Runs one turn of many tool steps, and shows whether time, memory, descriptors and threads level off."""

import json
import os
import statistics
import sys
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.agent import Agent, Folder, model_calls
from support.provider import Reply, Request
from support.provider_events import frames

STEPS = int(sys.argv[1]) if sys.argv[1:] else 5000
WINDOW = 200_000
KINDS = ("read", "edit", "search", "shell")
gaps, held, compactions = [], [], []


def step(number):
    return (
        model_calls("read_file", path=f"src/m{number % 50}.py"),
        model_calls("edit_file", path="count.txt", old_string=f"<{number // 4}>", new_string=f"<{number // 4 + 1}>"),
        model_calls("grep", pattern=f"value_{number % 40} ", path="src/m1.py"),
        model_calls("bash", command=f"echo {number} > out.txt && seq 100"),
    )[number % 4]


class Model(BaseHTTPRequestHandler):
    """It parses no request, so that its own work does not grow with the conversation."""

    protocol_version, disable_nagle_algorithm, answered = "HTTP/1.1", True, 0.0

    def do_POST(self):
        body = self.rfile.read(size := int(self.headers["content-length"]))
        if body.rfind(b'"tools":') < 0:
            compactions.append(len(gaps))
            reply = Reply("A summary of the work so far. " * 50)
        else:
            gaps.append((time.perf_counter() - Model.answered) * 1000)
            status = Path(f"/proc/{process.pid}")
            resident = int((status / "statm").read_text().split()[1]) / 256
            held.append((resident, len(os.listdir(status / "fd")), len(os.listdir(status / "task"))))
            reply = step(len(gaps) - 1) if len(gaps) <= STEPS else Reply("Done.")
        reply.input_tokens, reply.chunk = size // 4, 400
        data = b"".join(frames(Request("anthropic", {"model": "m"}, size, {}, 0), reply))
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: %d\r\n\r\n%b" % (len(data), data)
        )
        Model.answered = time.perf_counter()


with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
    Thread(target=server.serve_forever, daemon=True).start()
    url = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}")
    agent = Agent(Folder(Path(scratch, "home")), Folder(Path(scratch, "repo")), url)
    agent.configure(f'[[providers.anthropic.models]]\nid = "claude-sonnet-5"\ncontextWindow = {WINDOW}')
    for number in range(50):
        agent.workspace.write(f"src/m{number}.py", "".join(f"value_{line} = {line * number}\n" for line in range(60)))
    agent.workspace.write("count.txt", "<0>")
    agent.git("init")
    process = agent.start("run", "--auto", "--trust", "--output-format", "json", "-p", "go")
    print(json.loads(process.communicate()[0])["status"], f"after {len(gaps) - 1:,} steps")

print(f"Summaries were asked for at steps {sorted(set(compactions))}")
print("| Steps | " + " | ".join(f"{kind}, ms" for kind in KINDS) + " | all, ms | MB | descriptors | threads |")
for first in (*range(4, STEPS - 200, STEPS // 20 * 4), STEPS - 100):
    medians = [statistics.median(gaps[first + 1 + kind : first + 101 : 4]) for kind in range(4)]
    figures = (*medians, sum(medians) / 4, *held[first + 100])
    print(f"| {first}–{first + 100} | " + " | ".join(f"{each:.1f}".removesuffix(".0") for each in figures) + " |")
