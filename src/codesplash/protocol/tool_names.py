"""The names of our tools, for the rules, hooks and definitions that name them."""

import re

from codesplash.base.spelling import bare, meant

BUILTIN = (
    *("read_file", "write_file", "edit_file", "apply_patch", "glob", "grep", "code_nav", "read_tool_output"),
    *("bash", "exec_command", "write_stdin", "task_output", "task_wait", "task_kill", "agent", "list_agents"),
    *("web_fetch", "web_search", "search_tool", "use_tool", "mcp_resource", "skill", "todo_write", "ask_user"),
    *("request_permissions", "enter_plan_mode", "exit_plan_mode"),
    *("memory_search", "memory_read", "memory_write", "session_notes", "history_read"),
)
FOREIGN = {  # what other agents call them
    "read": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "multiedit": "edit_file",
    "patch": "apply_patch",
    "shell": "bash",
    "fetch": "web_fetch",
    "task": "agent",
}


def check_tool_name(name: str) -> str:
    """Raises `ValueError` for a name under which a restriction would silently never apply."""
    if not re.fullmatch(r"[\w./*-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not the name of one tool")
    if "/" in name:
        return name
    if name.startswith("mcp__"):
        raise ValueError(f"there is no tool {name}; an MCP tool is named SERVER/TOOL")
    if name != name.lower() and not name.startswith("ext_"):
        raise ValueError(f"tools have lower-case names, such as bash, read_file and edit_file, unlike {name}")
    if "*" not in name and (ours := FOREIGN.get(bare(name)) or meant(name, BUILTIN)):
        raise ValueError(f"there is no tool {name}; did you mean {ours}")
    return name
