"""Parses TOML. If a line cannot be read, the refusal suggests the line that was probably meant."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

import tomli_w

from hub.config.editing import written
from hub.config.problems import InvalidConfiguration, Problem

_QUOTED = r'"(?:[^"\\]|\\.)*"|' + r"'[^']*'"
_TRUTHS = {"yes": "true", "on": "true", "true": "true", "no": "false", "off": "false", "false": "false"}
MAX_REPAIRED_LENGTH = 1000


def parsed(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = f"This is not valid TOML: {error}. {_remedy(text, str(error))}".strip()
        raise InvalidConfiguration([Problem("", message)]) from None
    if "\\u0000" in tomli_w.dumps(document):
        raise InvalidConfiguration([Problem("", "A text holds a NUL character, which cannot be stored.")])
    return document


def _remedy(text: str, error: str) -> str:
    if re.search("twice|overwrite|Duplicate|immutable|redefine", error):
        return "Each table and each setting stands once. Join the two, or remove one."
    lines, named = text.rstrip().split("\n"), re.search(r"at line (\d+)", error)
    line = lines[min(int(named[1]), len(lines)) - 1 if named else -1].strip()
    if line.endswith(("{", ",")) and line.count("{") > line.count("}"):
        return "What stands between { and } must be on one line."
    if len(line) <= MAX_REPAIRED_LENGTH and not _is_valid(line):
        reasons = []
        for reason, repair in _REPAIRS:
            if (repaired := repair(line)) != line:
                line = repaired
                reasons.append(reason)
                if _is_valid(line):
                    return f"{' '.join(reasons)} Write: {line}"
    return 'Write each setting as name = "text", with a comma between items, and close each quote and bracket.'


def _is_valid(line: str) -> bool:
    try:
        tomllib.loads(line)
    except (tomllib.TOMLDecodeError, RecursionError):
        return False
    return True


def _outside_quotes(pattern: str, replace: Callable[[str], str]) -> Callable[[str], str]:
    expression = re.compile(f"(?P<found>{pattern})|{_QUOTED}|#.*")
    return lambda line: expression.sub(lambda match: replace(match[0]) if match["found"] else match[0], line)


def _bare_values(replace: Callable[[str], str]) -> Callable[[str], str]:
    """Changes each value that has no quotes and is no number, date, true or false."""

    def change(text: str) -> str:
        word = text.strip()
        return text if _is_valid(f"value = {word}") else text.replace(word, replace(word))

    def repair(line: str) -> str:
        ends = ",]}" if re.search(r"=\s*[\[{]", line) else "#"
        value = rf"""(?<=[=\[,])\s*[^\s"'\[\]{{}}=,#][^"'={re.escape(ends)}#]*(?=[{re.escape(ends)}#]|$)"""
        return line if line.startswith("[") else _outside_quotes(value, change)(line)

    return repair


def _with_quoted_name(line: str) -> str:
    name, equals, value = line.partition("=")
    is_fine = not equals or _is_valid(f"{name}= 1") or '"' in name
    return line if is_fine else f"{written(name.strip())} ={value}"


def _closed(line: str) -> str:
    bare = re.sub(_QUOTED, "", line)
    bare, quote = (bare.partition('"')[0], '"') if '"' in bare else (bare, "")
    brackets = "]" * (bare.count("[") - bare.count("]")) + "}" * (bare.count("{") - bare.count("}"))
    return line + quote + brackets


_REPAIRS: list[tuple[str, Callable[[str], str]]] = [
    ("Use straight quotes, not curly ones.", lambda line: re.sub("[“”„«»‘’‚]", '"', line)),
    ("Use plain spaces.", lambda line: re.sub("[\xa0\u2000-\u200b\u202f\ufeff]", " ", line).strip()),
    ("A comment begins with #.", lambda line: re.sub("^(//|;|--)", "#", line)),
    (
        "A name is followed by =.",
        _outside_quotes(r'(?:^|(?<=[{,]))\s*(?:\w+|"[^"]*")\s*:', lambda key: key[:-1] + " ="),
    ),
    (
        "A text with a backslash needs single quotes.",
        _outside_quotes(r'"[^"\']*\\[^"\']*"', lambda text: f"'{text[1:-1]}'"),
    ),
    ("A name with spaces or accents needs quotes.", _with_quoted_name),
    ("A number has a decimal point.", lambda line: re.sub(r"(=\s*-?\d+),(\d+\s*(?:[,}#]|$))", r"\1.\2", line)),
    ("A setting is true or false, in lower case.", _bare_values(lambda word: _TRUTHS.get(word.lower(), word))),
    ("A text needs quotes.", _bare_values(written)),
    ("No comma follows the last setting.", _outside_quotes(r"[,;](?=\s*(?:}|$))", lambda comma: "")),
    ("Close each quote and bracket.", _closed),
    ("A comma stands between items.", lambda line: re.sub(r'(=\s*(?:"[^"]*"|\w+))\s+(?=\w+\s*=)', r"\1, ", line)),
]
"""The repairs are applied one after the other, until the line can be read."""
