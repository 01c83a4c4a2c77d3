"""A function with its parameters, checked against its signature."""

import inspect
from typing import Any

from quantdag._user_code import parameters
from quantdag._user_code.errors import Mistake, unknown_parameter
from quantdag._user_code.names import readable, shown


class Function:
    is_known_safe = False
    missing_values = True

    def __init__(self, function: Any, params: dict[str, Any]):
        self.function, self.name = function, readable(function)
        if hasattr(function, "fit") and hasattr(function, "transform"):
            raise Mistake(f"`{self.name}` is a transformer", "write `transformer` for `function`")
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise Mistake(f"`{self.name}` is not a plain function")
        declared = list(parameters.signature(function).values())
        if not declared or declared[0].kind is inspect.Parameter.KEYWORD_ONLY:
            raise Mistake(f"`{self.name}` takes no frame", "make that its first argument")
        named = {own.name: own for own in declared[1:] if own.kind in parameters.NAMED}
        for name in params:
            if name not in named and not parameters.takes_any(function):
                raise unknown_parameter(self.name, name, named)
        unset = {name: own for name, own in named.items() if name not in params}
        self.takes = {
            name
            for name in ("symbol", "seed")
            if name in unset and unset[name].default in (None, inspect.Parameter.empty)
        }
        for name, own in unset.items():
            if own.default is own.empty and name not in self.takes:
                raise Mistake(f"`{self.name}` needs `{name}`", f"add `params: {{{name}: …}}`")
        self.params = {
            name: parameters.like_default(value, named[name].default if name in named else None)
            for name, value in params.items()
        }
        self.shown = {name: shown(value) for name, value in params.items()}
        self.has_split_count = any(
            parameters.is_split_count(value, named.get(name)) for name, value in params.items()
        )
        self.root = function, self.params
        self.seeded = "seed" in self.takes

    def call(self, rows: Any, seed: int) -> list[tuple[str, Any, list[str] | None]]:
        from quantdag._user_code import frames

        frame, symbols = frames.frame_of(*rows), rows[2]
        index = frame.index.copy()
        offered = {"seed": seed, "symbol": symbols[0] if index.nlevels == 1 else None}
        params = {name: _copied(value) for name, value in self.params.items()}
        answer = self.function(frame, **params, **{name: offered[name] for name in self.takes})
        name = getattr(self.function, "__name__", "")
        return frames.columns_of(answer, index, name if name.isidentifier() else "value")


def _copied(value: Any) -> Any:
    """So that a call which changes a list leaves it as it was for the next."""
    return value.copy() if type(value) in (list, dict) else value
