"""Finds code by its import path. A module beside the pipeline is always read as it is on disk."""

import importlib
import os
import pkgutil
import struct
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from quantdag._user_code.errors import Mistake
from quantdag._user_code.packages import is_library, is_library_file

_importing = threading.RLock()
# By the spec, which a reload replaces: the source as it was imported, or None if that is lost.
_sources: dict[int, tuple[ModuleSpec, bytes | None]] = {}


class _FromSource(SourceFileLoader):
    """Python's compiled files miss an edit that keeps the size and falls in the same second."""

    folder = ""
    source = b""

    def get_code(self, fullname: str) -> CodeType:
        self.source = self.get_data(self.path)
        return compile(self.source, self.path, "exec", dont_inherit=True)


class _Beside:
    """Finds modules in a pipeline's folder, though never in place of an installed one."""

    def __init__(self, folder: str):
        self.folder = folder

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if name in sys.stdlib_module_names or spec and spec.origin and is_library_file(spec.origin):
            return None
        own = None if path else PathFinder.find_spec(name, [self.folder])
        spec = own if own and (own.origin or not spec) else spec
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = loader = _FromSource(name, spec.origin)
            loader.folder = self.folder
        return spec


@contextmanager
def beside(folder: str) -> Iterator[None]:
    with _importing:
        sys.meta_path.insert(0, finder := _Beside(folder))
        try:
            yield
        finally:
            sys.meta_path.remove(finder)


def forget_outdated(folder: str) -> None:
    """Lets go of the modules that earlier pipelines imported, unless they all still hold."""
    importlib.invalidate_caches()
    ours = {name: own for name, own in sys.modules.copy().items() if _our_loader(own)}
    if any(is_edited(own) or _our_loader(own).folder != folder for own in ours.values()):
        for name in ours:
            del sys.modules[name]


def is_installed(path: str) -> bool:
    """Whether an import path leads into an installed package. It imports nothing."""
    spec = PathFinder.find_spec(top_of(path))
    return bool(spec and spec.origin and is_library_file(spec.origin))


def top_of(path: str) -> str:
    return path.replace(":", ".").partition(".")[0]


def resolve(path: str, folder: str) -> Any:
    """The object at `module.name` or `module:name`. Call it within `beside`."""
    top, words = top_of(path), path.replace(":", ".", 1).split(".")
    if len(words) < 2 or not all(word.isidentifier() for word in words):
        raise Mistake(
            f"`{path}` is not an import path",
            "write `module.name`, as in `features.momentum` for a function in features.py",
        )
    loaded, spec = sys.modules.get(top), _Beside(folder).find_spec(top)
    file = os.path.realpath(getattr(loaded, "__file__", None) or "")
    is_other = spec and spec.origin and os.path.realpath(spec.origin) != file
    if loaded and is_other and not is_library(loaded):
        for name in [name for name in sys.modules if top_of(name) == top]:
            del sys.modules[name]
    try:
        found = importlib.import_module(top)
    except ModuleNotFoundError as error:
        if error.name != top:
            raise
        advice = f"install it, or put {top}.py in {folder}"
        raise Mistake(f"there is no module `{top}`", advice) from None
    for count, word in enumerate(words[1:], start=1):
        owner = ".".join(words[:count])
        inner = pkgutil.iter_modules(getattr(found, "__path__", []))
        if not hasattr(found, word) and any(module.name == word for module in inner):
            importlib.import_module(f"{owner}.{word}")
        if not hasattr(found, word):
            home = getattr(found, "__file__", None)
            raise Mistake(f"`{owner}` has no `{word}`", home and f"it was imported from {home}")
        found = getattr(found, word)
    return found


def is_edited(module: ModuleType) -> bool:
    """Whether a module's file has changed since it was imported."""
    spec = module.__spec__
    if not spec or not spec.origin or not isinstance(spec.loader, SourceFileLoader):
        return False
    try:
        source = Path(spec.origin).read_bytes()
    except OSError:
        return True
    if isinstance(spec.loader, _FromSource):
        return source != spec.loader.source
    if id(spec) not in _sources:
        _sources[id(spec)] = spec, None if _is_newer_than_compiled(spec) else source
    return source != _sources[id(spec)][1]


def _is_newer_than_compiled(spec: ModuleSpec) -> bool:
    """An import leaves the source's time and size at the head of the compiled file."""
    with suppress(OSError, struct.error), open(spec.cached or "", "rb") as compiled:
        flags, *stamp = struct.unpack("<4x3I", compiled.read(16))
        file = os.stat(spec.origin or "")
        is_kept = flags == 0 and not sys.dont_write_bytecode
        return is_kept and stamp != [int(file.st_mtime) % 2**32, file.st_size % 2**32]
    return False


def _our_loader(module: object) -> Any:
    # Some entries of sys.modules import more when any attribute is asked for.
    loader = vars(module).get("__loader__") if type(module) is ModuleType else None
    return loader if isinstance(loader, _FromSource) else None
