import os
import threading

from support.agent import Folder
from support.calls import bash, call, patch
from support.tools import Tools


def test_a_change_made_while_an_approval_is_open_survives(agent, workspace, monkeypatch):
    path = workspace.write("a.txt", "old\n")
    read, write = call("read_file", path="a.txt"), call("write_file", path="a.txt", content="new\n")
    with Tools(agent, monkeypatch) as tools:
        tools.while_asking = lambda: path.write_text(f"the user's {len(tools.asked)}\n")
        _, written, _, deleted = tools.turn(
            read, write, call("read_file", path="a.txt"), patch("*** Delete File: a.txt")
        )
        assert tools.asked[0].files[0].diff == "@@ -1,1 +1,1 @@\n-old\n+new\n"
        assert "has changed" in written and "has changed" in deleted and path.read_text() == "the user's 2\n"
        tools.while_asking = lambda: os.utime(path, (1, 1))
        tools.turn(read, write)
    assert path.read_text() == "new\n"


def test_an_approval_does_not_follow_a_link_that_was_turned(agent, workspace, monkeypatch):
    workspace.write("a.txt", "same\n")
    workspace.write("b.txt", "same\n")
    (link := workspace / "link").symlink_to("a.txt")
    with Tools(agent, monkeypatch) as tools:
        tools.while_asking = lambda: (link.unlink(), link.symlink_to("b.txt"))
        (result,) = tools.turn(call("edit_file", path="link", old_string="same", new_string="new"))
    assert "nothing was written" in result and workspace.read("b.txt") == b"same\n"


def test_a_folder_swapped_for_a_link_never_leads_a_file_tool_outside(agent, workspace, scratch, monkeypatch):
    outside = Folder(scratch / "outside")
    outside.write("note", "private")
    workspace.write("real/note", "public")
    (workspace / "link").symlink_to(outside.root)
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                os.rename(workspace / name, workspace / "folder")
                os.rename(workspace / "folder", workspace / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        with Tools(agent, monkeypatch) as tools:
            results = tools.turn(*(call("read_file", path="folder/note") for _ in range(300)))
    finally:
        done.set()
        swapper.join()
    assert not any("private" in result for result in results)
    assert any("outside the sandbox" in result or "Not a directory" in result for result in results)


def test_an_answer_reaches_the_model(agent, monkeypatch):
    with Tools(agent, monkeypatch) as tools:
        assert tools.turn(call("ask_user", question="Which?")) == ["The user answered: the second"]


def test_full_access_reaches_outside_and_still_keeps_the_keys(agent, scratch, monkeypatch):
    note = Folder(scratch / "outside").write("note", "far")
    with Tools(agent, monkeypatch, full_access=True) as tools:
        results = tools.turn(bash(f"cat {note}; echo $ANTHROPIC_API_KEY"), call("grep", pattern="f", path=str(note)))
    assert results == ["far", f"{note}:1:far"]
