"""An estimator or a transformer with its parameters, and what it can take."""

import difflib
import inspect
import sys
from contextlib import suppress
from typing import Any

from quantdag._user_code import parameters
from quantdag._user_code.errors import Mistake, unknown_parameter
from quantdag._user_code.names import readable, shown
from quantdag._user_code.parameters import is_estimator, library_of

# Their estimators may run side by side, and treat each row on its own.
KNOWN = ("sklearn", "lightgbm", "xgboost", "catboost")
# Each holds unless the user set it under any of its names. The engine's workers fill the cores.
DEFAULTS: dict[str, list[tuple[Any, tuple[str, ...]]]] = {
    "lightgbm": [
        (1, ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads")),
        (-1, ("verbose", "verbosity")),
    ],
    "xgboost": [(1, ("n_jobs", "nthread"))],
    "catboost": [
        (1, ("thread_count",)),
        (False, ("allow_writing_files", "train_dir", "save_snapshot")),
        (False, ("verbose", "silent", "logging_level", "verbose_eval")),
    ],
}
OF_ROWS = "this function must return an estimator; one that takes a frame goes in `function`"
THREADS = ("n_jobs", "num_threads", "nthread", "thread_count")
SEEDS = ("random_state", "random_seed", "seed")


class Estimator:
    def __init__(self, given: Any, params: dict[str, Any], purpose: str, weighted_by: str | None):
        self.root = self.template = _built(given, params)
        self.name = type(self.template).__name__
        _check_purpose(self.template, self.name, purpose)
        if weighted_by and not self.weight_argument():
            message = f"`{self.name}` takes no sample weights, which `{weighted_by}` needs"
            raise Mistake(message, "remove it, or choose another estimator", weighted_by)

        held = list(parameters.within(self.template))
        self.is_known_safe = all(map(_is_known_safe, held))
        self.seeded = not self.is_known_safe or any(map(_unset_seed, filter(is_estimator, held)))
        self.missing_values = _takes_missing_values(self.template)
        changed = parameters.changed(self.template) | params
        self.shown = {name: shown(value) for name, value in changed.items()}
        self.has_split_count = any(
            parameters.is_split_count(value, _declared_at(self.template, name))
            for name, value in params.items()
        )

    def fresh(self, seed: int) -> Any:
        """A copy to fit."""
        estimator = parameters.unfitted(self.template)
        for count, part in enumerate(list(filter(is_estimator, parameters.within(estimator)))):
            own = parameters.of(part)
            unset = {
                names[0]: value
                for value, names in DEFAULTS.get(_family(part) or "", [])
                if all(own.get(name) is None for name in names)
            }
            # A negative count asks for every core, which each of the engine's workers would do.
            unset |= {
                name: 1 for name in THREADS if isinstance(own.get(name), int) and own[name] < 0
            }
            if name := _unset_seed(part):
                unset[name] = (seed + count) % 2**31
            if unset:
                parameters.assign(part, unset)
        return estimator

    def weight_argument(self) -> str | None:
        """The argument of `fit` that takes sample weights. A Pipeline hands them to its last step."""
        prefix, last = "", self.template
        while steps := _steps(last):
            prefix, last = f"{prefix}{steps[-1][0]}__", steps[-1][1]
        takes = "sample_weight" in parameters.signature(last.fit) or parameters.takes_any(last.fit)
        return f"{prefix}sample_weight" if takes else None


def _built(given: Any, params: dict[str, Any]) -> Any:
    """From an estimator, its class, or a function that makes one."""
    if not is_estimator(given):
        name = readable(given)
        if not callable(given) or inspect.isclass(given) and not hasattr(given, "fit"):
            raise Mistake(f"`{name}` has no `fit`, so it is not an estimator")
        is_class = inspect.isclass(given)
        declared = parameters.declared(given) if is_class else parameters.signature(given)
        own = {key: _suited(params[key], declared[key]) for key in params if key in declared}
        for key, parameter in declared.items():
            is_needed = parameter.default is parameter.empty and parameter.kind in parameters.NAMED
            if is_needed and key not in own:
                advice = "give it beside the name" if is_class else OF_ROWS
                raise Mistake(f"`{name}` needs `{key}`", advice)
        given, params = given(**own), {key: params[key] for key in params if key not in own}
        if not is_estimator(given):
            raise Mistake(f"`{name}` returned a {type(given).__name__}, not an estimator")
    estimator = parameters.unfitted(given)
    if not params:
        return estimator
    _check_names(estimator, params)
    suited = {key: _suited(own, _declared_at(estimator, key)) for key, own in params.items()}
    parameters.assign(estimator, parameters.unfitted(suited))
    return parameters.unfitted(estimator)


def _suited(value: Any, parameter: inspect.Parameter | None) -> Any:
    return parameters.like_default(value, parameter.default if parameter else None)


def _nested(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=True)) if hasattr(estimator, "get_params") else {}


def _declared_at(estimator: Any, path: str) -> inspect.Parameter | None:
    owner, _, name = path.rpartition("__")
    return parameters.declared(type(_nested(estimator).get(owner, estimator))).get(name)


def _check_names(estimator: Any, params: dict[str, Any]) -> None:
    nested = _nested(estimator)
    for path in params:
        prefix, _, name = path.rpartition("__")
        owner = nested.get(prefix, estimator)
        known = {*_nested(owner), *parameters.declared(type(owner))}
        is_open = parameters.takes_any(type(owner))
        if _family(owner) == "lightgbm":
            # It takes any name, and says nothing of those that it ignores.
            aliases = sys.modules["lightgbm"].basic._ConfigAliases
            if hasattr(aliases, "_get_all_param_aliases"):
                listed = aliases._get_all_param_aliases()
                known, is_open = known.union(*listed.values()), False
        name = name if prefix in nested else path
        is_slip = not is_open or difflib.get_close_matches(name, known, cutoff=0.85)
        if name not in known and is_slip:
            mistake = unknown_parameter(type(owner).__name__, name, known)
            mistake.parameter = path
            raise mistake


def _check_purpose(estimator: Any, name: str, purpose: str) -> None:
    if purpose == "transformer":
        if not hasattr(estimator, "transform"):
            raise Mistake(f"`{name}` has no `transform`, so it cannot be applied to new rows")
    elif not any(hasattr(estimator, own) for own in ("predict", "predict_proba")):
        raise Mistake(f"`{name}` has no `predict`", "a transformer goes in a `python` node")
    elif purpose != "model":
        check_kind(estimator, purpose)


def check_kind(estimator: Any, purpose: str) -> None:
    kind = getattr(_tags(estimator), "estimator_type", getattr(estimator, "_estimator_type", None))
    if kind not in (None, purpose):
        name, wanted = type(estimator).__name__, "classes" if purpose == "classifier" else "returns"
        raise Mistake(f"`{name}` is a {kind}, so it cannot learn {wanted}")


def _tags(estimator: Any) -> Any:
    with suppress(AttributeError, ImportError):
        return estimator.__sklearn_tags__()
    return None


def _steps(estimator: Any) -> list[tuple[str, Any]]:
    steps = estimator.steps if hasattr(estimator, "named_steps") else []
    return [(name, step) for name, step in steps if is_estimator(step)]


def _takes_missing_values(estimator: Any) -> bool:
    for _, step in _steps(estimator) or [("", estimator)]:
        if step is not estimator and _steps(step):
            takes = _takes_missing_values(step)
        else:
            tags = getattr(_tags(step), "input_tags", None)
            takes = _family(step) in DEFAULTS or getattr(tags, "allow_nan", False)
        if not takes or type(step).__module__.startswith("sklearn.impute"):
            return bool(takes)
    return True


def _family(estimator: Any) -> str | None:
    """The boosting library that an estimator's class stems from."""
    return next((own for own in map(library_of, type(estimator).__mro__) if own in DEFAULTS), None)


def _unset_seed(estimator: Any) -> str | None:
    own = parameters.of(estimator)
    if any(own.get(name) is not None for name in SEEDS):
        return None
    return next((name for name in SEEDS if name in own or _family(estimator)), None)


def _is_known_safe(value: Any) -> bool:
    if type(value).__name__ == "FunctionTransformer":
        return value.func is None
    is_type = inspect.isclass(value) and library_of(value) in ("numpy", "builtins")
    return is_type or not (callable(value) or is_estimator(value)) or library_of(value) in KNOWN
