"""What Git cannot do in the sandbox is denied before anyone is asked."""

import re

from support.calls import bash, call, together

APART = [
    "touch ran && git commit -am x",
    "touch ran; git add -A && git commit -m x",
    "git stash -q; touch ran; git stash pop",
    "cd app && touch ran && timeout 9 git switch -c new",
    "touch ran && git -C library tag v1",
    "bash -c 'touch ran && git config user.name A'",
    "git -c user.name=A commit --allow-empty -m x",
    'git commit -m "At $(date)"',
    "git commit -am x > ran",
    "git bisect run true",
    "touch ran && git notes add -m x",
]
USERS = [
    "git config core.editor vi",
    "git config --global user.name A",
    "git config pull.rebase interactive",
    "git config --unset core.bare",
    "git remote set-url origin https://example.org/a",
    "touch ran && git remote remove origin",
    "git worktree remove ../linked",
]
POSSIBLE = [
    "touch a && git status && git log -1 && git branch --show-current && git config user.name && git stash list",
    "touch a && git commit -h; git tag -l 'v*'; git config --default x a.b",
    "git init -q /tmp/r && cd /tmp/r && touch a && git add a && git commit -m x && cd -",
    "cd /tmp/r && touch b && git add b && cd -",
    "git clone -q . made && touch made/a && git -C made add a",
    "touch made/b && git -C made add b",
    "touch app/a && git -C app init -q && git -C app add a",
    "git worktree add -q /tmp/tree && git worktree remove /tmp/tree",
    "git config -f settings.ini core.editor vi",
    "touch a && env -C /tmp/r git tag v1",
    "touch a && GIT_DIR=/tmp/r/.git git tag v2",
]


def test_only_what_is_bound_to_fail_is_denied(agent, repository):
    repository.write("app/main.py", "")
    agent.git("clone", ".", "library")
    task = call("exec_command", command=APART[0])
    apart, users = (agent.run(together(*map(bash, each), task), flags=()) for each in (APART, USERS))
    assert [said for said in apart if not ("Denied" in said and "call of its own" in said)] == []
    assert any("At $(…)" in said for said in apart)
    assert [said for said in users[:-1] if not ("Denied" in said and "user can run" in said)] == []
    results = dict(zip(POSSIBLE, agent.run(together(*map(bash, POSSIBLE))), strict=True))
    assert {command: said for command, said in results.items() if re.search("Denied|Exit code|Git's own", said)} == {}


def test_the_sandbox_mode_decides_what_is_possible(inside, repository):
    def verdict(*flags):
        return inside("permissions", "check", "bash", *flags).stdout

    assert verdict("make && git commit").startswith("deny") and verdict("git commit").startswith("ask")
    assert "read-only" in verdict("git commit", "--sandbox", "read-only")


def test_harmless_settings_are_kept(agent, repository):
    agent.git("config", "user.email", "old@example.org")
    commands = (
        "git config user.name 'A B' && git config --local user.email new@example.org && git commit --allow-empty -m x",
        "git config pull.rebase Yes && git config core.autocrlf input",
        "git config --unset pull.rebase && git config user.name Test",
    )
    assert not any("not kept" in said or "Exit code" in said for said in agent.run(together(*map(bash, commands))))
    assert agent.git("log", "-1", "--format=%an %ae") == "A B new@example.org\n"
    kept = agent.git("config", "--local", "--get-regexp", "user|pull|crlf|include").split("\n")
    assert sorted(filter(None, kept)) == ["core.autocrlf input", "user.email new@example.org", "user.name Test"]


def test_a_worktree_in_the_private_tmp_takes_commits_and_leaves_no_record(agent, repository, scratch):
    agent.git("worktree", "add", str(scratch / "mine"))
    repository.write(".git/hooks/pre-commit", "#!/bin/sh\necho x > $GIT_DIR/config.worktree").chmod(0o755)
    commands = (
        "git worktree add -q /tmp/one && git worktree add -q /tmp/two",
        "git -C /tmp/one commit -q --allow-empty -m note",
        "git worktree remove /tmp/one",
        "git worktree list --porcelain",
    )
    _, committed, removed, listed = agent.run(together(*map(bash, commands)))
    assert "config.worktree" in committed and "printed nothing" in removed
    assert "/tmp/two" in listed and "/tmp/one" not in listed
    assert agent.git("log", "-1", "--format=%s", "one") == "note\n"
    assert [path.name for path in (repository / ".git/worktrees").iterdir()] == ["mine"]


def test_a_worktree_whose_files_a_command_deleted_gives_its_branch_back(agent, repository):
    commands = (
        "git worktree add -q /tmp/one",
        "mv /tmp/one /tmp/gone",
        "git worktree prune && git switch -q one",
        "git worktree add -q /tmp/two",
        "mv /tmp/two /tmp/gone",
    )
    assert all("printed nothing" in said for said in agent.run(together(*map(bash, commands))))
    agent.git("switch", "two")


def test_the_plan_stays_out_of_the_users_own_commit(agent, repository):
    repository.write(".codesplash/commands/mine.md", "")
    agent.run(together(call("write_file", path=".codesplash/plan.md", content="Step 1")))
    agent.git("add", "-A")
    assert agent.git("status", "--porcelain") == "A  .codesplash/commands/mine.md\n"
