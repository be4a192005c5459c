"""Measures the event loop's longest stall, which is how long a key could wait, during each heavy piece of work.

.venv/bin/python benchmarks/stalls.py [SCALE]
"""

import inspect
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import PIL.Image
from interface import lengthen

from support.agent import Agent, Folder, model_calls, wait_for
from support.provider import Provider, Reply
from support.tmux import Tmux

SCALE = float(sys.argv[1]) if sys.argv[1:] else 1
WATCHED = """#!{python}
import asyncio, time
log, run = open({log!r}, "a", 1), asyncio.BaseEventLoop.run_forever
def watched(loop):
    def beat(due):
        if (late := time.monotonic() - due) > 0.004:
            print(due, late * 1000, file=log)
        loop.call_later(0.002, beat, time.monotonic() + 0.002)
    beat(time.monotonic())
    run(loop)
asyncio.BaseEventLoop.run_forever = watched
from codesplash.cli.entry import main
main()
"""
LANGUAGES = ("python", "typescript", "rust", "go", "ruby", "cpp", "yaml", "html", "sql", "php", "swift")


def measure(label, act, sign):
    began = time.monotonic()
    act()
    wait_for(lambda: sign in (screen := terminal.screen()) and "Esc to interrupt" not in screen, sign, 20 * SCALE)
    took = time.monotonic() - began
    time.sleep(1)  # for what is made in the background
    beats = (map(float, line.split()) for line in log.read_text().splitlines())
    print(f"| {label} | {max((late for due, late in beats if due > began), default=4):.0f} | {took * 1000:.0f} |")


def turn(label, *replies):
    agent.script(*replies[:-1], f"{replies[-1]}\n\n{(sign := f'End {random.random():.6f}')}")
    measure(label, lambda: terminal.send("go"), sign)


def close_panel():
    terminal.press("Escape")
    terminal.lacks("Esc")
    terminal.press("C-End")
    terminal.shows("/help")


with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, Provider(lambda _: Reply("Done.")) as model:
    agent, files = Agent(Folder(Path(scratch, "home")), Folder(Path(scratch, "repo")), model), int(10_000 * SCALE)
    source = inspect.getsource(inspect)
    for number in range(files):
        agent.workspace.write(f"src/{number % 100}/{number}.py", f"value = {number}\n")
    agent.workspace.write("big.py", "first = 1\n" + source * int(2 * SCALE))
    side = min(3900, int(2000 * SCALE**0.5))
    PIL.Image.frombytes("L", (side // 4, side // 4), os.urandom(side**2 // 16)).resize((side, side)).save(
        agent.workspace / "a.jpg"
    )
    agent.git("init")
    agent.git("add", ".")
    agent.git("commit", "-m", "Start")
    agent.run()  # for `/resume` to list
    agent.run(*[model_calls("bash", command=f"seq {n} 1500") for n in range(int(30 * SCALE))])
    lengthen(agent, int(5000 * SCALE))
    log, terminal = Path(scratch, "log"), Tmux(agent, Path(scratch, "tmux"))
    agent.program = agent.home.write("watched", WATCHED.format(python=sys.executable, log=str(log)))
    agent.program.chmod(0o700)
    terminal.shell(120, 40)
    print("| Work | Longest stall, ms | Until done, ms |\n|---|--:|--:|")
    try:
        opening = f"{agent.program} --continue --allow bash --permission-mode accept-edits"
        measure(f"Imports, and resuming {5000 * SCALE:,.0f} messages", lambda: terminal.send(opening), "/help")
        turn("The first turn", "Hello.")
        turn("Highlighting 11 languages", "".join(f"```{name}\nx = f(1)\n```\n" for name in LANGUAGES))
        turn(f"A reply of {len(source) * SCALE / 1000:,.0f} KB of code", f"```python\n{source * int(SCALE)}```")
        turn("The turn after it, which may compact", "Hello.")
        edges = "".join(f"n{n // 2} --> n{n + 1}\n" for n in range(int(12 * SCALE)))
        turn("A diagram", f"```mermaid\ngraph TD\n{edges}```")
        turn(f"The first command and checkpoint, among {files:,} files", model_calls("bash", command="touch new"), "")
        turn("A command that changes a hundredth of them", model_calls("bash", command="sed -i s/e/a/ src/1/*"), "")
        turn(f"{10 * SCALE:g} MB of output", model_calls("bash", command=f"yes | head -c {10 * SCALE:.0f}000000"), "")
        turn("A search of all files", model_calls("grep", pattern="value"), model_calls("glob", pattern="**/*.py"), "")
        edit = model_calls("edit_file", path="big.py", old_string="first = 1", new_string="first = 2")
        turn(f"An edit among {source.count(chr(10)) * 2 * SCALE:,.0f} lines", edit, "")
        text = json.dumps(list(range(int(5000 * SCALE))), indent=0)
        turn(f"A new file of {5000 * SCALE:,.0f} lines", model_calls("write_file", path="a.json", content=text), "")
        turn(f"The model reads an image of {side**2 / 1e6:.0f} megapixels", model_calls("read_file", path="a.jpg"), "")
        measure("`/image`", lambda: terminal.send("/image a.jpg"), "a.jpg")
        measure("An `@` mention", lambda: terminal.type("@src/9/99"), "src/9/9909.py")
        terminal.press("C-u")
        agent.script(*["A summary."] * 4)
        measure("`/compact`", lambda: terminal.send("/compact"), "Summarized")
        measure("`/search`", lambda: terminal.send("/search prompt 100"), "Match ")
        close_panel()
        for command, sign in (("resume", "Esc"), ("tree", "Esc"), ("diff", "changed"), ("undo", "Revision")):
            measure(f"`/{command}`", lambda command=command: terminal.send(f"/{command}"), sign)
            close_panel()
        measure("`/export`", lambda: terminal.send("/export --format html --output ../out.html"), "out.html")
        measure("`/fork`", lambda: terminal.send("/fork --apply"), "Forked")
    finally:
        terminal.close()
