"""How time and memory grow: direction.yaml on synthetic bars, against a tenth of the work."""

from collections.abc import Callable
from functools import partial
from typing import Any

from suite.experiments import DIRECTION
from suite.programs import Programs, Run
from suite.table import Row, Rows, Timing

GROWTH_LIMIT = 12
GIGABYTE = 10**9
Changes = dict[str, Any]


def synthetic(**parameters: Any) -> Changes:
    return {"prices": {"kind": "fetch", "source": "synthetic", "signal": 0.1, **parameters}}


def growth(
    programs: Programs,
    count: int,
    unit: str,
    run: Callable[[int, Changes], Run],
    changes: Changes,
    memory_limit: int | None = None,
) -> Row:
    changes = {"model.trees": programs.sized(20, 2), **changes}

    def cold(count: int) -> Timing:
        done = run(count, changes)
        return done.timing(f"{done.count('fits'):,}", f"{count:,} {unit}")

    tenth, whole = (programs.repeated(partial(cold, own)) for own in (count // 10, count))
    settings = ", ".join(f"{name} {value}" for name, value in changes.items()).replace("'", "")
    return Row(
        f"direction.yaml on {count:,} {unit}",
        whole,
        tenth,
        at_most=GROWTH_LIMIT,
        size=(whole.memory, memory_limit) if memory_limit else None,
        notes=[settings, "fits"],
    )


def over_symbols(programs: Programs, changes: Changes, memory_limit: int) -> Row:
    bars = programs.sized(5_000, 1_050)

    def run(count: int, changes: Changes) -> Run:
        return programs.cold(DIRECTION, synthetic(symbols=count, bars=bars) | changes)

    unit = f"symbols of {bars:,} bars"
    return growth(programs, programs.sized(500, 10), unit, run, changes, memory_limit)


def over_bars(programs: Programs) -> Row:
    def run(count: int, changes: Changes) -> Run:
        return programs.cold(DIRECTION, synthetic(interval="1m", bars=count) | changes)

    window = programs.sized(20_000, 400)
    changes = {"split": {"train": window, "test": window, "window": "rolling"}}
    count = programs.sized(5_000_000, 8_000)
    return growth(programs, count, "minute bars", run, changes, 4 * GIGABYTE)


def over_variants(programs: Programs) -> Row:
    bars = programs.sized(5_000, 1_050)

    def run(count: int, changes: Changes) -> Run:
        sweep = {"model.learning_rate": [(100 + step) / 1000 for step in range(count)]}
        pipeline = programs.write_pipeline("sweep", {"extends": str(DIRECTION), "sweep": sweep})
        return programs.cold(pipeline, synthetic(bars=bars) | changes)

    return growth(programs, programs.sized(200, 10), f"variants of {bars:,} bars", run, {})


def rows(programs: Programs) -> Rows:
    pooled = {"scope": "pooled", "split": {"train": 1000, "test": 1000}}
    return {
        "symbols": partial(over_symbols, programs, {}, GIGABYTE),
        "pooled": partial(over_symbols, programs, pooled, 4 * GIGABYTE),
        "bars": partial(over_bars, programs),
        "variants": partial(over_variants, programs),
    }
