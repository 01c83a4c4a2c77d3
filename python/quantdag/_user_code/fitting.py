"""Fits an estimator on the rows that the engine chose, and applies it to others."""

import io
import pickle
import re
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from quantdag._user_code.errors import Mistake
from quantdag._user_code.estimators import Estimator, check_kind
from quantdag._user_code.parameters import signature

# Enough rows to learn a transformer's columns from.
FIRST_ROWS = 16
MOST_ROWS_RECHECKED = 512
# Sums in single precision differ between batches by less than these shares of a column's
# deviation and of a value itself.
ROUNDING = 5e-3, 2e-6


@dataclass
class Fitted:
    estimator: Any
    features: list[str]
    # For a classifier, how many there are.
    classes: int | None
    # For a transformer, the names of those that it gives.
    columns: list[str] | None

    def apply(self, x: Any, is_known_safe: bool) -> Any:
        """A row of results for each row of `x`."""
        if is_known_safe or len(x) < 2:
            return self._results(x)
        # Some earlier rows alone and in reverse must get what they get among the rest.
        count = 2 * len(x) // 3
        rows = np.arange(0, count, -(-count // MOST_ROWS_RECHECKED))[::-1]
        alone, results = self._results(x[rows]), self._results(x)
        allowed = ROUNDING[0] * np.ma.masked_invalid(results).std(axis=0).filled(0)
        if not np.isclose(alone, results[rows], ROUNDING[1], allowed, equal_nan=True).all():
            raise Mistake(
                f"`{self._name}` gives a row another result when the other rows of the call "
                "change, so it could see later ones",
                "learn what it needs in `fit`, draw no random numbers after that, and leave "
                "windows over time to a `function`",
            )
        return results

    @property
    def _name(self) -> str:
        return type(self.estimator).__name__

    def frame(self, x: Any) -> Any:
        return pd.DataFrame(x, columns=self.features, copy=False)

    def _results(self, x: Any) -> Any:
        if self.columns is not None:
            return self._matrix(
                self.estimator.transform(self.frame(x)), "transform", x, self.columns
            )
        if self.classes is None:
            return self._matrix(self.estimator.predict(self.frame(x)), "predict", x, [0])
        return self._probabilities(x, self.classes)

    def _probabilities(self, x: Any, classes: int) -> Any:
        estimator, rows, each = self.estimator, self.frame(x), range(classes)
        if hasattr(estimator, "predict_proba"):
            answer = estimator.predict_proba(rows)
            if classes == 2 and np.shape(answer)[1:] in ((), (1,)):
                second = self._matrix(answer, "predict_proba", x, [1])
                answer = np.hstack([1 - second, second])
            shares = self._matrix(answer, "predict_proba", x, each)
            if (shares < 0).any() or (np.abs(shares.sum(axis=1) - 1) > 0.02).any():
                raise Mistake(f"`{self._name}.predict_proba` gave rows that are not shares of 1")
        elif hasattr(estimator, "decision_function"):
            answer = estimator.decision_function(rows)
            if classes == 2 and np.shape(answer)[1:] in ((), (1,)):
                answer = np.column_stack([np.zeros(len(answer)), answer])
            margins = self._matrix(answer, "decision_function", x, each)
            odds = np.exp(margins - margins.max(axis=1, keepdims=True))
            shares = odds / odds.sum(axis=1, keepdims=True)
        else:
            predicted = self._matrix(estimator.predict(rows), "predict", x, [0])
            if not np.isin(predicted, each).all():
                raise Mistake(
                    f"`{self._name}.predict` gave something other than the classes of `y`"
                )
            return (predicted == np.arange(classes)).astype(float)
        order = getattr(estimator, "classes_", None)
        return shares if order is None else np.ascontiguousarray(shares[:, np.argsort(order)])

    def _matrix(self, answer: Any, method: str, x: Any, columns: Any) -> Any:
        matrix = _numbers(answer, f"{self._name}.{method}")
        if matrix.shape != (len(x), len(columns)):
            raise Mistake(
                f"`{self._name}.{method}` gave the shape {np.shape(answer)} where "
                f"{(len(x), len(columns))} was expected"
            )
        return matrix


def fit(estimator: Estimator, purpose: str, training: Any, seed: int) -> Fitted:
    x, features, y, classes, weights = training
    is_model = purpose != "transformer"
    if purpose == "model":
        check_kind(estimator.template, "classifier" if classes else "regressor")
    # The boosting libraries refuse these characters in names.
    names = _distinct([re.sub(r'[][{}<>,:"]', "_", name) for name in features])
    fitted = Fitted(estimator.fresh(seed), names, classes, None)
    first = fitted.frame(x[:FIRST_ROWS].copy())
    arguments = [] if y is None else [y.astype(np.int64) if classes else y]
    keywords = {} if weights is None else {estimator.weight_argument() or "": weights}
    if y is None and "y" in signature(fitted.estimator.fit):
        arguments = [None]
    fitted.estimator.fit(fitted.frame(x), *arguments, **keywords)
    if not is_model:
        fitted.columns = _columns(fitted.estimator, first, names)
    return fitted


def _columns(transformer: Any, rows: Any, features: list[str]) -> list[str]:
    answer, name = transformer.transform(rows), type(transformer).__name__
    width = _numbers(answer, f"{name}.transform").shape[1]
    if width == 0:
        raise Mistake(f"`{name}` kept no columns")
    names = list(getattr(answer, "columns", []))
    if not any(isinstance(own, str) for own in names):
        try:
            names = list(transformer.get_feature_names_out())
        except (AttributeError, TypeError):  # it, or a step of it, names none
            names = features
    if len(names) != width:
        names = [f"{name.lower()}{position}" for position in range(width)]
    return _distinct([str(own) for own in names])


def _numbers(answer: Any, method: str) -> Any:
    dense = answer.toarray() if hasattr(answer, "toarray") else answer
    try:
        matrix = np.asarray(dense, dtype=float)
    except (TypeError, ValueError) as error:
        raise Mistake(f"`{method}` did not give numbers: {error}") from None
    if matrix.ndim not in (1, 2):
        raise Mistake(f"`{method}` gave a {type(answer).__name__}, not a row for each row")
    return np.ascontiguousarray(matrix[:, None] if matrix.ndim == 1 else matrix)


def _distinct(names: list[str]) -> list[str]:
    """The columns of 0 and 1 that stand for a category all have its name."""
    found: dict[str, None] = {}
    for name in names:
        own, count = name, 1
        while own in found:
            count += 1
            own = f"{name}_{count}"
        found[own] = None
    return list(found)


def _defined(label: str) -> Any:
    raise pickle.UnpicklingError(f"only its pipeline knows {label}")


def dumps(fitted: Fitted, definitions: dict[str, Any]) -> bytes:
    """The user's classes and functions are stored as labels, since the key covers their code.

    A copy of a class would overwrite the methods of the user's own when it is loaded.
    """
    labels = {id(value): label for label, value in definitions.items()}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            label = labels.get(id(value))
            return (_defined, (label,)) if label else super().reducer_override(value)

    try:
        Pickler(file := io.BytesIO()).dump(fitted)
    except (TypeError, pickle.PicklingError) as error:
        name = type(fitted.estimator).__name__
        raise Mistake(f"the fitted `{name}` cannot be pickled, and so not kept: {error}") from None
    return file.getvalue()


def loads(state: bytes, definitions: dict[str, Any]) -> Fitted:
    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return definitions.__getitem__ if found is _defined else found

    fitted: Fitted = Unpickler(io.BytesIO(state)).load()
    return fitted
