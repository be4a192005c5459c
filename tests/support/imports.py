"""What a start has imported."""

import re

HEAVY = {"anthropic", "openai", "PIL", "pypdf", "tree_sitter", "keyring", "tomlkit", "rich", "pygments", "wcwidth"}
HEAVY |= {"pydantic", "httpx", "anyio", "mcp", "urllib.request"}


def modules(report):
    """From what `PYTHONPROFILEIMPORTTIME` prints, which has only the parts of a package taken by `import_module`."""
    names = set(re.findall(r"\| +([\w.]+)$", report, re.MULTILINE))
    return names | {name.partition(".")[0] for name in names}
