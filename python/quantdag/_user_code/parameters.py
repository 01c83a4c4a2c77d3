"""The parameters of functions and estimators, and unfitted copies of estimators."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import suppress
from inspect import Parameter
from typing import Any

from quantdag._user_code.errors import Mistake

NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# What scikit-learn keeps beside the parameters when it clones.
SETTINGS = ("_sklearn_output_config", "_metadata_request")


def is_estimator(value: Any) -> bool:
    return callable(getattr(type(value), "fit", None))


def is_fitted(estimator: Any) -> bool:
    if library_of(estimator) == "catboost":
        return bool(estimator.is_fitted())
    state = getattr(estimator, "__dict__", {}).items()
    return any(name[-1] == "_" and name[0] != "_" and own is not None for name, own in state)


def library_of(value: Any) -> str:
    owner = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    return str(getattr(owner, "__module__", "")).partition(".")[0]


def takes_any(function: Any) -> bool:
    return any(own.kind is Parameter.VAR_KEYWORD for own in signature(function).values())


def signature(function: Any) -> dict[str, Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # compiled code may not tell
        kinds = {"rows": Parameter.VAR_POSITIONAL, "params": Parameter.VAR_KEYWORD}
        return {name: Parameter(name, kind) for name, kind in kinds.items()}


def declared(kind: type) -> dict[str, Parameter]:
    """The parameters of a class, with those that it passes on to its bases."""
    found: dict[str, Parameter] = {}
    for base in kind.__mro__[:-1]:
        if constructor := vars(base).get("__init__"):
            own = list(signature(constructor).values())[1:]
            found = {one.name: one for one in own if one.kind in NAMED} | found
            if not takes_any(constructor):
                break
    return found


def of(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params(deep=False))
    names = declared(type(estimator))
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def changed(estimator: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    defaults = {name: own.default for name, own in declared(type(estimator)).items()}

    def is_default(name: str, value: Any) -> bool:
        default = defaults.get(name)
        is_plain = type(value) is type(default) and isinstance(value, str | int | float | tuple)
        return value is default or is_plain and repr(value) == repr(default)

    return {name: own for name, own in sorted(of(estimator).items()) if not is_default(name, own)}


def within(value: Any) -> Iterator[Any]:
    """A value, and all that its parameters and lists hold."""
    yield value
    inner = of(value) if is_estimator(value) else value
    if isinstance(inner, dict | list | tuple):
        for item in inner.values() if isinstance(inner, dict) else inner:
            yield from within(item)


def assign(estimator: Any, params: dict[str, Any]) -> None:
    if not hasattr(estimator, "set_params"):
        estimator.__init__(**of(estimator) | params)
    elif params:
        estimator.set_params(**params)


def unfitted(value: Any) -> Any:
    """A copy in which every estimator is built anew, so that nothing it has learnt comes along."""
    if type(value) in (list, tuple):
        return type(value)(unfitted(item) for item in value)
    if type(value) is dict:
        return {key: unfitted(item) for key, item in value.items()}
    if is_estimator(value):
        return _rebuilt(value)
    with suppress(Exception):  # what cannot be copied is shared
        return copy.deepcopy(value)
    return value


def _rebuilt(estimator: Any) -> Any:
    kind, params = type(estimator), of(estimator)
    is_prefit = params.get("prefit") is True or str(params.get("cv")) == "prefit"
    if is_prefit or kind.__name__ == "FrozenEstimator":
        raise Mistake(
            f"`{kind.__name__}` keeps an earlier fit, which may have seen the test rows",
            "give it an estimator that it fits itself",
        )
    if not hasattr(estimator, "get_params") and params.keys() != declared(kind).keys():
        held = [estimator, *filter(is_estimator, getattr(estimator, "__dict__", {}).values())]
        if any(map(is_fitted, held)):
            raise Mistake(
                f"this `{kind.__name__}` is fitted already, and cannot be built anew",
                "pass one that is not fitted, or give the class `get_params`",
            )
        return copy.deepcopy(estimator)
    fresh = kind(**unfitted(params))
    for name in SETTINGS:
        if hasattr(estimator, name):
            setattr(fresh, name, copy.deepcopy(getattr(estimator, name)))
    return fresh


def like_default(value: Any, default: Any) -> Any:
    """A pipeline has no tuples and no whole numbers as keys, but Python code may insist on them."""
    if isinstance(value, dict) and all(key.lstrip("-").isdecimal() for key in value):
        return {int(key): item for key, item in value.items()}
    return tuple(value) if isinstance(value, list) and isinstance(default, tuple) else value


def is_split_count(value: Any, parameter: Parameter | None) -> bool:
    """Whether a fraction was given for what seems to be a count."""
    if not isinstance(value, float) or value.is_integer():
        return False
    if parameter and (isinstance(parameter.default, float) or "float" in str(parameter.annotation)):
        return False
    return value > 1 or parameter is not None and type(parameter.default) is int
