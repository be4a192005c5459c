"""Times the interface with a long transcript, from a key or a resize to the last byte of its frame.

.venv/bin/python benchmarks/interface.py [MESSAGES]
"""

import fcntl
import os
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import msgspec

from codesplash.protocol.events import MessageCompleted, Record, UserMessage
from support.agent import Agent, Folder
from support.provider import Provider, Reply

FRAME_END = b"\x1b[?2026l"
WORDS = ["parser", "buffer", "cache", "request", "handler", "token", "stream", "the", "a", "of", "to"]


def message(rng):
    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

    code = "".join(f"{words(1)} = load({n}, '{words(2)}')\n" for n in range(rng.randint(2, 12)))
    return f"{words(40)} **{words(2)}** {words(20)}.\n\n- {words(9)}\n- {words(9)}\n\n```python\n{code}```\n"


def lengthen(agent, count):
    rng = random.Random()
    with max(agent.data.rglob("events.jsonl"), key=os.path.getsize).open("ab") as log:
        for n in range(count):
            event = MessageCompleted(str(n), message(rng)) if n % 2 else UserMessage(f"prompt {n}")
            log.write(msgspec.json.encode(Record(100 + n, "", event)) + b"\n")


class Program:
    def __init__(self, agent):
        self.master, slave = os.openpty()
        self.resize(120)
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        argv = ["setsid", "--ctty", agent.program, "--continue"]
        env = agent.env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = subprocess.Popen(argv, cwd=agent.workspace.root, env=env, **streams)

    def resize(self, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))

    def type(self, data):
        while data:
            data = data[os.write(self.master, data) :]

    def time(self, act, until=FRAME_END):
        """Milliseconds from `act` to the output `until`."""
        while select.select([self.master], [], [], 0.05)[0]:
            os.read(self.master, 1 << 16)
        start, output = time.perf_counter(), b""
        act()
        while until not in output:
            output += os.read(self.master, 1 << 16)
        return (time.perf_counter() - start) * 1000

    def idle_cpu(self, seconds=5):
        def spent():
            return sum(
                int(path.read_text().split()[0]) for path in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
            )

        time.sleep(1)
        before = spent()
        time.sleep(seconds)
        return (spent() - before) / 1e6 / seconds


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 5000
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, Provider(lambda _: Reply("Done.")) as model:
        agent = Agent(Folder(Path(scratch, "home")), Folder(Path(scratch, "repo")), model)
        agent.run()
        lengthen(agent, count)
        start, program = time.perf_counter(), Program(agent)
        program.time(lambda: None, b"/help")
        figures = {f"open {count:,} messages": [(time.perf_counter() - start) * 1000]}
        time.sleep(1)
        paste = b"\x1b[200~" + b"a line of pasted text\n" * 47_663 + b"\x1b[201~"
        acts = {
            "key": lambda n: program.type(b"x"),
            "page up": lambda n: program.type(b"\x1b[5~"),
            "resize": lambda n: program.resize(119 - n),
            "1 MB paste": lambda n: program.type(paste),
            "save to settings applied": lambda n: agent.config.write(
                "config.toml", f"tui.vim = {str(not n % 2).lower()}"
            ),
        }
        for name, act in acts.items():
            figures[name] = [program.time(lambda: act(n)) for n in range(20)]  # noqa: B023
        print("| | median, ms | worst, ms |\n|---|--:|--:|")
        for name, times in figures.items():
            print(f"| {name} | {statistics.median(times):.1f} | {max(times):.1f} |")
        print(f"\nIdle CPU with every watch in place: {program.idle_cpu():.2f} ms/s")
        program.process.terminate()
        program.process.wait()


if __name__ == "__main__":
    main()
