"""Python gives what the command line gives, bit for bit, and the wheel holds the command."""

import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import quantdag as qd
from support import (
    ENDLESS,
    PACKAGED,
    bars,
    command,
    experiment,
    finish,
    printed,
    tasks_run,
    write_project,
)


def bits(metrics):
    return {
        name: None if value is None or math.isnan(value) else float(value).hex()
        for name, value in metrics.items()
    }


def test_a_frame_and_a_dict_give_the_scores_and_the_tables_of_the_files():
    write_project()
    theirs = printed("run", "--cache=other", "--set=trade.cost_bps=2.5")
    ours = qd.run(experiment(), data={"prices": bars()}, set={"trade.cost_bps": 2.5})

    assert ours.nodes["model"]["fits"] == theirs["nodes"]["model"]["fits"] > 0
    scores = theirs["variants"][0]["metrics"]
    assert list(ours.metrics) == list(scores)
    for node, own in scores.items():
        assert bits(ours.metrics[node]) == bits(own["overall"])
        for symbol, metrics in ours.configurations[0].metrics_by_symbol[node].items():
            assert bits(metrics) == bits(own["symbols"][symbol])
    assert ours.verdict == theirs["evidence"]["verdict"]
    assert ours.sentence == theirs["evidence"]["sentence"]
    luck = [found["configurations"][0]["luck"] for found in (ours.evidence, theirs["evidence"])]
    assert luck[0] == luck[1]

    for node, table in [("prices", None), ("model", None), ("trade", None), ("trade", "trades")]:
        chosen = [f"--table={table}"] if table else []
        options = ["--cache=other", "--set=trade.cost_bps=2.5", "--to=shown.parquet", *chosen]
        command("show", "pipeline.yaml", node, *options)
        shown = ours.table(node, table, library="arrow").to_pydict()
        assert shown == pq.read_table("shown.parquet").to_pydict()
        assert len(shown["symbol"]) > 0


def test_the_cache_the_records_and_the_trial_count_are_shared():
    write_project()
    first = printed("run", "--tag=before")
    again = qd.run()
    assert tasks_run(again.nodes) == 0
    assert again.record == first["record"]

    deeper = qd.run("pipeline.yaml", set={"model.max_depth": 3}, tag="after")
    deeper.table("trade")
    assert deeper.evidence["trials"] == first["evidence"]["trials"] + 1
    theirs = printed("run", "--set=model.max_depth=3")
    assert tasks_run(theirs["nodes"]) == 0
    assert theirs["evidence"] == deeper.evidence

    assert qd.compare("before", "after").evidence == printed("compare", "before", "after")
    assert qd.runs(library="arrow").to_pylist() == printed("runs")
    assert list(qd.runs(cache="empty")) == list(qd.runs())
    difference = qd.diff(again, deeper)
    assert difference == printed("diff", "before", "after")
    assert repr(difference) == command("diff", "before", "after").stdout.rstrip()
    assert qd.reproduce(deeper) == command("runs", "after", "--yaml").stdout


def test_plan_audit_and_predict_agree():
    write_project()
    assert qd.plan().nodes == printed("plan")["nodes"]
    assert not Path("cache").exists()

    audit = qd.audit(cuts=1)
    assert audit and audit.cuts
    assert audit.sentence == command("audit", "--cuts=1").stdout.strip()

    latest = qd.predict()
    theirs = pd.DataFrame(printed("predict", "--cache=other")["predictions"])
    columns = ["symbol", "time", "score", "target_weight"]
    assert latest[columns].to_dict() == theirs[columns].to_dict()
    with pytest.raises(qd.StaleDataError, match="older than 3d: AAA ends on 2020-12-29"):
        qd.predict(max_age=pd.Timedelta(days=3))


def test_a_model_gives_the_predictions_orders_and_review_of_the_command_line():
    write_project()
    frame = bars()
    past, recent = frame[frame["date"] <= "2020-12-21"], frame[frame["date"] >= "2020-12-18"]
    assert qd.export(experiment(), data={"prices": past})["last_bar"] == "2020-12-21"
    recent.to_csv("recent.csv", index=False)
    Path("book.csv").write_text("symbol,shares\nAAA,-7\n")
    ours = {"model": "model.qd", "data": {"prices": recent}}
    theirs = ["predict", "--model=model.qd", "--set=prices.path=recent.csv"]
    expected = printed(*theirs, "--capital=9000", "--holdings=book.csv")

    latest = qd.predict(**ours)
    assert list(latest["score"]) == [own["score"] for own in expected["predictions"]]
    assert list(latest["score"]) == list(qd.predict()["score"])
    for held in [{"AAA": -7}, pd.Series({"AAA": -7}), Path("book.csv")]:
        orders, cash = qd.orders(**ours, capital=9000, holdings=held)
        assert orders.to_dict("records") == expected["orders"] != []
        assert cash == expected["cash"]
    settled = qd.orders(**ours, capital=9000, holdings=dict(zip(orders.symbol, orders.after)))
    assert settled.table.empty and list(settled.table) == list(orders)
    assert qd.review(**ours) == printed(*theirs, "--review")["reviews"]

    with pytest.raises(qd.PipelineError, match="`data` has `price`"):
        qd.predict(model="model.qd", data={"price": recent})
    with pytest.raises(qd.PipelineError, match="takes no pipeline"):
        qd.predict("pipeline.yaml", model="model.qd")


def test_a_wrong_pipeline_has_the_same_message():
    write_project()
    Path("pipeline.yaml").write_text(Path("pipeline.yaml").read_text().replace("trees", "tres", 2))
    done = command("run", check=False)
    with pytest.raises(qd.PipelineError) as raised:
        qd.run()
    assert done.returncode == 2
    assert "did you mean" in done.stderr
    assert done.stderr.split() == ["error:", *str(raised.value).split()]


def test_the_packaged_command_has_the_exit_codes():
    write_project()
    assert command("--version", program=PACKAGED).stdout == f"quantdag {qd.__version__}\n"
    assert command("rnu", program=PACKAGED, check=False).returncode == 2
    Path("bars.csv").write_text("nothing\n")
    assert command("run", program=PACKAGED, check=False).returncode == 1


def test_ctrl_c_ends_the_packaged_command():
    write_project()
    changes = [f"--set={path}={value}" for path, value in ENDLESS.items()]
    process = subprocess.Popen([*PACKAGED, "run", "-v", *changes], stderr=subprocess.PIPE)
    assert process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in finish(process)[1]
    assert process.returncode == -signal.SIGINT


def test_the_pieces_of_a_cluster_run_start_the_packaged_command(monkeypatch):
    write_project()
    stand_ins = {
        "sbatch": """
            import os, subprocess, sys
            script = next(at for at, word in enumerate(sys.argv) if word.endswith(".sh"))
            environment = {**os.environ, "SLURM_ARRAY_TASK_ID": "1"}
            subprocess.run(["sh", *sys.argv[script:]], env=environment)
            print(7)""",
        "squeue": "",
    }
    Path("bin").mkdir()
    for name, code in stand_ins.items():
        lines = [f"#!{sys.executable}", *map(str.strip, code.splitlines())]
        Path("bin", name).write_text("\n".join(lines))
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    done = command("run", "--executor=slurm", "--pieces=1", "--json", program=PACKAGED)
    model = json.loads(done.stdout)["nodes"]["model"]
    assert model["fits"] == 0 and model["cached"] > 0
