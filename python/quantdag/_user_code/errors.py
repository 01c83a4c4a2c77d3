"""Puts exceptions into the engine's messages, and finds them again for the caller."""

import difflib
import traceback
from collections.abc import Iterable

from quantdag._user_code.packages import is_library_file

MOST_REMEMBERED = 16
MOST_FRAMES = 8

_raised: dict[str, BaseException] = {}


class Mistake(Exception):
    """Something wrong with a node's code or its answer, in words that need no traceback."""

    def __init__(self, message: str, advice: str | None = None, parameter: str | None = None):
        super().__init__(message)
        self.message, self.advice, self.parameter = message, advice, parameter


def unknown_parameter(owner: str, name: str, known: Iterable[str]) -> Mistake:
    known = sorted(known)
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    listed = ", ".join(known[:30]) + ", …" * (len(known) > 30)
    advice = f"did you mean `{close[0]}`?" if close else f"it takes {listed or 'none'}"
    return Mistake(f"`{owner}` has no parameter `{name}`", advice, name)


def worded(error: BaseException) -> str:
    """The exception and the user's own lines of its traceback. `original` can find it again."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not is_library_file(f.filename) and f.filename[:7] != "<frozen"]
    lines = [f"{type(error).__name__}: {error}".strip(": \n")]
    lines += [f"{f.filename}:{f.lineno}, in {f.name}: {f.line}" for f in own[-MOST_FRAMES:]]
    text = "\n    ".join(line.rstrip(": ") for line in lines)
    _raised.pop(text, None)
    _raised[text] = error
    for old in list(_raised)[:-MOST_REMEMBERED]:
        _raised.pop(old, None)
    return text


def original(message: str) -> BaseException | None:
    """The exception behind one of the engine's messages, if the user's code raised one."""
    found = [(text, error) for text, error in list(_raised.items()) if text in message]
    return max(found, key=lambda pair: len(pair[0]))[1] if found else None
