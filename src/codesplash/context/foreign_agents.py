"""Rewrites another agent's definition of a child as one of ours. What has no counterpart is left out, and named."""

import json

from codesplash.base.spelling import bare
from codesplash.context import markdown

TOOLS = {
    "read": ("read_file", "read_tool_output"),
    "write": ("write_file", "apply_patch"),
    "edit": ("edit_file", "apply_patch"),
    "multiedit": ("edit_file", "apply_patch"),
    "glob": ("glob",),
    "ls": ("glob",),
    "grep": ("grep",),
    "bash": ("bash",),
    "webfetch": ("web_fetch",),
    "websearch": ("web_search",),
    "todowrite": ("todo_write",),
    "skill": ("skill",),
    "task": ("agent",),
    "agent": ("agent",),
}


def translated(text: str) -> tuple[str, list[str]]:
    """Raises `markdown.Broken`."""
    file = markdown.parse(text.replace("\r", "\n"))
    if not file.body:
        raise markdown.Broken("it holds no instructions")
    file.refuse_slips(*markdown.AGENT_LIMITS)
    fields, left = {"description": file.text("description")}, list[str]()
    for written, value in file.fields.items():
        name = bare(written)
        if name in ("tools", "disallowedtools"):
            given = [str(each).strip() for each in (value if isinstance(value, list) else str(value).split(","))]
            # `Bash(git *)` allows too little to be taken for `Bash`, but may forbid all of it.
            keys = {each: (each if name == "tools" else each.partition("(")[0]).lower() for each in given if each}
            left += [f"{name} ({each.partition('(')[0]})" for each, key in keys.items() if key not in TOOLS]
            ours = dict.fromkeys(tool for key in keys.values() for tool in TOOLS.get(key, ()))
            fields |= {"tools" if name == "tools" else "disallowedTools": ", ".join(ours)} if keys else {}
        elif (name == "readonly" and file.flag(name)) or (name, value) == ("permissionmode", "plan"):
            fields["readOnly"] = "true"
        elif (name == "effort" and value in ("low", "medium", "high")) or (
            name == "maxturns" and str(value).isdecimal()
        ):
            fields["effort" if name == "effort" else "maxTurns"] = file.text(name)
        elif name not in ("name", "description", "readonly") and (name, value) != ("model", "inherit"):
            left.append(written)
    front = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return f"---\n{front}---\n{file.body}\n", left
