"""Finds the message codes in the source, without running it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tests.paths import ROOT

PACKAGES = ("hub", "uploads", "portal")
CODE = re.compile(r"[a-z]+(_[a-z0-9]+)*")
CODE_NAMES = {"code", "CODE", "CAUSES", "APPROVAL_REQUIRED"}
# Calls that look as if they took a message code, and take a publisher's code, an icon or the name of a statement.
OTHER_CALLS = re.compile(r"(\.publisher|_key_holders|Concern|check\.reject|self\._check)$")
# Words that stand where a code could, and are the names of columns, settings or metrics.
OTHER_WORDS = {"code", "golden_id", "new_key", "site_id", "first_batch", "idle_in_transaction_session_timeout"}
OTHER_WORDS |= {"channel_backlog", "channel_parked"}
# Certification replaces this one by `unknown_code` before the report is written.
OTHER_WORDS |= {"unknown_publisher_code"}
# Django REST framework raises these itself.
FRAMEWORK_CODES = {"throttled", "unsupported_media_type"}
LEVELS = {"error", "warning", "info"}


def sources(suffix):
    paths = (path for package in PACKAGES for path in sorted((ROOT / package).rglob(f"*{suffix}")))
    return {path: path.read_text(encoding="utf-8") for path in paths if "migrations" not in path.parts}


def last_name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def takes_codes(function):
    return not OTHER_CALLS.search(ast.unparse(function))


def is_message(node):
    return last_name(node) in ("message", "why", "ambiguity") or bool(re.search(r" \S+\.['\"]$", ast.unparse(node)))


def parameters(node):
    if isinstance(node, ast.FunctionDef):
        return [argument.arg for argument in node.args.args if argument.arg not in ("self", "cls")]
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return parameters(member)
    return [member.target.id for member in node.body if isinstance(member, ast.AnnAssign)]


class PythonScan:
    """A code is a text that reaches something called `code`, or stands between a level and a message."""

    def __init__(self):
        self.trees = {path: ast.parse(text) for path, text in sources(".py").items()}
        self.positions = defaultdict(set, AuthenticationFailed={1})
        self.constants = defaultdict(list)
        classes = []
        for tree in self.trees.values():
            for node in tree.body:
                if isinstance(node, ast.Assign):
                    for name, value in assignments(node):
                        self.constants[name].append(value)
            for node in ast.walk(tree):
                if isinstance(node, ast.FunctionDef | ast.ClassDef) and "code" in parameters(node):
                    self.positions[node.name].add(parameters(node).index("code"))
                elif isinstance(node, ast.ClassDef) and not parameters(node):
                    classes.append(node)
        for node in classes * 3:  # Subclasses inherit the position, down to three levels.
            for base in node.bases:
                self.positions[node.name] |= self.positions[last_name(base)]

    def texts(self, node) -> Iterator[str]:
        """The texts that an expression can have, as far as they are written out."""
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.Name(id=name) | ast.Attribute(attr=name) if name.isupper():
                for value in self.constants[name]:
                    yield from self.texts(value)
            case ast.Tuple(elts=items):
                for item in items:
                    yield from self.texts(item)
            case ast.IfExp(body=one, orelse=other):
                yield from self.texts(one)
                yield from self.texts(other)
            case ast.Call(func=ast.Attribute(attr="lit" | "then" | "otherwise", value=before), args=[first, *_]):
                yield from self.texts(before)
                yield from self.texts(first)

    def code_expressions(self, node) -> Iterator[ast.expr]:
        match node:
            case ast.Call(func=function, args=arguments, keywords=keywords) if takes_codes(function):
                yield from (arguments[at] for at in self.positions[last_name(function)] if at < len(arguments))
                yield from (keyword.value for keyword in keywords if keyword.arg == "code")
                yield from (code for level, code in pairwise(arguments) if getattr(level, "value", None) in LEVELS)
            case ast.Tuple(elts=items):
                yield from (code for code, after in pairwise(items) if is_message(after) and "_" in ast.unparse(code))
            case ast.Assign() | ast.AnnAssign():
                yield from (value for name, value in assignments(node) if name in CODE_NAMES)
            case ast.Dict(keys=keys, values=values):
                yield from (value for key, value in zip(keys, values, strict=True) if "code" in self.texts(key))
            case ast.FunctionDef(args=ast.arguments(args=arguments, defaults=defaults)):
                with_default = zip(reversed(arguments), reversed(defaults), strict=False)
                yield from (default for argument, default in with_default if argument.arg == "code")

    def __iter__(self):
        for path, tree in self.trees.items():
            # `unknown(...).message` borrows the wording for another error.
            borrowed = {node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
            for node in ast.walk(tree):
                for expression in self.code_expressions(node):
                    yield from ((text, path, node.lineno) for text in self.texts(expression))
                if isinstance(node, ast.Call) and last_name(node.func) == "unknown" and node not in borrowed:
                    for what in self.texts(node.args[0]):
                        yield f"unknown_{what.lower().replace(' ', '_')}", path, node.lineno


def assignments(node):
    """The names that a statement sets, each with its expression."""
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
        return [(last_name(name), value) for name, value in zip(target.elts, node.value.elts, strict=False)]
    return [(last_name(target), node.value)]


def scan_sql():
    """A code is the second argument of `assay_refuse`, or a quoted word in a statement that writes messages."""
    for path, text in sources(".sql").items():
        for found in re.finditer(r"assay_refuse_unknown\(\d+, '([a-z ]+)'", text):
            yield f"unknown_{found[1].replace(' ', '_')}", path, text.count("\n", 0, found.start()) + 1
        patterns = [r"assay_refuse\(\s*\d+,\s*'(\w*[a-z])'"]
        if re.search(r"\bcode, (value, )?message\b|\bAS code\b", text) and path.parent != ROOT / "hub/sql":
            patterns += [r"'([a-z]+(?:_[a-z]+)+)'", r"'([a-z]+)',\s*format\("]
        for found in (found for pattern in patterns for found in re.finditer(pattern, text)):
            yield found[1], path, text.count("\n", 0, found.start()) + 1


def codes_in_source():
    """Each code, with the files and lines where it stands."""
    places = defaultdict(list)
    for code, path, line in (*PythonScan(), *scan_sql()):
        if CODE.fullmatch(code) and code not in OTHER_WORDS:
            places[code].append((path, line))
    return places
