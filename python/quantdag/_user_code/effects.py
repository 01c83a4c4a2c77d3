"""What a function may depend on beside the values that it names, as far as its code tells."""

import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from quantdag._user_code.bytecode import Uses
from quantdag._user_code.imports import top_of
from quantdag._user_code.parameters import library_of

CLOCKS = {"now", "today", "utcnow"}
TIMES = {"time", "time_ns", "localtime", "gmtime"}
READERS = ("read_", "scan_", "load", "genfromtxt")
LISTERS = {"glob", "rglob", "iglob", "listdir", "scandir", "iterdir"}
PROBES = {"exists", "isfile", "is_file", "isdir", "is_dir", "getmtime", "getsize"}
WRITERS = re.compile(r"dump|save(z.*|txt)?|to_(pickle|parquet|csv|feather|hdf)|write_.+")
# They open files in compiled code, where Python is not told.
COMPILED_READERS = {"polars", "pyarrow"}
DATABASES = {"duckdb", "h5py"}


@dataclass
class Effects:
    draws: bool
    # It may put something away for a later call: in memory, or in a file that it also reads.
    stores: bool
    rereads: bool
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
    found = Effects(
        draws=any(word.startswith("rand") for word in words),
        stores=used.stores or "setdefault" in words,
        rereads=any(map(WRITERS.fullmatch, words))
        and any(word.startswith(READERS) for word in words),
    )
    if "import_module" in words or ["sys", "modules"] in (path[:2] for path in used.paths):
        found.gaps.append("finds modules by name, which hides what it refers to")
    if "__subclasses__" in words:
        found.gaps.append("finds classes through `__subclasses__`, which hides what it refers to")
    has_time = "time" in libraries and bool(used.attributes & TIMES)
    tells_time = has_time or any(own is time.time for own in named)
    if used.attributes & CLOCKS or tells_time:
        found.gaps.append("reads the clock")
    if words & {"environ", "getenv"}:
        # A name may be put together, as in f"WEIGHT_{symbol}".
        parts = tuple(text for text in texts if len(text) > 1 and text.isidentifier())
        names = [n for n in os.environ if n in texts or n.startswith(parts) or n.endswith(parts)]
        found.environment = {name: os.environ[name] for name in sorted(names)}

    readers = libraries & DATABASES
    if any(word.startswith(READERS) for word in words):
        found.files = {text for text in texts if Path(text).suffix and os.path.isfile(text)}
        readers |= set() if found.files else libraries & COMPILED_READERS
    found.unseen_reads += [f"may read files through {reader}" for reader in sorted(readers)]
    if words & LISTERS:
        found.unseen_reads.append("lists a folder")
    if words & PROBES:
        found.unseen_reads.append("asks whether a file is there")
    if "subprocess" in libraries:
        found.unseen_reads.append("starts a program")
    return found


def _library(value: Any) -> str:
    return top_of(value.__name__) if isinstance(value, ModuleType) else library_of(value)
