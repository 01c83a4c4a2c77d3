"""What earlier runs learnt about code, kept in the cache's folder `python`.

A cache that cannot be written keeps no results either, so it needs no notes.
"""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

# Stands among the files for code that opened a connection.
NETWORK = ""


def reads(folder: Path, identity: str) -> set[str]:
    """The files that some code has been seen to read."""
    found = set()
    with suppress(FileNotFoundError, NotADirectoryError):
        for line in (folder / f"{identity}.reads").read_text().splitlines():
            with suppress(ValueError):  # a line that a kill cut short
                found.add(json.loads(line))
    return found


def add_reads(folder: Path, identity: str, files: set[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / f"{identity}.reads", "a") as log:
        log.write("".join(f"\n{json.dumps(file)}" for file in sorted(files)))


def keeps_values(folder: Path, code: str) -> bool:
    """Whether a function has been seen to keep values from one call to the next."""
    return os.path.exists(folder / f"{code}.keeps")


def add_keeping(folder: Path, code: str) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{code}.keeps").touch()


def description(folder: Path, key: str) -> dict[str, Any] | None:
    """That of an installed estimator, whose import takes longer than a run with nothing to do."""
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / f"{key}.json").read_text()))
    return None


def add_description(folder: Path, key: str, described: dict[str, Any]) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as aside:
            json.dump(described, aside)
        os.replace(aside.name, folder / f"{key}.json")
