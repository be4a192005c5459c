"""What servers offer: the names that the model knows their tools by, a search of them, and a check of arguments."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from codesplash.base.spelling import meant
from codesplash.base.text import middle_cut
from codesplash.config.mcp import ServerTable
from codesplash.protocol.messages import Json

RESOURCES = {"list": "resources/list", "templates": "resources/templates/list", "read": "resources/read"}
DESCRIPTION_CHARS, SCHEMA_CHARS = 3000, 16_000


class Offer(Struct, frozen=True):
    name: str  # `server/tool`
    original: str  # the server's own
    description: str
    schema: str  # JSON

    def __str__(self) -> str:
        description, schema = middle_cut(self.description, DESCRIPTION_CHARS), middle_cut(self.schema, SCHEMA_CHARS)
        return f"{self.name}\n{description}\nArguments: {schema}"

    def fault(self, arguments: Json) -> str:
        """A schema that we cannot apply is left to the server."""
        from jsonschema.exceptions import best_match

        try:
            error = best_match(_validator(self.schema).iter_errors(arguments))
        except Exception:  # it is the server's, and may be anything
            return ""
        return f"{error.message[:500]} (at {error.json_path})" if error else ""


def offers_of(server: str, table: ServerTable, tools: Iterable[Json]) -> dict[str, Offer]:
    offers = (
        Offer(
            f"{server}/{_plain(tool['name'])}",
            tool["name"],
            tool.get("description") or tool.get("title") or "",
            json.dumps(tool["inputSchema"], separators=(",", ":"), ensure_ascii=False),
        )
        for tool in tools
        if permits(table, tool["name"])
    )
    return {offer.name: offer for offer in offers}


def slips(server: str, table: ServerTable, tools: Iterable[Json]) -> dict[str, str | None]:
    """The names in `denyTools` that the server does not have, each with the tool that it may stand for."""
    names = [tool["name"] for tool in tools]
    absent = {
        name: name.removeprefix(f"{server}/") for name in table.deny_tools if name not in (*names, *RESOURCES.values())
    }
    return {name: own if own in names else meant(own, names) for name, own in absent.items()}


def permits(table: ServerTable, operation: str) -> bool:
    return operation not in table.deny_tools and (table.allow_tools is None or operation in table.allow_tools)


def search(query: str, offers: Iterable[Offer]) -> list[Offer]:
    """Those with any of the words. A word in the name counts for more, and the whole name for most."""
    words = set(re.findall(r"[^\W_]+", query.casefold()))

    def score(offer: Offer) -> int:
        name, text = offer.name.casefold(), offer.description[:DESCRIPTION_CHARS].casefold()
        whole = query.strip() in (offer.name, offer.original)
        return 100 * whole + sum(3 * (word in name) + (word in text) for word in words)

    scored = sorted(((score(offer), offer) for offer in offers), key=lambda pair: (-pair[0], len(pair[1].name)))
    return [offer for points, offer in scored if points]


def _plain(name: str) -> str:
    """A name that a rule can hold, and that is neither another tool's nor a resource operation's."""
    if re.fullmatch(r"[\w./-]{1,128}", name, re.ASCII) and name not in RESOURCES.values():
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{re.sub('[^A-Za-z0-9_.-]', '_', name)[:64]}-{digest}"


@lru_cache(maxsize=64)
def _validator(text: str) -> Any:
    """It fetches no reference, and runs no pattern, since one could take for ever."""
    from jsonschema import validators
    from referencing import Registry

    schema = {} if '"patternProperties"' in text else json.loads(text)
    kind = validators.validator_for(schema, validators.Draft202012Validator)
    return validators.extend(kind, {"pattern": lambda *_: ()})(schema, registry=Registry())  # type: ignore[no-untyped-call]
