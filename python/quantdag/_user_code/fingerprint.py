"""A digest of some code and of all that it refers to, directly or through other code.

It is taken from the objects in memory, so it describes the code that will run. The user's own
functions, classes and modules count by their contents, and installed ones by their names.
"""

import importlib.util
import math
import re
import sys
from collections import Counter
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from quantdag._user_code import effects, values
from quantdag._user_code.bytecode import Uses, uses
from quantdag._user_code.imports import is_installed, top_of
from quantdag._user_code.packages import digest, is_library
from quantdag._user_code.parameters import is_estimator, is_fitted

MOST_VALUES = 1_000_000
# An array of this many values may be a history.
LONG = 100
HEAP_TYPE = 1 << 9
# They say where a definition stands, or appear once it has been used.
INCIDENTAL = re.compile(
    "_abc_impl|__(dict|weakref|module|doc|firstlineno|static_attributes|slotnames|annotat.*"
    "|class(dict)?cell|orig_bases|parameters|builtins|cached|file|loader|path|spec|warningregistry)__"
)
HIDES_NAMES = frozenset({"eval", "exec", "globals", "__import__"})

# The digests of tables and arrays by their ids, while no code runs that could change them.
Bulky = dict[int, tuple[Any, str]]


class Fingerprint:
    def __init__(self, root: Any, bulky: Bulky):
        # The user's functions, classes and modules, by labels that every process agrees on.
        self.definitions: dict[str, Any] = {}
        self.modules: dict[str, ModuleType] = {}
        self.libraries: set[str] = set()
        self.lazy_libraries: set[str] = set()
        # Why the digest does not cover everything.
        self.gaps: list[str] = []
        # The names of values that may hold the future where no audit can change it.
        self.tables: set[str] = set()
        self.fitted: set[str] = set()
        self.files: set[str] = set()
        # How it may read files that nothing here can see.
        self.unseen_reads: list[str] = []
        # Functions that remember their results, perhaps from before an edit.
        self.memos: list[Any] = []
        self.draws = False
        # How many fractions, arrays and tables it holds, and the names that hold the last two
        # inside something else, as a memo does.
        self.measurements = 0
        self.collections: set[str] = set()
        self.stores = self.rereads = False

        self._bulky = bulky
        self._seen: dict[int, tuple[Any, str]] = {}
        self._labels: dict[int, str] = {}
        self._counts: Counter[str] = Counter()
        self._references = 0
        self._pending: list[tuple[str, Any]] = []
        self._parts: dict[tuple[str, str], str] = {}
        self._name = ""
        self._named: Any = None
        self._is_in_bulk = False
        # pandas looks up `@name` in the text of `query` and `eval`, wherever that was written.
        self._quoted: set[str] = set()
        self._queries: list[tuple[str, dict[str, Any]]] = []

        self._add("", "", root)
        while self._pending:
            self._define(*self._pending.pop(0))
            if not self._pending:
                self._add_quoted()
        self.digest = digest(ascii(sorted(self._parts.items())).encode())
        self._seen.clear()

    def of_code_alone(self) -> str:
        """A digest that stays while the values that the code refers to change."""
        functions = (own for own in self.definitions.values() if isinstance(own, FunctionType))
        return digest("".join(uses(own.__code__).digest for own in functions).encode())

    def by_name(self) -> dict[str, str]:
        """A digest for each name, to tell which one was edited."""
        found: dict[str, str] = {}
        for (name, _), own in sorted(self._parts.items()):
            found[name] = digest((found.get(name, "") + own).encode())
        return {f"`{name}`": own for name, own in found.items() if name}

    def _add_quoted(self) -> None:
        for label, space in self._queries:
            for name in sorted(self._quoted & space.keys()):
                self._add(name, f"{label} @", space[name])

    def _add(self, name: str, owner: str, value: Any) -> None:
        self._name, self._named, self._is_in_bulk = name, value, False
        try:
            self._parts[name, owner] = self._of(value)
        except _Opaque as opaque:
            self.gaps.append(f"{self.called(name)} holds {opaque}, which cannot be fingerprinted")
        except RecursionError:
            self.gaps.append(f"{self.called(name)} is nested too deeply to be fingerprinted")

    @staticmethod
    def called(name: str) -> str:
        return f"`{name}`" if name else "a parameter"

    def _of(self, value: Any) -> str:
        kind = type(value)
        if kind in values.PLAIN:
            self._note_plain([value])
            return digest(b"b" + value if kind is bytes else ascii(value).encode())
        if isinstance(value, FunctionType | type | ModuleType):
            return self._reference(value)
        if values.is_by_time(value):
            self.tables.add(self._name)
        is_bulky, was_in_bulk = values.is_bulky(value), self._is_in_bulk
        if not was_in_bulk and (is_bulky or values.is_instance(value, "numpy", "floating")):
            self.measurements += 1
            if is_bulky and value is not self._named and math.prod(value.shape) >= LONG:
                self.collections.add(self._name)
        if known := self._seen.get(id(value)) or self._bulky.get(id(value)):
            return known[1]
        if len(self._seen) > MOST_VALUES:
            raise _Opaque(f"over {MOST_VALUES:,} objects")
        # Whatever leads back here finds this.
        self._seen[id(value)] = value, f"cycle {len(self._seen)}"
        references, self._is_in_bulk = self._references, was_in_bulk or is_bulky
        found = value, digest(" ".join([kind.__name__, *self._inside(value)]).encode())
        self._seen[id(value)], self._is_in_bulk = found, was_in_bulk
        if is_bulky and references == self._references and self._name:
            self._bulky[id(value)] = found
        return found[1]

    def _note_plain(self, items: Any) -> None:
        for item in () if self._is_in_bulk else items:
            self.measurements += type(item) is float
            if type(item) is str and "@" in item:
                self._quoted.update(re.findall(r"@(\w+)", item))

    def _inside(self, value: Any) -> list[str]:
        if type(value) in (list, tuple):
            if values.PLAIN.issuperset(map(type, value)):
                self._note_plain(value)
                return [ascii(value)]
            return [self._of(item) for item in value]
        if type(value) is dict:
            return [self._of(list(value)), self._of(list(value.values()))]
        if type(value) in (set, frozenset):
            return sorted(self._of(item) for item in value)
        if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
            return [self._reference(value.__self__), value.__name__]
        try:
            if is_estimator(value) and is_fitted(value):
                self.fitted.add(self._name)
            self.draws |= values.is_global_generator(value)
            if values.is_instance(value, "functools", "_lru_cache_wrapper"):
                self.memos.append(value)
            contents = values.contents(value)
        except Exception:
            raise _Opaque(f"an object of type {type(value).__name__}") from None
        home = type(value).__module__  # the type of Cython's functions may have none
        if isinstance(home, str) and not is_library(sys.modules.get(home)):
            return [self._of(type(value)), self._of(contents)]
        return [self._of(contents)]

    def _reference(self, value: Any) -> str:
        if name := _installed_name(value):
            self.libraries.add(top_of(name))
            return name
        self._references += 1
        if id(value) not in self._labels:
            name = value.__name__.strip("<>")
            self._counts[name] += 1
            label = self._labels[id(value)] = f"{name}#{self._counts[name]}"
            self.definitions[label] = value
            self._pending.append((label, value))
        return self._labels[id(value)]

    def _define(self, label: str, value: Any) -> None:
        name = label.partition("#")[0]
        home = value if isinstance(value, ModuleType) else _home(value)
        if home and not is_library(home):
            self.modules[home.__name__] = home
        contents = {
            key: own for key, own in sorted(vars(value).items()) if not INCIDENTAL.fullmatch(key)
        }
        if isinstance(value, ModuleType):
            file = vars(value).get("__file__") or ".py"
            self.files.update([] if file.endswith(".py") else [file])
            for key, own in contents.items():
                self._add(f"{name}.{key}", label, own)
        elif isinstance(value, type):
            self._add(name, label, (type(value), value.__bases__, contents))
        else:
            self._define_function(name, label, value, contents)

    def _define_function(self, name: str, label: str, function: Any, attributes: Any) -> None:
        used = uses(function.__code__)
        defaults = function.__defaults__, function.__kwdefaults__
        self._add(name, label, (used.digest, defaults, attributes))
        named: dict[str, Any] = {}
        for key, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                named[key] = cell.cell_contents
            except ValueError:  # it has no value yet
                continue
        # A wrapper that an installed decorator made refers only to installed names.
        if not is_library(_home(function)):
            named |= self._globals(name, used, function.__globals__)
            self._note_plain(used.texts)
            if used.attributes & {"query", "eval"}:
                self._queries.append((label, function.__globals__))
            named |= self._imports(name, used, function.__globals__)
            self._note_effects(name, label, used, list(named.values()) + list(defaults[0] or ()))
        for key, value in named.items():
            self._add(key.lstrip(":"), f"{label} {key}", value)

    def _globals(self, name: str, used: Uses, space: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for first, *rest in used.paths:
            if first not in space:
                if first in HIDES_NAMES:
                    self.gaps.append(f"`{name}` calls `{first}`, which hides what it refers to")
                continue
            path, value = first, space[first]
            for key in rest:
                if not isinstance(value, ModuleType) or is_library(value) or key not in vars(value):
                    break
                self.modules[value.__name__] = value
                path, value = f"{path}.{key}", vars(value)[key]
            found[f":{path}"] = value
        return found

    def _imports(self, name: str, used: Uses, space: dict[str, Any]) -> dict[str, Any]:
        """The user's own modules that a function imports when it runs."""
        found = {}
        for module, dots, names in used.imports:
            top = top_of(module)
            if not dots and (top in sys.stdlib_module_names or is_installed(module)):
                self.lazy_libraries.add(top)
                continue
            try:
                found[f"::{module}"] = importlib.__import__(module, space, None, names, dots)
            except ImportError:  # it fails or does without, until the module is there
                continue
            except Exception:
                self.gaps.append(f"`{name}` imports `{module}`, which fails")
        return found

    def _note_effects(self, name: str, label: str, used: Uses, named: list[Any]) -> None:
        found = effects.of(used, named)
        self.draws |= found.draws
        self.stores |= found.stores
        self.rereads |= found.rereads
        self.files |= found.files
        self.gaps += [f"`{name}` {gap}" for gap in found.gaps]
        self.unseen_reads += [f"`{name}` {how}" for how in found.unseen_reads]
        if found.environment:
            self._add("os.environ", label, found.environment)


class _Opaque(Exception):
    pass


def _home(value: Any) -> ModuleType | None:
    # A decorator copies `__module__` to its wrapper, but not the globals.
    is_function = isinstance(value, FunctionType)
    return sys.modules.get(value.__globals__.get("__name__") if is_function else value.__module__)


def _installed_name(value: Any) -> str | None:
    """The import path of a module, a class or a function, unless the user made it."""
    if isinstance(value, ModuleType):
        return value.__name__ if is_library(value) else None
    name = f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, type) and not value.__flags__ & HEAP_TYPE:
        return name
    found: Any = sys.modules.get(value.__module__)
    if not is_library(found) or not is_library(_home(value)):
        return None
    for key in value.__qualname__.split("."):
        found = getattr(found, key, None)
    return name if getattr(found, "__func__", found) is value else None
