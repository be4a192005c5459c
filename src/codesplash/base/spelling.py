"""Notices a misspelt name, where ignoring it would drop a restriction."""

import re
from collections.abc import Collection


def meant(name: str, known: Collection[str]) -> str | None:
    """The known name that `name` is a slip for. None if it is right, or like none of them."""
    if name in known:
        return None
    from difflib import get_close_matches

    names = {bare(each): each for each in known}
    return next((names[close] for close in get_close_matches(bare(name), names, 1, 0.75)), None)


def bare(name: str) -> str:
    """Less its letter case, dashes and underscores."""
    return re.sub("[-_]", "", name.lower())
