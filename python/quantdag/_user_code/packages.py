"""Tells installed code from the user's own. Installed code counts in a key by its version."""

import functools
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

SITES = ("site-packages", "dist-packages")
HERE = Path(__file__).parent
STANDARD = tuple(
    os.path.realpath(folder) + os.sep for folder in (Path(os.__file__).parent, HERE.parent)
)

_ever_installed: set[str] = set()


@functools.lru_cache(maxsize=4096)
def is_library_file(file: str) -> bool:
    real = os.path.realpath(file)
    return real.startswith(STANDARD) or any(part in SITES for part in real.split(os.sep))


def is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    contents = vars(module)
    if file := contents.get("__file__") or next(iter(contents.get("__path__", ())), None):
        return is_library_file(file)
    top = module.__name__.partition(".")[0]
    if top == module.__name__:
        is_built_in = top in sys.builtin_module_names or top.startswith("_cython_")
        return is_built_in or top in sys.stdlib_module_names
    return is_library(sys.modules.get(top))


def installed() -> str:
    """A digest of the interpreter, these modules and the version of every installed package."""
    now = {"python " + sys.version, _own_code()}
    for site in {folder for folder in sys.path if os.path.basename(folder) in SITES}:
        with suppress(OSError):
            names = (n for n in os.listdir(site) if n.endswith((".dist-info", ".egg-info")))
            now.update(name + _contents_if_local(Path(site, name)) for name in names)
    # A version that was replaced while this process ran may still be the one in memory.
    _ever_installed.update(now)
    return digest(repr([sorted(now), sorted(_ever_installed - now)]).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _contents_if_local(metadata: Path) -> str:
    """A package from a folder or a repository may change and keep its version."""
    if not (metadata / "direct_url.json").exists():
        return ""
    with suppress(OSError):
        return digest((metadata / "RECORD").read_bytes())
    return ""


@functools.cache
def _own_code() -> str:
    return digest(b"".join(file.read_bytes() for file in sorted(HERE.glob("*.py"))))
