"""Why a request failed, whether it is worth another try, and what the user can do."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from codesplash.base.redact import redact
from codesplash.base.text import wellformed
from codesplash.config.credentials import key_advice
from codesplash.config.providers import Provider
from codesplash.protocol.messages import Json

MAX_QUOTE_CHARS = 400

# "busy" and "unreachable" may pass by themselves. "rejected", "overflow" (tokens) and "bulk" (bytes) blame
# what the request held.
Kind = Literal[
    "busy",
    "unreachable",
    "certificate",
    "address",
    "key",
    "forbidden",
    "quota",
    "missing",
    "overflow",
    "bulk",
    "rejected",
]

QUOTA = r"insufficient.(quota|balance|credits)|\bquota\b|credit balance|billing_|(usage|spend|spending).limit"
PASSING = r"(retry|try again) (in|after)|per.?min|check quota"  # some call a rate limit a quota
LASTING = r"RequestsPerDay|request too large for.{0,200} per min"  # and these, which no wait mends, a rate limit
OVERFLOW = (
    r"context.(length|window|size|limit)|(prompt|input) is too long"
    r"|maximum (number of tokens|prompt length)|too many input tokens"
)
MISSPOKE = r"tool_use_failed|output_parse_failed"  # Groq answers 400 for what the model wrote, and quotes it
BAD_KEY = r"API.key.(not.valid|invalid)|(incorrect|a valid) API key"  # Gemini and xAI answer 400
UNFIT = r"image input|multimodal|jinja|template"  # faults of the request, which local servers report as their own
STATUS_OF_TYPE = {"invalid_|image|_policy": 400, "authentication": 401, "permission|residency": 403, "not_found": 404}


class Failure(Exception):
    """`cause` continues a sentence whose subject is the provider."""

    def __init__(self, kind: Kind, cause: str, wait: float | None = None, retry: bool | None = None) -> None:
        super().__init__(cause)
        self.kind, self.cause, self.wait = kind, cause, wait
        self.retry = kind in ("busy", "unreachable") if retry is None else retry

    def told(self, provider: Provider) -> str:
        return f"{provider.name} {self.cause.rstrip('.')}."

    def advice(self, provider: Provider, model_id: str) -> str:
        match self.kind:
            case "busy":
                return "Try again later, or choose another model."
            case "unreachable":
                return f"Check the network, that the server is running, and {provider.url_setting}."
            case "certificate":
                return "To trust a private certificate authority, name its PEM file in SSL_CERT_FILE."
            case "address":
                return f"Check {provider.url_setting}, and the proxy variables if you set any."
            case "key":
                return f"The API key was not accepted. {key_advice(provider)}"
            case "forbidden":
                return f"Check that the key is right, and that its account may use {model_id}."
            case "quota":
                return "Check the account's plan and billing, or choose another provider's model."
            case "missing":
                return f"Check the model id {model_id!r}, and {provider.url_setting}."
            case "overflow" | "bulk":
                return "Send a shorter prompt, choose a model with a larger window, or start a new session."
            case "rejected":
                return "Change the prompt or the model, and try again."


def answered(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """An answer that is not a stream."""
    text = body.decode(errors="replace")
    if 300 <= status < 400:
        return Failure("address", f"redirects to {quote(headers.get('location', ''))}, where the key may not follow")
    if status < 300 and '"error"' not in text:
        return Failure("address", f"answered with {quote(headers.get('content-type', ''))}, not an event stream")
    message = re.sub(r"<[^<>]*>", " ", text) if text.lstrip().startswith("<") else text
    with suppress(ValueError, RecursionError):
        message = _message(json.loads(text))
    cause = f"answered {status}: {quote(message) or 'no reason given'}"
    kind = _kind(status, text)
    # Anthropic and OpenAI say whether another try could help. No wait refills a quota, whatever they say.
    retry = {"true": kind != "quota", "false": False}.get(headers.get("x-should-retry", ""))
    return Failure(kind, cause, _retry_after(headers, text), retry)


def reported(event: Json) -> Failure:
    """An error inside a stream, which has a type or a code in place of a status."""
    error = event["error"] if isinstance(event.get("error"), dict) else event
    labels = f"{error.get('type')} {error.get('code')}"
    status = next((status for label, status in STATUS_OF_TYPE.items() if re.search(label, labels)), 500)
    status = error["code"] if isinstance(error.get("code"), int) else status
    return Failure(_kind(status, str(error)), f"reported an error: {quote(_message(event))}")


def quote(words: object) -> str:
    """A server's words, fit for one line of a message. Some echo the key."""
    line = " ".join("".join(c if c.isprintable() else " " for c in redact(wellformed(str(words)))).split())
    return line if len(line) <= MAX_QUOTE_CHARS else f"{line[:MAX_QUOTE_CHARS]}…"


def _kind(status: int, text: str) -> Kind:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    if says(MISSPOKE):
        return "busy"
    if status == 402 or says(LASTING) or (says(QUOTA) and not says(PASSING)):
        return "quota"
    if status == 400 and says(BAD_KEY):
        return "key"
    if status in (401, 403):
        return "key" if status == 401 else "forbidden"
    if (status in (404, 405) and not says("image input")) or says("model_not_found"):  # OpenRouter has no host for one
        return "missing"
    if status == 407:
        return "address"
    if status in (408, 409, 429):
        return "busy"
    if says(OVERFLOW):
        return "overflow"
    if status == 413:
        return "bulk"
    return "busy" if status >= 500 and not says(UNFIT) else "rejected"


def _message(error: object) -> str:
    if isinstance(error, list) and error:
        return _message(error[0])
    match error:
        case {"message": str(said), "metadata": {"raw": str(raw)}}:  # OpenRouter's words, and those of the host
            return f"{said}: {raw}"
    if isinstance(error, dict) and (inner := error.get("error") or error.get("message") or error.get("detail")):
        return _message(inner)
    return str(error)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    """In seconds. The standard header may hold a date instead, and Google says it in the body."""
    if delay := re.search(r'"retryDelay": *"([0-9]+(\.[0-9]+)?)s"', text):
        return float(delay[1])
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return None
