"""The `apply_patch` tool."""

from typing import ClassVar

from msgspec.structs import replace

from codesplash.permissions.access import Access
from codesplash.tools.editing.editor import Editor, Plan
from codesplash.tools.editing.patch import Section, apply_hunks, parse_patch
from codesplash.tools.tool import ToolError
from codesplash.tools.workspace import Workspace


class ApplyPatch(Editor, frozen=True):
    """Change several files at once: all change, or none. Give each hunk about 3 lines of context, in file order.
    *** Begin Patch
    *** Add File: new.py
    +line
    *** Update File: old.py
    *** Move to: optional.py
    @@ optional line above the hunk
     context
    -removed
    +added
    *** Delete File: gone.py
    *** End Patch"""

    name: ClassVar[str] = "apply_patch"
    patch: str

    def title(self, workspace: Workspace) -> str:
        return ", ".join(dict.fromkeys(workspace.display(section.path) for section in parse_patch(self.patch)))

    def access(self, workspace: Workspace) -> Access:
        sections = parse_patch(self.patch)
        reads = [section.path for section in sections if section.action != "Add"]
        writes = [path for section in sections for path in (section.path, section.move_to) if path]
        return Access(self.name, tuple(map(workspace.absolute, reads)), tuple(map(workspace.absolute, writes)))

    def plan(self, plan: Plan) -> None:
        for section in parse_patch(self.patch):
            if section.action == "Add":
                plan.write(section.path, section.content)
            elif section.action == "Delete":
                plan.refuse_stale(plan.open(section.path, follow=False), "delete")
                _delete(plan, section.path)
            else:
                _update(plan, section)


def _delete(plan: Plan, path: str) -> None:
    change = plan.open(path, follow=False)
    if change.after is None:
        raise ToolError(f"{change.file.name} does not exist.")
    plan.put(change, None)


def _update(plan: Plan, section: Section) -> None:
    source = plan.open(section.path)
    content = apply_hunks(plan.document(source), section.hunks) if section.hunks or not source.after else source.after
    target = plan.open(section.move_to or section.path)
    if target.file.path != source.file.path:
        if target.after is not None:
            raise ToolError(f"{target.file.name} exists, so {source.file.name} cannot move there.")
        _delete(plan, section.path)
        target = replace(target, like=source.like)
    plan.put(target, content)
