"""Code that a pipeline file names by its import path, from Python and from the command."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import quantdag as qd
from support import PACKAGED, bars, command, finish, start, tasks_run
from user_support import run, with_features, with_model

MODULE = """
from pathlib import Path
from sklearn.linear_model import LogisticRegression
from sizes import WINDOW

Path("imported").touch()

def momentum(frame):
    print("this must not reach the JSON")
    return frame.close.pct_change(WINDOW)

def model(strength=1.0):
    return LogisticRegression(C=strength)
"""
ALLOW = "--allow-commands"


def write(pipeline, folder="study", window=2):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "mine.py").write_text(MODULE)
    Path(folder, "sizes.py").write_text(f"WINDOW = {window}")
    bars().to_csv(Path(folder, "bars.csv"), index=False)
    pipeline["nodes"]["prices"]["path"] = "bars.csv"
    Path(folder, "p.yaml").write_text(json.dumps(pipeline))
    return f"{folder}/p.yaml"


def printed(*arguments):
    return json.loads(command(*arguments, ALLOW, "--json", program=PACKAGED).stdout)


def test_nothing_is_imported_without_leave():
    file = write(with_features("mine.momentum"))
    for word in ("run", "plan", "audit"):
        done = command(word, file, program=PACKAGED, check=False)
        assert done.returncode == 2 and ALLOW in done.stderr
    command("graph", file, program=PACKAGED)
    for pipeline in (file, with_model("sklearn.svm.SVC")):
        with pytest.raises(qd.PipelineError, match="allow_commands=True"):
            run(pipeline)
    assert not os.path.exists("imported")


def test_a_file_cannot_reach_a_fit_that_an_allowed_run_cached():
    file = write(with_model("sklearn.naive_bayes.GaussianNB"))
    qd.run(file, allow_commands=True)
    for call in (qd.run, qd.predict, lambda file: qd.show(file, "model")):
        with pytest.raises(qd.PipelineError, match="runs the Python code"):
            call(file)
    with pytest.raises(qd.PipelineError, match="not an import path"):
        qd.run(file, set={"model.model": "<GaussianNB()>"})


def test_modules_beside_the_file_are_read_as_they_are_now():
    def first(file):
        table = qd.run(file, allow_commands=True).table("mine")
        return int(table.close.notna().to_numpy().argmax())

    assert first(write(with_features("mine.momentum"), window=2)) == 2
    assert first(write(with_features("mine:momentum"), window=3)) == 3
    assert first(write(with_features("mine.momentum"), "other", window=4)) == 4
    assert first("study/p.yaml") == 3


def test_the_command_and_python_share_results_and_audits():
    pipeline = with_features("mine.momentum")
    pipeline["nodes"]["model"] = with_model("mine.model", input="mine", strength=3)["nodes"][
        "model"
    ]
    file = write(pipeline)
    assert not printed("run", file)["variants"][0]["unverified"]
    assert tasks_run(qd.run(file, allow_commands=True).nodes) == 0
    why = printed("plan", file, "--set", "model.strength=4")["nodes"]["model"]["why"]
    assert "C 3 → 4" in why


def test_a_cached_run_does_not_import_an_installed_estimator():
    file = write(with_model("lightgbm.LGBMClassifier", n_estimators=2))
    code = f"""
        result = qd.run({file!r}, allow_commands=True, set={{"prices.end": "%s"}})
        print(result.nodes["model"]["ran"] > 0, "lightgbm" in sys.modules)
    """
    ends = ["2020-11-02", "2020-11-02", "2020-11-03"]
    outputs = [finish(start(code % end))[0] for end in ends]
    assert outputs == ["True True\n", "False False\n", "True True\n"]


def test_ctrl_c_ends_the_command_within_a_function():
    file = write(with_features("endless.f"))
    Path("study/endless.py").write_text("def f(frame):\n    print('in')\n    while True: pass")
    arguments = [*PACKAGED, "run", file, ALLOW]
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    assert "in" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    finish(process)
    assert process.returncode in (130, -signal.SIGINT)


@pytest.mark.parametrize("scope", ["symbol", "pooled"])
def test_shards_share_out_the_fits(scope):
    file = write({**with_model("mine.model"), "scope": scope})
    pieces = [printed("run", file, "--shard", f"{piece}/2") for piece in (1, 2)]
    each = 2 if scope == "symbol" else 1
    assert [piece["nodes"]["model"]["fits"] for piece in pieces] == [each, each]
    assert printed("run", file)["nodes"]["model"]["fits"] == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent.f", "there is no module `absent`"),
        ("mine.absent", "`mine` has no `absent`"),
        ("momentum", "not an import path"),
        ("broken.f", "ZeroDivisionError"),
    ],
)
def test_a_wrong_import_is_explained(name, words):
    file = write(with_features(name))
    Path("study/broken.py").write_text("1 / 0")
    with pytest.raises(qd.PipelineError, match=words) as caught:
        qd.run(file, allow_commands=True)
    assert isinstance(caught.value.__cause__, ZeroDivisionError) == (name == "broken.f")
