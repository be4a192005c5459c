import os

from support.calls import call, together


def glob(pattern, **options):
    return call("glob", pattern=pattern, **options)


def grep(pattern, **options):
    return call("grep", pattern=pattern, **options)


def test_glob_lists_matching_files_that_git_would_see(agent, workspace):
    for name in ("a.py", "src/b.py", "src/deep/c.ts", "src/deep/d.tsx", ".github/e.yml", "build/f.py", "key.pem"):
        workspace.write(name, "")
    workspace.write(os.fsdecode(b"odd/gr\xfcn.txt"), "")
    workspace.write(".gitignore", "build/\n")
    agent.git("init")
    results = agent.run(
        together(
            glob("*.py"),
            glob("src/**/*.{ts,tsx}"),
            glob("src/*"),
            glob(f"{workspace.root}/*.py"),
            glob("*.py", ignored=True),
            glob("*", path=".github"),
            glob("**/*"),
            glob("*.rs"),
            glob("*", path="absent"),
            glob("{a"),
        )
    )
    assert [result.split("\n") for result in results[:6]] == [
        ["a.py", "src/b.py"],
        ["src/deep/c.ts", "src/deep/d.tsx"],
        ["src/b.py"],
        ["a.py"],
        ["a.py", "build/f.py", "src/b.py"],
        [".github/e.yml"],
    ]
    assert "odd/gr\ufffdn.txt" in results[6] and ".git/" not in results[6] and "key.pem" not in results[6]
    assert "No files" in results[7] and "does not exist" in results[8] and "not a valid glob" in results[9]


def test_grep_options(agent, workspace):
    workspace.write("a.py", "one\r\nNeedle two\r\nthree\r\n")
    workspace.write("lib/b.txt", "needle\nneedle\n--flag\n")
    agent.env["RIPGREP_CONFIG_PATH"] = str(workspace.write(".rgrc", "--invert-match\n"))
    assert agent.run(
        together(
            grep("needle"),
            grep("needle", ignore_case=True, glob="*.py"),
            grep("two$", context=1),
            grep("(?i)needle", files_only=True),
            grep("(?i)needle", glob="!lib/**"),
            grep("--flag", path="lib/b.txt"),
            grep("absent"),
        )
    ) == [
        "lib/b.txt:1:needle\nlib/b.txt:2:needle",
        "a.py:2:Needle two",
        "a.py-1-one\na.py:2:Needle two\na.py-3-three",
        "a.py: 1\nlib/b.txt: 2",
        "a.py:2:Needle two",
        "lib/b.txt:3:--flag",
        "No matches.",
    ]


def test_grep_is_bounded_and_shows_the_match_in_a_long_line(agent, workspace):
    workspace.write("bundle.js", "é" * 1_250_000 + "before NEEDLE after" + "€" * 850_000)
    workspace.write("other.txt", "NEEDLE here\n")
    workspace.write("many.txt", "hay\n" * 5000)
    long, many, broken = agent.run(together(grep("NEEDLE"), grep("hay"), grep("(")))
    assert "before NEEDLE after" in long and "shortened" in long and len(long) < 1000 and "\ufffd" not in long
    assert "other.txt:1:NEEDLE here" in long
    assert "Shortened" in many and many.count("\n") == 300
    assert "unclosed group" in broken


def test_grep_leaves_out_files_that_may_not_be_read(agent, workspace):
    workspace.write(".env", "MARK-private\n")
    workspace.write("notes.txt", "MARK-public\n")
    (workspace / "link.txt").symlink_to(".env")
    lines, counts = agent.run(together(grep("MARK-"), grep("MARK-", files_only=True, ignored=True)))
    assert (lines, counts) == ("notes.txt:1:MARK-public", "notes.txt: 1")


def test_searches_as_models_write_them(agent, workspace):
    workspace.write("app/[id]/page.tsx", "needle\n")
    os.mkfifo(workspace / "pipe")
    bracketed, rooted, piped = agent.run(
        together(glob("app/[id]/*"), grep("needle", path="app", glob="app/**/*.tsx"), grep("x", path="pipe"))
    )
    assert (bracketed, rooted) == ("app/[id]/page.tsx", "app/[id]/page.tsx:1:needle")
    assert "not a regular file" in piped
