"""A row of results, and its line of Markdown."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from suite.process import FAILURES

HEADERS = [
    "Row", "Work", "quantdag", "Against", "Its time", "Ratio", "Target", "Met",
    "Memory: ours / its", "Score: ours / its", "Notes",
]  # fmt: skip


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    memory: int
    score: str = ""


@dataclass
class Row:
    """The ratio is the other's time over ours, or ours over the other's if it has a ceiling."""

    work: str
    ours: Timing | None = None
    other: Timing | None = None
    at_least: float | None = None
    at_most: float | None = None
    size: tuple[int, int] | None = None
    """Some bytes that were used, and their limit."""
    seconds: tuple[float, float] | None = None
    """Some time that was taken, and its limit."""
    ratio: float | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.ours and self.other:
            speedup = self.other.seconds / self.ours.seconds
            self.ratio = 1 / speedup if self.at_most else speedup

    def targets(self) -> list[tuple[str, bool | None]]:
        """Each target, and whether it is met, if that was measured."""
        ratio, targets = self.ratio, []
        if self.at_least:
            targets.append((f"≥ {self.at_least:g}×", ratio >= self.at_least if ratio else None))
        if self.at_most:
            targets.append((f"≤ {self.at_most:g}×", ratio <= self.at_most if ratio else None))
        if self.size:
            targets.append((f"< {megabytes(self.size[1])}", self.size[0] < self.size[1]))
        if self.seconds:
            targets.append((f"< {duration(self.seconds[1])}", self.seconds[0] < self.seconds[1]))
        return targets

    def cells(self) -> list[str]:
        sides, targets = [self.ours, self.other], self.targets()
        ours, other = (duration(side.seconds) if side else "" for side in sides)
        return [
            self.work,
            ours,
            self.other.name if self.other else "",
            other,
            f"{self.ratio:.2f}×" if self.ratio else "",
            ", ".join(text for text, _ in targets),
            ", ".join({True: "yes", False: "**no**", None: "?"}[met] for _, met in targets),
            " / ".join(megabytes(side.memory) for side in sides if side),
            " / ".join(side.score for side in sides if side and side.score),
            "; ".join(self.notes),
        ]


Rows = dict[str, Callable[[], Row]]


def median(timings: Iterable[Timing]) -> Timing:
    """The run in the middle by time, with the most memory that any run took."""
    runs = sorted(timings, key=lambda timing: timing.seconds)
    return replace(runs[len(runs) // 2], memory=max(run.memory for run in runs))


def fastest_peer(peers: Mapping[str, Callable[[], Timing]]) -> tuple[Timing | None, list[str]]:
    """Times every peer. The slower ones and those that fail become notes."""
    timings, notes = [], []
    for name, measure in peers.items():
        try:
            timings.append(measure())
        except FAILURES as failure:
            notes.append(f"{name} did not run ({failure})")
    timings.sort(key=lambda timing: timing.seconds)
    slower = [f"{timing.name} {duration(timing.seconds)}" for timing in timings[1:]]
    return (timings[0] if timings else None), slower + notes


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} KB"


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"
