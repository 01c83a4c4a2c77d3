"""What a function may depend on beside the values that it names, as far as its code tells."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from quantdag._user_code.bytecode import Uses
from quantdag._user_code.imports import top_of
from quantdag._user_code.parameters import library_of

CLOCKS = {"now", "today", "utcnow"}
READERS = ("read_", "scan_", "load", "genfromtxt")
LISTERS = {"glob", "rglob", "iglob", "listdir", "scandir", "iterdir"}
# They open files in compiled code, where Python is not told.
COMPILED_READERS = {"polars", "pyarrow"}
DATABASES = {"duckdb", "h5py"}


@dataclass
class Effects:
    draws: bool
    files: set[str] = field(default_factory=set)
    environment: dict[str, str] = field(default_factory=dict)
    # Each of these completes a sentence about the function.
    gaps: list[str] = field(default_factory=list)
    unseen_reads: list[str] = field(default_factory=list)


def of(used: Uses, named: list[Any]) -> Effects:
    """`named` holds the values that the function refers to."""
    words = used.attributes | {path[0] for path in used.paths}
    texts = used.texts + [str(own) for own in named if isinstance(own, str | PurePath)]
    libraries = {top_of(module) for module, _, _ in used.imports} | set(map(_library, named))
    found = Effects(draws=any(word.startswith("rand") for word in words))
    if "import_module" in words or ["sys", "modules"] in (path[:2] for path in used.paths):
        found.gaps.append("finds modules by name, which hides what it refers to")
    if used.attributes & CLOCKS:
        found.gaps.append("reads the clock")
    if words & {"environ", "getenv"}:
        names = filter(str.isidentifier, texts)
        found.environment = {name: os.environ[name] for name in names if name in os.environ}

    readers = libraries & DATABASES
    if any(word.startswith(READERS) for word in words):
        found.files = {text for text in texts if Path(text).suffix and os.path.isfile(text)}
        readers |= set() if found.files else libraries & COMPILED_READERS
    found.unseen_reads += [f"may read files through {reader}" for reader in sorted(readers)]
    if words & LISTERS:
        found.unseen_reads.append("lists a folder")
    if "subprocess" in libraries:
        found.unseen_reads.append("starts a program")
    return found


def _library(value: Any) -> str:
    return top_of(value.__name__) if isinstance(value, ModuleType) else library_of(value)
