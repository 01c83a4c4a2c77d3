"""An exported model scores one new bar, as a whole process with an empty cache."""

import json
from functools import partial
from pathlib import Path

from suite import generate, process
from suite.programs import JOBS, WORKLOADS, Programs
from suite.table import Row, Rows, Timing, median, megabytes

RECENT_BARS = 5
REPEATS = 5


def new_bar(programs: Programs, symbols: int, limit: float) -> Row:
    """The model of factors.yaml, exported one bar ago. Its score must be the pipeline's."""
    symbols, bars = programs.sized(symbols, min(symbols, 60)), programs.sized(4_000, 400)
    with programs.folder() as folder:
        (folder / "old").mkdir()
        recent = []
        for number in range(symbols):
            path = folder / "new" / f"S{number}.csv"
            generate.write_bars(path, bars, seed=number)
            header, *lines = path.read_text().splitlines(keepends=True)
            (folder / "old" / path.name).write_text(header + "".join(lines[:-1]))
            recent += [f"S{number},{line}" for line in lines[-RECENT_BARS:]]
        (folder / "recent.csv").write_text(f"Symbol,{header}" + "".join(recent))
        first_test = lines[2 * bars // 3].partition(",")[0]
        pipeline: list[str | Path] = [WORKLOADS / "factors.yaml", "--set=prices.universe=null"]
        pipeline.append(f"--set=split.test={first_test}")
        if symbols == 1:  # its labels have no z-score, and are too small for those penalties
            alone = "target.normalize=null", "model.alpha=0", "model.lambda=1"
            pipeline += [f"--set={own}" for own in alone]

        def call(*arguments: str | Path) -> process.Finished:
            return process.run([programs.binary(), *arguments, "--json", f"--jobs={JOBS}"], folder)

        def timing(name: str, done: process.Finished) -> Timing:
            scores = [own["score"] for own in json.loads(done.stdout)["predictions"]]
            return Timing(name, done.seconds, done.memory, f"{sum(map(abs, scores)):.12g}")

        size = json.loads(call("export", *pipeline, "--set=prices.path=old/*.csv").stdout)["bytes"]
        whole = timing("the pipeline", call("predict", *pipeline, "--set=prices.path=new/*.csv"))
        from_model = "predict", "--model=model.qd", "--set=prices.path=recent.csv"
        ours = median(
            timing("quantdag", call(*from_model, f"--cache=empty{repeat}"))
            for repeat in range(REPEATS)
        )
    if ours.score != whole.score:
        raise process.Failed(f"the scores add up to {ours.score}, not {whole.score}")
    work = f"Alpha158, 200 trees and a top-50 book on {symbols} × {bars:,} bars: one new bar"
    notes = [f"the model file has {megabytes(size)}", "the pipeline's fit is cached"]
    return Row(work, ours, whole, seconds=(ours.seconds, limit), notes=notes)


def rows(programs: Programs) -> Rows:
    return {
        "market": partial(new_bar, programs, 500, 1.0),
        "one_symbol": partial(new_bar, programs, 1, 0.03),
    }
