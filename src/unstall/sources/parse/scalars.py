"""What an unquoted YAML scalar means to Kubernetes, whose parser follows neither 1.1 nor 1.2."""

import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][\da-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9]\d*)", re.A)
_FLOAT = re.compile(r"[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?", re.A)
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_LONGEST_NUMBER = 400
_INT64 = 2**63


def resolve(text: str) -> Scalar:
    """Times and base-60 numbers stay strings. Raises ValueError for what JSON cannot hold."""
    if not text or text in _WORDS:
        return _WORDS.get(text)
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is no number that JSON can hold")
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer[1] else 0)
    if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        # On its way through JSON, 1e3 becomes 1000.
        return int(number) if number.is_integer() and abs(number) < _INT64 else number
    return text


def as_key(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
