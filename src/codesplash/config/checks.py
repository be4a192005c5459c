"""Turns layers into a `Config`, or into an error that names the file, line and key."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from codesplash.base.redact import SHAPES
from codesplash.base.spelling import meant
from codesplash.config.fields import nearest, no_such_setting, unknown_keys
from codesplash.config.files import Key, Values
from codesplash.config.model import Config, ConfigFile
from codesplash.config.origin import Layer, Origin
from codesplash.config.permissions import PermissionsTable
from codesplash.config.providers import key_variable
from codesplash.config.table import Invalid, Table, parse

T = TypeVar("T", bound=Table)

KEY_FIELD = r"(?i)api[_-]?key$"
# A slip in any other setting could drop a restriction, or send the conversation to another provider.
HARMLESS = ("theme", "tui", "codesplash", "sandbox")
CLOSED = ("permissions", "codex", "mcp", "hooks", "agents")  # here, so could a key that is like none of ours


def build(origin: Origin, values: Values) -> Config:
    for layer in origin.givers(("permissions",)):  # their rules add up, so none is hidden by a higher one
        validated(
            PermissionsTable, replace(layer, values=layer.values["permissions"], under=(*layer.under, "permissions"))
        )
    try:
        return Config(**asdict(parse(ConfigFile, values)))
    except Invalid as problem:
        raise origin.error(problem.key, str(problem)) from None


def validated(kind: type[T], layer: Layer) -> T:
    try:
        return parse(kind, layer.values)
    except Invalid as problem:
        raise layer.error(problem.key, str(problem)) from None


def misspelt(layer: Layer, strict: bool, kind: type[Table] = ConfigFile) -> Iterator[str]:
    """A note on each unknown key, or an error where it could drop a restriction."""
    for key in unknown_keys(layer.values, kind):
        guess = ("extends",) if layer.profile and meant(str(key[0]), ["extends"]) else nearest(key, kind)
        problem = layer.error(key, no_such_setting(guess))
        if strict or key[0] in CLOSED or (guess and guess[0] not in HARMLESS):
            raise problem
        yield str(problem)


def refuse_keys(layer: Layer) -> None:
    """Wherever in the layer a credential is, unknown tables and unused profiles included."""
    for key, text in _strings(layer.values, ()):
        provider = str(key[-2]) if key[-3:-2] == ("providers",) else None
        named = re.search(KEY_FIELD, str(key[-1])) or (provider and str(key[-1]).lower() in ("key", "token"))
        shaped = (re.search(shape, text) for marks, shape in SHAPES.items() if any(mark in text for mark in marks))
        if (named and "envHeaders" not in key) or any(shaped):
            variable = layer.get((*key[:-1], "keyEnvVar")) if provider else None
            variable = variable if str(variable).isupper() else provider and key_variable(provider)
            raise layer.error(
                key,
                f"keys do not belong in the configuration: set {variable or 'an environment variable'}, "
                f"or run `codesplash login {provider or 'PROVIDER'}`",
            )


def _strings(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, str):
        yield key, value
    for name, inner in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield from _strings(inner, (*key, name))
