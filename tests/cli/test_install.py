"""The product as users get it: installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import codesplash
from support.agent import model_calls
from support.downloads import conda_program
from support.sample import fix_the_test, sample_passes, write_sample

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).parent / "uv"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(scratch):
    """A repository of the files as they stand now, committed or not."""
    copy = scratch / "checkout"
    skipped = shutil.ignore_patterns(".*", "__pycache__", "tests", "dist")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=skipped)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        call("git", *arguments, cwd=copy)
    return copy


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.real)])
def test_an_installed_copy_fixes_a_failing_test(agent, terminal, scratch, checkout, source):
    package = f"git+file://{checkout}"
    if source == "wheel":
        call(UV, "build", "--out-dir", scratch / "dist", checkout)
        (package,) = scratch.glob("dist/*.whl")
        check_that_no_file_is_lost(checkout, package, *scratch.glob("dist/*.tar.gz"))
    call(UV, "venv", "--python", sys.executable, scratch / "venv")
    call(UV, "pip", "install", "--python", scratch / "venv", package)
    shutil.rmtree(checkout)
    do_the_main_job(agent, terminal, scratch / "venv/bin/codesplash")
    check_the_sdk_guide(agent, scratch)


@pytest.mark.real
def test_each_package_has_its_checksum_and_does_the_main_job(agent, terminal, scratch, checkout):
    call(checkout / "scripts/package", dist := scratch / "dist")
    shutil.rmtree(checkout)
    assert call("shasum", "-a", "256", "-c", *dist.glob("*.sha256"), cwd=dist).count(": OK") == 3
    call(UV, "venv", "--python", sys.executable, scratch / "venv")
    call(UV, "pip", "install", "--python", scratch / "venv", *dist.glob("codesplash_agent-*.tar.gz"))
    call("tar", "-xzf", *dist.glob("codesplash-agent-*.tar.gz"), "-C", agent.home.root)
    (link := scratch / "codesplash").symlink_to(*agent.home.root.glob("codesplash-agent-*/codesplash"))
    for program in (scratch / "venv/bin/codesplash", link):
        do_the_main_job(agent, terminal, program)
        running = Path(f"/proc/{terminal.pid}/exe").resolve()
        terminal.close()
        terminal.socket = scratch / "tmux2"
    assert running.is_relative_to(link.resolve().parent)


@pytest.mark.real
def test_the_workflow_passes_actionlint():
    call(conda_program("actionlint", "actionlint", "actionlint"), *ROOT.glob(".github/workflows/*.yml"))


def do_the_main_job(agent, terminal, program):
    agent.program = program
    shutil.rmtree(agent.workspace / ".git", ignore_errors=True)
    write_sample(agent)
    agent.run(*fix_the_test())
    assert sample_passes(agent.workspace)
    terminal.open("--continue", height=60).shows("Fixed: add subtracted.")
    terminal.send("/docs installing")
    terminal.shows("Upgrade and roll back")
    terminal.press("Escape")
    terminal.lacks("Upgrade and roll back")
    terminal.press("F1")
    terminal.shows("Ctrl+J")


def check_that_no_file_is_lost(checkout, wheel, source):
    def files(root):
        return set(call("find", "-L", "-type", "f", "!", "-path", "./.git/*", "-printf", "%P\n", cwd=root).splitlines())

    with zipfile.ZipFile(wheel) as archive:
        assert files(checkout / "src") - set(archive.namelist()) == set()
    with tarfile.open(source) as archive:
        assert files(checkout) - {name.partition("/")[2] for name in archive.getnames()} == set()


def check_the_sdk_guide(agent, scratch):
    python, programs = scratch / "venv/bin/python", []
    for page in ("sdk", "extensions"):
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)):
            programs.append(agent.home.write(f"{page}_{number}.py", code))
    agent.script("It adds.", model_calls("ticket", number=7), '{"days": 3}')
    printed = [call(python, each, cwd=agent.workspace.root, env=agent.env) for each in programs]
    assert printed[0].startswith("completed It adds.") and printed[1] == "3\n" and "hello" in printed[2]
    assert agent.model.requests[-1].results == ["Ticket 7: add a dark theme."]
    examples = ROOT.glob("examples/*/*.py")
    programs += [agent.home.write(f"{path.parent.name}_{path.name}", path.read_text()) for path in examples]
    call(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, *programs, cwd=agent.home.root)


@pytest.mark.real
def test_the_start_script_runs_a_copy_and_keeps_it_current(scratch, workspace, checkout):
    cache = call(UV, "cache", "dir").strip()
    env = os.environ | {"XDG_CACHE_HOME": str(scratch / "cache"), "UV_CACHE_DIR": cache}
    env["PATH"] = f"{UV.parent}:{env['PATH']}"
    start = checkout / "scripts/start"
    assert call(start, "--version", cwd=workspace.root, env=env) == f"codesplash {codesplash.__version__}\n"
    (checkout / "src/codesplash/__init__.py").write_text('__version__ = "9.9"\n')
    assert call(start, "--version", cwd=workspace.root, env=env) == "codesplash 9.9\n"
    assert list(scratch.glob("cache/*/copy-*/lib/*/site-packages/codesplash/themes/dark.json"))
