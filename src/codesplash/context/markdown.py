"""A Markdown file's front matter, and which of its lines are prose."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from codesplash.base.spelling import bare, meant
from codesplash.base.text import printable

MAX_FRONT_CHARS = 16_384
AGENT_LIMITS = ("tools", "disallowedTools", "readOnly", "maxTurns")
FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0", ""), False)
OPENING = re.compile(r"\s*^---[ \t]*\n", re.MULTILINE)
CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
FIELD = re.compile(r"""["']?[\w-]+["']? *:(?!//)""")
# Other agents take `description: Use when: …`, `globs: *.ts` and `argument-hint: [a] [b]`, though YAML does not.
LOOSE = re.compile(r"""^((?:argument-hint|globs):|[\w-]+:(?=[ \t]+[^\s"'\[{|>#]))(.*)""", re.MULTILINE | re.IGNORECASE)
FENCE = re.compile(r"[ \t]*(`{3,}(?!.*`)|~{3,})")


class Broken(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


class Markdown(Struct, frozen=True):
    fields: dict[str, object]
    body: str

    def text(self, name: str) -> str:
        """A field, on one line. Letter case, dashes and underscores in its name do not count."""
        value = next((value for each, value in self.fields.items() if bare(each) == bare(name)), None)
        return " ".join(value.split()) if isinstance(value, str) else ""

    def flag(self, name: str) -> bool:
        """Raises `Broken`."""
        if (value := FLAGS.get(self.text(name).lower())) is None:
            raise Broken(f"its {name} should be true or false")
        return value

    def refuse_slips(self, *limits: str) -> None:
        """Unknown fields are ignored, so this raises `Broken` for one that may have been meant as one of `limits`."""
        for name, value in self.fields.items():
            if (limit := meant(name, limits)) and bare(limit) != bare(name):
                raise Broken(f"its field {name} is unknown, and too like {limit} to be ignored")
            for inner in re.findall(r"\n[ \t]+([\w-]+):", value) if isinstance(value, str) else ():
                if bare(inner) in map(bare, limits):
                    raise Broken(f"its field {inner} is indented, which makes it a part of {name}")


def parse(text: str) -> Markdown:
    if not (opening := OPENING.match(text)):
        return Markdown({}, text.strip())
    closing, line = CLOSING.search(text, opening.end()), opening[0].count("\n")
    front = printable(text[opening.end() : closing.start() if closing else None]).replace("\xa0", " ")
    if not FIELD.match(re.sub(r"(?m)^#.*", "", front).lstrip()) and (front.strip() or not closing):
        return Markdown({}, text.strip())  # it opens with a horizontal rule
    if not closing:
        raise Broken("its front matter is not closed by a line of ---", line)
    if len(front) > MAX_FRONT_CHARS:
        raise Broken(f"its front matter is over {MAX_FRONT_CHARS >> 10} KiB", line)
    return Markdown(_fields(front, line), text[closing.end() :].strip())


def lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is outside every fenced block."""
    fence = ""
    for line in text.split("\n"):
        mark = found[1] if (found := FENCE.match(line)) else ""
        yield line, not (fence or mark)
        fence = mark if not fence else "" if mark.startswith(fence) and line.strip() == mark else fence


def _fields(front: str, first_line: int) -> dict[str, object]:
    import yaml

    def load(source: str) -> dict[str, object]:
        # This loader builds nothing but strings, lists and mappings.
        loaded = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if not isinstance(loaded, dict | None):
            raise Broken("its front matter needs a space after each field's colon", first_line + 1)
        names = [bare(name) for name in re.findall(r"(?m)^([\w-]+) *:", source)]
        if twice := next((name for name, count in Counter(names).items() if count > 1), None):
            raise Broken(f"its front matter gives {twice} twice", first_line + 1)
        return {name.lower(): value for name, value in (loaded or {}).items()}

    try:
        return load(front)
    except (yaml.YAMLError, RecursionError) as problem:
        with suppress(yaml.YAMLError, RecursionError):
            return load(LOOSE.sub(lambda field: f"{field[1]} >-\n {field[2].strip()}", front))
        mark = getattr(problem, "context_mark", None) or getattr(problem, "problem_mark", None)
        cause = getattr(problem, "problem", None) or getattr(problem, "reason", "it is nested too deeply")
        raise Broken(f"its front matter is not YAML: {cause}", first_line + 1 + (mark.line if mark else 0)) from None
