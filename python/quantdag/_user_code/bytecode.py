"""What a piece of compiled code does and names, leaving out where it was written."""

import dis
import functools
import inspect
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from quantdag._user_code.packages import digest

# The others tell how it was compiled, and not what it does.
FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


@dataclass
class Uses:
    """Of some code, and of the functions, classes and comprehensions inside it."""

    digest: str = ""
    # Each global name with the attributes that follow it, as in ("np", "random", "rand").
    paths: list[list[str]] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    # The module, the number of leading dots, and the names that are taken from it.
    imports: list[tuple[str, int, tuple[str, ...]]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    # It assigns to an item, an attribute or a global.
    stores: bool = False


@functools.lru_cache(maxsize=4096)
def uses(code: CodeType) -> Uses:
    found = Uses()
    found.digest = digest(_spelled(code, found).encode(errors="backslashreplace"))
    return found


def _spelled(value: Any, found: Uses) -> str:
    if isinstance(value, CodeType):
        _scan(value, found)
        counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        steps = value.co_code, getattr(value, "co_exceptiontable", b""), value.co_flags & FLAGS
        return repr((counts, names, steps)) + _spelled(value.co_consts, found)
    if isinstance(value, tuple):
        return f"({','.join(_spelled(item, found) for item in value)})"
    if isinstance(value, frozenset):
        return f"{{{','.join(_spelled(item, found) for item in sorted(value, key=repr))}}}"
    if isinstance(value, str):
        found.texts.append(value)
    return repr(value)


def _scan(code: CodeType, found: Uses) -> None:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    path: list[str] = []
    for position, step in enumerate(steps):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            found.attributes.add(step.argval)
            path.append(step.argval)
            continue
        path = []
        found.stores |= step.opname in ("STORE_SUBSCR", "STORE_ATTR", "STORE_GLOBAL")
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            path.append(step.argval)
            found.paths.append(path)
        elif step.opname == "IMPORT_NAME":
            dots, names = (before.argval for before in steps[position - 2 : position])
            found.imports.append((step.argval, dots, names or ()))
