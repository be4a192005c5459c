import os
import stat

from codesplash.base.redact import MARKER
from support.agent import model_calls
from support.calls import bash, call, patch, together

BOM = b"\xef\xbb\xbf"


def read(path):
    return call("read_file", path=path)


def write(path, content):
    return call("write_file", path=path, content=content)


def edit(path, old, new, **options):
    return call("edit_file", path=path, old_string=old, new_string=new, **options)


def test_lines_keep_their_own_endings(agent, workspace):
    workspace.write("mixed.txt", b"a\r\nb\r\nc\nd\n")
    workspace.write("patched.txt", b"one\r\ntwo\r\n")
    workspace.write("written.txt", b"one\r\ntwo\r\n")
    agent.run(
        together(
            edit("mixed.txt", "a\nb", "a\nx\nb"),
            edit("mixed.txt", "c\nd", "c\ny"),
            patch("*** Update File: patched.txt", "@@", " one", "-two", "+2", "+3"),
            read("written.txt"),
            write("written.txt", "1\n2\n3\n"),
        )
    )
    assert workspace.read("mixed.txt") == b"a\r\nx\r\nb\r\nc\ny\n"
    assert workspace.read("patched.txt") == b"one\r\n2\r\n3\r\n"
    assert workspace.read("written.txt") == b"1\r\n2\r\n3\r\n"


def test_a_byte_order_mark_is_neither_lost_nor_gained(agent, workspace):
    marks = {"marked": BOM, "plain": b""}
    calls = []
    for name, mark in marks.items():
        for tool in "epw":
            workspace.write(f"{name}-{tool}", mark + b"one\ntwo\n")
        calls += [edit(f"{name}-e", "one", "1"), patch(f"*** Update File: {name}-p", "-one", "+1")]
        calls += [read(f"{name}-w"), write(f"{name}-w", "\ufeff1\ntwo\n")]
    workspace.write("wide", "één\r\ntwo\r\n".encode("utf-16"))
    agent.run(together(*calls, edit("wide", "één\ntwo", "één\n2")))
    for name, mark in marks.items():
        assert [workspace.read(f"{name}-{tool}") for tool in "epw"] == [mark + b"1\ntwo\n"] * 3
    assert workspace.read("wide") == "één\r\n2\r\n".encode("utf-16")


def test_bytes_that_are_not_utf8_survive_every_tool(agent, workspace):
    for name in "abcd":
        workspace.write(name, b"# gr\xfcn\nsize = 3\n")
    results = agent.run(
        together(
            edit("a", "3", "4"),
            patch("*** Update File: b", " # gr\ufffdn", "-size = 3", "+size = 4"),
            read("c"),
            write("c", "# gr\ufffdn\nsize = 4\n"),
            edit("d", "gr\ufffdn", "hellgr\ufffdn"),
        )
    )
    assert [workspace.read(name) for name in "abc"] == [b"# gr\xfcn\nsize = 4\n"] * 3
    assert "not UTF-8" in results[-1]
    assert workspace.read("d") == b"# gr\xfcn\nsize = 3\n"


def test_a_failed_edit_shows_the_real_lines_and_changes_nothing(agent, workspace):
    content = b"def f():\n\tif ready:\n\t\treturn compute(1)\n\nx = 0\nx = 0\n"
    workspace.write("a.py", content)
    spaces, typo, far, twice, missing, empty = agent.run(
        together(
            edit("a.py", "    if ready:\n        return compute(1)", "    pass"),
            edit("a.py", "return compute(2)", "return 3"),
            edit("a.py", "nothing like it", "x"),
            edit("a.py", "x = 0", "x = 1"),
            edit("b.py", "x", "y"),
            edit("a.py", "", "y"),
        )
    )
    assert "whitespace (the file has tabs)" in spaces and "2\t\tif ready:\n3\t\t\treturn compute(1)" in spaces
    assert "closest" in typo and "3\t\t\treturn compute(1)" in typo
    assert "Nothing there is close" in far
    assert "2 times" in twice and "lines 5, 6" in twice
    assert "b.py does not exist" in missing
    assert "write_file" in empty
    assert workspace.read("a.py") == content


def test_links_and_modes_survive_a_write(agent, workspace):
    workspace.write("scripts/run.sh", "echo one\n").chmod(0o755)
    (workspace / "run").symlink_to("scripts/run.sh")
    os.link(workspace.write("first", "one\n"), workspace / "second")
    workspace.write("frozen", "one\n").chmod(0o444)
    results = agent.run(
        together(
            edit("run", "one", "two"),
            read("run"),
            write("run", "echo three\n"),
            edit("first", "one", "1"),
            edit("frozen", "one", "1"),
        )
    )
    assert "echo two" in results[1]
    assert (workspace / "run").is_symlink()
    assert workspace.read("scripts/run.sh") == b"echo three\n"
    assert stat.S_IMODE((workspace / "scripts/run.sh").stat().st_mode) == 0o755
    assert workspace.read("second") == b"1\n"
    assert "read-only" in results[-1] and workspace.read("frozen") == b"one\n"
    assert {path.name for path in workspace.root.rglob("*")} == {
        "scripts",
        "run.sh",
        "run",
        "first",
        "second",
        "frozen",
    }


def test_only_a_file_that_the_model_knows_is_replaced(agent, workspace):
    for name in ("unread", "changed", "touched"):
        workspace.write(name, "old\n")

    def user_steps_in(_):
        workspace.write("changed", "the user's\n")
        os.utime(workspace / "touched", (1, 1))
        return together(
            write("unread", "new\n"),
            patch("*** Add File: unread", "+new"),
            edit("changed", "the", "a"),
            write("changed", "new\n"),
            write("touched", "new\n"),
            write("touched", "newer\n"),
            write("deep/er/file", "made\n"),
        )

    results = agent.run(together(read("changed"), read("touched")), user_steps_in)
    assert "have not read it" in results[2] and "have not read it" in results[3]
    assert "has changed since" in results[5]
    contents = [workspace.read(name) for name in ("unread", "changed", "touched", "deep/er/file")]
    assert contents == [b"old\n", b"a user's\n", b"newer\n", b"made\n"]


def test_the_redaction_marker_never_reaches_a_file(agent, workspace):
    content = b"token = 'ghp_" + b"a1" * 18 + b"'\nport = 1\n"
    workspace.write("settings.py", content)
    seen, *refusals = agent.run(
        together(
            read("settings.py"),
            write("settings.py", f"token = '{MARKER}'\nport = 2\n"),
            edit("settings.py", "port = 1", f"port = {MARKER}"),
            patch("*** Add File: copy.py", f"+token = '{MARKER}'"),
        )
    )
    assert MARKER in seen
    assert all("Nothing was written" in refusal for refusal in refusals)
    assert workspace.read("settings.py") == content and not (workspace / "copy.py").exists()


def test_a_patch_adds_updates_moves_and_deletes(agent, workspace):
    workspace.write("a.py", "def one():\n    return 0\n\ndef two():\n    return 0\n")
    workspace.write("old.sh", "echo old\n").chmod(0o755)
    workspace.write("gone.txt", "bye\n")
    workspace.write("kept.txt", "kept\n")
    (workspace / "link").symlink_to("kept.txt")
    events = agent.events(
        together(
            patch(
                *("*** Update File: a.py", "@@ def two():", "-    return 0", "+    return 2"),
                *("*** Add File: docs/new.md", "+# New", "+"),
                *("*** Update File: old.sh", "*** Move to: bin/new.sh", "@@", "-echo old", "+echo new"),
                *("*** Delete File: gone.txt", "*** Delete File: link"),
            )
        )
    )
    assert workspace.read("a.py") == b"def one():\n    return 0\n\ndef two():\n    return 2\n"
    assert workspace.read("docs/new.md") == b"# New\n\n"
    assert workspace.read("bin/new.sh") == b"echo new\n" and os.access(workspace / "bin/new.sh", os.X_OK)
    assert {path.name for path in workspace.root.iterdir()} == {"a.py", "docs", "bin", "kept.txt"}
    (files,) = [event["payload"]["files"] for event in events if event.get("kind") == "diff.updated"]
    by_path = {file["path"]: file for file in files}
    assert by_path["a.py"]["diff"] == "@@ -2,4 +2,4 @@\n     return 0\n \n def two():\n-    return 0\n+    return 2\n"
    assert by_path["gone.txt"] == {"path": "gone.txt", "diff": "@@ -1,1 +0,0 @@\n-bye\n", "change": "delete"}
    assert by_path["docs/new.md"]["change"] == "add"


def test_a_patch_that_fails_anywhere_changes_nothing(agent, workspace):
    workspace.write("a.txt", "one\n")
    workspace.write("b.txt", "two\n")
    good = ("*** Update File: a.txt", "-one", "+1", "*** Add File: new/c.txt", "+c")
    results = agent.run(
        together(
            patch(*good, "*** Update File: b.txt", "-three", "+3"),
            patch(*good, "*** Add File: b.txt/below", "+x"),
            patch(*good, "*** Add File: new", "+a file where the folder has just been made"),
            patch(*good, "*** Delete File: absent"),
            patch(*good, "*** Update File: b.txt", "*** Move to: a.txt"),
            patch(*good, "stray"),
            call("apply_patch", patch="--- a.txt\n+++ a.txt\n"),
        )
    )
    causes = [
        "does not match b.txt",
        "Not a directory",
        "Is a directory",
        "does not exist",
        "exists",
        "Line 7",
        "Begin",
    ]
    for cause, result in zip(causes, results, strict=True):
        assert cause in result
    assert {path.name: path.read_text() for path in workspace.root.iterdir()} == {"a.txt": "one\n", "b.txt": "two\n"}


def test_writes_in_one_reply_keep_their_order(agent):
    results = agent.run(
        together(write("n", "a a\n"), edit("n", "a", "b", replace_all=True), bash("cat n; echo c >> n"), read("n"))
    )
    assert results[2:] == ["b b", "1\tb b\n2\tc"]


def test_a_path_that_names_a_folder_makes_no_file(agent, workspace):
    assert "names a folder" in agent.run(model_calls("write_file", path="dir/", content=""))[0]
    assert not (workspace / "dir").exists()


def test_a_file_that_changed_since_it_was_read_is_not_deleted_until_it_is_read_again(agent, workspace):
    workspace.write("a.txt", "old\n")
    delete = patch("*** Delete File: a.txt")

    def after_the_users_change(_):
        workspace.write("a.txt", "the user's\n")
        return together(delete, read("a.txt"))

    _, refused, again, deleted = agent.run(together(read("a.txt")), after_the_users_change, together(delete))
    assert "changed since you read it" in refused and "the user's" in again and deleted == "Deleted a.txt"
