"""Estimators and transformers as nodes, against scikit-learn by hand on the same folds."""

import os
import threading
import traceback

import numpy as np
import pytest
import quantdag as qd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import bars
from user_support import TEST, TRAIN, of_symbol, run, with_model, with_transformer


def by_hand(horizon=1):
    """One symbol's features and forward returns, and each fold's purged training and test rows."""
    own = of_symbol(bars())
    x = np.column_stack([own.close / own.open - 1, own.high / own.low - 1])
    forward = (own.close.shift(-horizon) / own.close - 1).to_numpy()
    starts = range(TRAIN, len(own), TEST)
    return x, forward, [(slice(0, at - horizon), slice(at, at + TEST)) for at in starts]


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize(
    "model",
    [
        scaled(LogisticRegression(C=0.5)),
        RandomForestClassifier(5, random_state=3),
        LGBMClassifier(n_estimators=5, min_child_samples=5, verbose=-1),
        scaled(LinearSVC(random_state=0)),
    ],
)
def test_a_classifier_equals_the_same_fits_by_hand(model):
    result = run(with_model(model), set={"target.horizon": 5})
    x, forward, folds = by_hand(5)
    expected = []
    for train, test in folds:
        fitted = clone(model).fit(x[train], forward[train] >= 0)
        if hasattr(fitted, "predict_proba"):
            expected += list(fitted.predict_proba(x[test])[:, 1])
        else:
            expected += list(1 / (1 + np.exp(-fitted.decision_function(x[test]))))
    np.testing.assert_allclose(of_symbol(result.table("model")).p_up, expected, atol=1e-9)
    assert result.nodes["model"]["fits"] == 4
    assert result.verdict != "unverified"


def test_a_weighted_regressor_equals_the_same_fits_by_hand():
    result = run(with_model(scaled(Ridge(2.0)), "regressor", sample_weight="abs(label)"))
    x, forward, folds = by_hand()
    expected = []
    for train, test in folds:
        weights = np.abs(forward[train]) / np.abs(forward[train]).mean()
        fitted = scaled(Ridge(2.0)).fit(x[train], forward[train], ridge__sample_weight=weights)
        expected += list(fitted.predict(x[test]))
    np.testing.assert_allclose(of_symbol(result.table("model")).score, expected, atol=1e-9)


def test_a_transformer_is_fitted_on_the_training_rows():
    result = run(with_transformer(scaled(PCA()), pca__n_components=1))
    x, _, folds = by_hand()
    parts = [scaled(PCA(1)).fit(x[: test.start]).transform(x[test]) for _, test in folds]
    found = of_symbol(result.table("mine")).pca0
    np.testing.assert_allclose(np.abs(found), np.abs(np.concatenate(parts)[:, 0]), atol=1e-9)


def test_a_transformer_can_learn_from_labels():
    table = run(with_transformer(SelectKBest(k=1), labels="target")).table("mine", fold=0)
    assert len({"change", "range"} & set(table.columns)) == 1


def test_a_set_parameter_is_the_same_model_as_one_that_was_passed():
    run(with_model(DecisionTreeClassifier(max_depth=2)))
    for model in (DecisionTreeClassifier(max_depth=9), DecisionTreeClassifier):
        result = run(with_model(model), set={"model.max_depth": 2})
        assert result.nodes["model"]["fits"] == 0
    assert run(with_model(model), set={"model.max_depth": 3}).nodes["model"]["fits"] == 4


def test_parameters_and_whole_estimators_can_be_swept():
    pipeline = with_model(scaled(LogisticRegression()))
    board = run({**pipeline, "sweep": {"model.logisticregression__C": [1e-3, 10]}}).leaderboard
    assert len(board) == 2 and board["model.logisticregression__C"].nunique() == 2
    models = [LogisticRegression(C=2), DecisionTreeClassifier(max_depth=2), "naive_bayes"]
    text = str(run({**pipeline, "sweep": {"model.model": models}}))
    assert "DecisionTreeClassifier" in text and "naive_bayes" in text


def test_a_tuner_draws_whole_numbers_for_counts_and_fractions_for_the_rest():
    pipeline = with_model(DecisionTreeClassifier())
    space = {"model.max_depth": {"min": 1, "max": 4}, "model.ccp_alpha": {"min": 0, "max": 1}}
    tuner = {"kind": "tune", "input": "model", "space": space, "method": "random", "trials": 4}
    pipeline["nodes"]["tuned"] = tuner
    pipeline["nodes"]["trade"]["input"] = "tuned"
    trials = run(pipeline).table("tuned", "trials")
    assert set(trials["model.max_depth"].astype(float)) <= {1, 2, 3, 4}
    assert (trials["model.ccp_alpha"].astype(float) % 1 != 0).all()


def test_estimators_are_members_and_the_top_of_a_stack():
    pipeline = with_model(scaled(LogisticRegression()))
    nodes = pipeline["nodes"]
    nodes["other"] = {**nodes["model"], "model": "naive_bayes"}
    nodes["stack"] = {"kind": "ensemble", "input": ["model", "other"], "method": "stack"}
    nodes["trade"]["input"] = "stack"
    ours = run(pipeline).table("stack").p_up
    theirs = run(pipeline, set={"stack.model": LogisticRegression(tol=1e-10)}).table("stack").p_up
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    top = {"model": LogisticRegression(), "C": 1e4}
    assert (run(pipeline, set={"stack.model": top}).table("stack").p_up - ours).abs().max() > 0.01


def test_an_estimator_has_importances_and_feeds_another_model():
    pipeline = with_model(scaled(LogisticRegression()))
    nodes = pipeline["nodes"]
    nodes["why"] = {"kind": "importance", "input": "model"}
    nodes["second"] = {**nodes["model"], "input": ["ta", "model"]}
    result = run(pipeline)
    assert set(result.table("why")["feature"]) == {"change", "range"}
    assert result.table("second").score.notna().all()


class Noisy:
    """It has no `get_params`, and draws from the global generator."""

    def __init__(self, spread=0.2):
        self.spread = spread

    def fit(self, x, y):
        self.share = 0.5 + np.random.uniform(-self.spread, self.spread)

    def predict_proba(self, x):
        return np.full(len(x), self.share)


@pytest.mark.parametrize("model", [RandomForestClassifier(3), Noisy()])
def test_unset_seeds_follow_the_pipelines(model):
    def scores(cache, jobs, **changes):
        return run(with_model(model), cache=cache, jobs=jobs, set=changes).table("model").score

    first = scores("one", 1)
    assert first.equals(scores("two", 3))
    assert not first.equals(scores("one", 1, seed=1))
    assert not first.equals(scores("one", 1, **{"model.seeds": 2}))


def test_boosters_leave_no_files_and_print_nothing(capfd):
    for model in (CatBoostClassifier(iterations=3), LGBMClassifier(n_estimators=3)):
        assert run(with_model(model, class_weight="balanced")).nodes["model"]["fits"] == 4
    assert capfd.readouterr().out == ""
    assert os.listdir() == ["cache"]


def test_a_warning_of_every_fit_is_shown_once():
    with pytest.warns(ConvergenceWarning) as caught:
        run(with_model(MLPClassifier(2, max_iter=1)))
    assert [one.category for one in caught].count(ConvergenceWarning) == 1


def test_a_request_for_every_core_becomes_one_thread():
    class Threads(BaseEstimator):
        def __init__(self, n_jobs=None):
            self.n_jobs = n_jobs

        def fit(self, x, y):
            return self

        def predict(self, x):
            return np.full(len(x), self.n_jobs)

    for asked, given in [(-1, 1), (3, 3)]:
        assert set(run(with_model(Threads(asked), "regressor")).table("model").score) == {given}


def test_rows_with_gaps_go_only_to_estimators_that_take_them():
    gaps = {"ta.columns.gap": "log(close / open - 1)"}
    for model, is_whole in [
        (LogisticRegression(), False),
        (make_pipeline(StandardScaler(), SimpleImputer(), LogisticRegression()), True),
        (LGBMClassifier(n_estimators=2), True),
    ]:
        assert run(with_model(model), set=gaps).table("model").score.notna().all() == is_whole


def test_an_earlier_fit_is_left_behind_and_left_alone():
    x, forward, _ = by_hand()
    warm = RandomForestClassifier(3, warm_start=True)
    fitted = clone(warm).fit(x, forward > 0)
    trees = list(fitted.estimators_)
    scores = [run(with_model(own), cache=f"c{id(own)}").table("model") for own in (warm, fitted)]
    assert scores[0].equals(scores[1])
    assert fitted.estimators_ == trees and not hasattr(warm, "estimators_")
    with pytest.raises(qd.PipelineError, match="may have seen the test rows"):
        run(with_model(FrozenEstimator(fitted)))


@pytest.mark.parametrize(
    "peek", [lambda x: x - x.mean(), lambda x: x.shift(-1).fillna(0), lambda x: x.rank()]
)
def test_a_result_that_depends_on_other_rows_is_refused(peek):
    step = FunctionTransformer(peek)
    for pipeline in (with_transformer(step), with_model(make_pipeline(step, LogisticRegression()))):
        with pytest.raises(qd.TaskError, match="could see later ones"):
            run(pipeline)


def test_a_step_that_treats_each_row_alone_is_accepted():
    model = make_pipeline(FunctionTransformer(lambda x: x[["range"]] * 2), LogisticRegression())
    assert run(with_model(model)).nodes["model"]["fits"] == 4


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        (with_model(KNeighborsClassifier(), class_weight="balanced"), "takes no sample weights"),
        (with_model(LogisticRegression(), max_itr=3), "did you mean `max_iter`"),
        (with_model(LGBMClassifier(), trees=3), "has no parameter `trees`"),
        (with_model(Ridge()), "is a regressor"),
        (with_model(StandardScaler()), "has no `predict`"),
        (with_transformer(Ridge()), "has no `transform`"),
    ],
)
def test_mistakes_are_found_before_anything_runs(pipeline, words):
    with pytest.raises(qd.PipelineError, match=words):
        run(pipeline)
    assert not os.path.exists("cache")


class Faulty(BaseEstimator):
    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, x, y):
        self.lock_ = threading.Lock() if self.fault == "lock" else None
        return self

    def predict_proba(self, x):
        if self.fault == "raise":
            raise KeyError("on purpose")
        return np.ones((len(x), 3 if self.fault == "shape" else 2))


@pytest.mark.parametrize(
    ("fault", "words"), [("lock", "cannot be pickled"), ("shape", "shape"), (None, "shares of 1")]
)
def test_a_bad_answer_is_explained(fault, words):
    with pytest.raises(qd.TaskError, match=words):
        run(with_model(Faulty(fault)))


def test_an_exception_in_predict_keeps_its_traceback():
    with pytest.raises(qd.TaskError, match="KeyError: 'on purpose'") as caught:
        run(with_model(Faulty("raise")))
    cause = caught.value.__cause__
    assert isinstance(cause, KeyError)
    assert traceback.extract_tb(cause.__traceback__)[-1].name == "predict_proba"
