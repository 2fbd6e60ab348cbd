"""Finds credentials in URLs, data source names and image references. `assignments` has queries."""

import re
from collections.abc import Iterator

from unstall.model.masking import values
from unstall.model.masking.spans import SecretSpan

_SLASHES = r":(?://|\\{1,4}/\\{1,4}/)"
# To the end of the word or the next URL.
_REST = r'(?:[^\s":\\]++|:(?!//)|\\++(?![n"]))*+'
_USER = r'(?:[^\s/:"<>\[\\]|\\(?![n"/])){0,256}+'
_HOST = r"(?!sha\d{3}:|v\d++(?:\.\d|(?![\w.-])))(?:[\w$%{(\[/]|$)"
_SURE_HOST = r"[\w-]++(?:(?:\.[\w-]++)++|(?=:\d))(?::\d++)?(?:[/?,;']|$)"
_IMAGE_SCHEMES = ("docker", "docker-pullable", "oci", "containerd", "cri-o")
# These stand before an email address or a package, where a user would stand before a password.
_PREFIXES = ("mailto", "serviceaccount", "group", "oidc", "email", "aad", "npm", "arn", "system")
_ENCODED = r"%3a%2f%2f(?:[\w.~+-]|%(?!3a|2f)\w\w){0,256}+%3a((?:[\w.~+!*-]|%(?!40)\w\w){1,512}+)%40"
_ORACLE = (
    r"(?:jdbc:oracle:\w{1,8}:|(?:sqlplus|expdp|impdp|sqlldr|rman target)(?: -\w{1,8}+){0,3} ['\"]?)"
    r"\w{1,64}/(?!\$)([^\s@]{1,1024}+)@"
)
_WEBHOOKS = (
    r"(?:hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)|/api/webhooks/\d{1,30}+"
    r"|\.office(?:365)?\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch|/bot/v2/hook"
    r"|events\.pagerduty\.com/integration|/hooks(?=/[a-z0-9]{24}))/([\w@/%-]++)"
    r"|api\.telegram\.org/bot\d{1,20}+:([\w-]++)"
)


def find(text: str, lowered: str) -> Iterator[SecretSpan]:
    """Yield the secrets in URLs and the like. `lowered` is `text` in lower case."""
    yield from _after_schemes(text)
    if "@" in text:
        yield from _without_schemes(text)
        yield from (SecretSpan(*found.span(1)) for found in re.finditer(_ORACLE, lowered))
    if "%40" in text:
        yield from (SecretSpan(*found.span(1)) for found in re.finditer(_ENCODED, lowered))
    if "hook" in lowered or "pagerduty" in lowered or "telegram" in lowered:
        for found in re.finditer(_WEBHOOKS, lowered):
            yield SecretSpan(*found.span(1 if found[1] else 2))


def _after_schemes(text: str) -> Iterator[SecretSpan]:
    """Yield the passwords and tokens in the user part of URLs."""
    for found in re.finditer(f"{_SLASHES}(?=({_USER}))", text):
        # A token may stand in the user's place, with no password or a fixed one.
        user = re.compile(r"([^@:]++)(?::(?:x-oauth-basic)?)?@").match(
            text, found.end(), found.end(1) + 16
        )
        if user and user.end(1) <= found.end(1) and values.is_opaque(user[1], shortest=10):
            yield SecretSpan(*user.span(1))
        if not text.startswith(":", found.end(1)):
            continue
        rest = re.compile(_REST).match(text, found.end(1) + 1)
        assert rest is not None
        if _starts_with_port(rest[0], is_web=text.endswith(("http", "https"), 0, found.start())):
            continue
        if (length := _password_length(rest[0])) is not None:
            password = rest[0][:length]
            if password != "x-oauth-basic" and not values.is_placeholder(password):
                yield SecretSpan(rest.start(), rest.start() + length)
                yield from _quoted_as_port(text, rest)
        elif "@" not in found[1] + rest[0] and not text.endswith(_IMAGE_SCHEMES, 0, found.start()):
            yield from _cut_or_wrapped(text, rest)


def _starts_with_port(rest: str, *, is_web: bool) -> bool:
    """Tell a port from a password that starts with digits. A web address's path may hold "@"."""
    if not (port := re.match(r"\d{1,5}+(?![\w@])", rest)):
        return False
    before, at, _ = rest[port.end() :].partition("@")
    return not at or (is_web and before.startswith(("/", "\\"))) or "=" in before


def _password_length(rest: str) -> int | None:
    """Return the offset of the "@" before the host. A password may hold "@", "/" and ":" too."""
    length = None
    for at in re.finditer(f"@(?={_HOST})", rest):
        before = rest[max(length or 0, at.start() - values.LOOK) : at.start()]
        if length is not None and re.search(r"/$|\?\w++=", before):
            break
        length = at.start()
        if re.compile(_SURE_HOST).match(rest, at.end(), at.end() + values.LOOK):
            break
    return length


def _cut_or_wrapped(text: str, rest: re.Match[str]) -> Iterator[SecretSpan]:
    """Find a password that white space or the end of the line parts from its host."""
    if re.match(r"https?\b|port\b|[a-z]*+/", rest[0]):  # a named port
        return
    more = re.compile(r'\s{1,80}+([^\s"@]{0,256}+)@[\w\[]').match(text, rest.end())
    if more and "://" not in more[1] and (rest[0] or more[1]):
        yield SecretSpan(rest.start(), more.end(1))
    elif text[rest.end() : rest.end() + 1] in ("", "\n") or rest[0].endswith(("...", "…")):
        value = rest[0].rstrip(".…")
        if not values.is_harmless(value):
            yield SecretSpan(rest.start(), rest.start() + len(value))


def _quoted_as_port(text: str, rest: re.Match[str]) -> Iterator[SecretSpan]:
    """Go takes a password that holds "/" or "#" for a port, and quotes its start again."""
    pattern = re.compile(r'\\*+": invalid port \\*+":([^\s"\\]{1,256}+)')
    if found := pattern.search(text, rest.end() - 1, rest.end() + 2 * values.LOOK):
        yield SecretSpan(*found.span(1))


def _without_schemes(text: str) -> Iterator[SecretSpan]:
    """Find "user:password@host", as in MySQL's names and image references."""
    for found in re.finditer(r'(?<![^\s"])[^\s"@]*+@[^\s"]*+', text):
        word, start = re.split(_SLASHES, found[0], maxsplit=1)[0], found.start()
        if "jdbc:oracle:" in word:
            continue
        if user := re.search(r"(?:^|[='`(\[{,/])([A-Za-z_][\w.-]{0,63}+):(?![:=\[{])", word):
            rest = word[user.end() :]
            length = _password_length(rest)
            if length and _is_password(user[1], rest[:length], rest[length + 1 :]):
                yield SecretSpan(start + user.end(), start + user.end() + length)


def _is_password(user: str, password: str, host: str) -> bool:
    if re.match(r"(?:tcp[46]?|unix)\(", host):
        return not values.is_placeholder(password)
    if user.lower() in _PREFIXES or values.is_harmless(password) or not host:
        return False
    is_email = re.fullmatch(r"[a-z.+:_-]++", password) and re.match(
        r"[\w-]++(?:\.[\w-]++)++(?![:/][\w.])", host
    )
    is_tag = "sha256:" in host[:8] or re.match(r"\d++(?:/|$)|v?\d++\.\d", password)
    return not (is_email or is_tag)
