"""Code with its parameters as a file, so that an exported model needs none of the user's modules."""

import json
import pickle
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from quantdag._user_code.errors import Mistake

PYTHON = "{}.{}".format(*sys.version_info)


def is_packed(name: str) -> bool:
    """No import path has a slash."""
    return "/" in name and name.endswith(".pickle")


def dumps(code: Any, params: dict[str, Any], modules: Iterable[ModuleType], is_own: bool) -> bytes:
    """`is_own` says that the user wrote some of it, and `modules` are where."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    added = [own for own in modules if own.__name__ in sys.modules.keys() - registered]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled: bytes = cloudpickle.dumps((code, params))
    except (TypeError, pickle.PicklingError) as error:
        raise Mistake(f"it cannot be pickled, and so not exported: {error}") from None
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
    return json.dumps({"python": PYTHON if is_own else None}).encode() + b"\n" + pickled


def load(path: Path) -> tuple[Any, dict[str, Any]]:
    with path.open("rb") as file:
        # Another version's bytecode could crash the interpreter.
        if (python := json.loads(file.readline())["python"]) not in (None, PYTHON):
            advice = f"use Python {python}, or export it again with this one"
            raise Mistake(f"the model holds code for Python {python}, not {PYTHON}", advice)
        code, params = _Unpickler(file).load()
    return code, params


class _Unpickler(pickle.Unpickler):
    """Makes each class anew. cloudpickle would overwrite the methods of the user's own."""

    def find_class(self, module: str, name: str) -> Any:
        found: Callable[..., Any] = super().find_class(module, name)
        if module.startswith("cloudpickle") and name.startswith("_make_skeleton_"):
            return lambda *arguments: found(*arguments[:-2], None, arguments[-1])
        return found
