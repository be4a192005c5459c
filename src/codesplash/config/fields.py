"""The settings model, walked: which keys there are, and which written ones are not among them."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from msgspec import Struct
from msgspec.structs import FieldInfo

from codesplash.config.files import Key, dotted
from codesplash.config.model import ConfigFile
from codesplash.config.table import fields_of, is_table, limits, unwrapped

ANY_NAME = "NAME"


class Setting(Struct, frozen=True):
    key: Key
    field: FieldInfo

    @property
    def name(self) -> str:
        return dotted(self.key).replace("[0]", "[]")

    @property
    def description(self) -> str:
        return str(limits(unwrapped(self.field.type)[1], ["description"]).get("description", ""))

    @property
    def choices(self) -> tuple[Any, ...]:
        """Every value that it can take, if they are few."""
        kind = plain(self.field.type)
        return (True, False) if kind is bool else get_args(kind) if get_origin(kind) is Literal else ()

    @property
    def is_fixed(self) -> bool:
        """Whether it exists in every configuration, unlike those of a provider."""
        return ANY_NAME not in self.key and get_origin(plain(self.field.type)) is not dict


def settings(kind: Any = ConfigFile, key: Key = ()) -> Iterator[Setting]:
    for name, field in fields_of(kind).items():
        inner, inner_key = plain(field.type), (*key, name)
        if get_origin(inner) in (dict, tuple):
            inner_key += (ANY_NAME,) if get_origin(inner) is dict else (0,)
            inner = _member(inner, inner_key[-1])
        yield from settings(inner, inner_key) if is_table(inner) else [Setting((*key, name), field)]
        for table in filter(is_table, unwrapped(field.type)[0][1:]):
            yield from settings(table, inner_key)


def type_of(key: Key, kind: Any = ConfigFile) -> Any:
    """`None` for a key that does not exist."""
    for part in key:
        kind = _member(kind, part)
    return kind


def unknown_keys(value: Any, kind: Any, key: Key = ()) -> Iterator[Key]:
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    if isinstance(value, dict if is_table(kind) or get_origin(kind) is dict else list):
        for name, inner in members:
            if (member := _member(kind, name)) is not None:
                yield from unknown_keys(inner, member, (*key, name))
            elif is_table(kind):
                yield (*key, name)


def nearest(key: Key, kind: Any = ConfigFile) -> Key | None:
    """What an unknown key may have been meant as: a neighbour, or the same name in another table."""
    from difflib import get_close_matches

    at = next(at for at in range(len(key)) if type_of(key[: at + 1], kind) is None)
    table, name = key[:at], str(key[at]).lower().replace("_", "").replace("-", "")
    neighbours = {each.lower(): (*table, each, *key[at + 1 :]) for each in fields_of(type_of(table, kind))}
    elsewhere = {str(each.key[-1]).lower(): each.key for each in settings(kind) if each.is_fixed}
    close = get_close_matches(name, neighbours, 1, 0.66)  # two of three letters
    return neighbours[close[0]] if close else elsewhere.get(name)


def no_such_setting(guess: Key | None) -> str:
    return "there is no such setting." + (f" Did you mean {dotted(guess)}?" if guess else "")


def plain(kind: Any) -> Any:
    """`kind` without its annotations, and without `None`."""
    return unwrapped(kind)[0][0]


def _member(kind: Any, part: str | int) -> Any:
    if is_table(kind):
        field = fields_of(kind).get(str(part))
        return field and max(unwrapped(field.type)[0], key=is_table)  # of a word or a table, the one that has keys
    if get_origin(kind) is (tuple if isinstance(part, int) else dict):
        return plain(get_args(kind)[0 if isinstance(part, int) else 1])
    return Any if kind is Any else None
