"""Keeps calls on the engine's threads from disturbing each other, and sees what they read."""

import functools
import os
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from quantdag._user_code.notes import NETWORK
from quantdag._user_code.packages import is_library_file

# Libraries read their settings there, and code counts in a key in another way.
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
CODE_ENDINGS = (".py", ".pyc")

_turn = threading.Lock()
# For the thread whose turn it is: the files that it has read, and those that it has written.
_watched: dict[int, tuple[set[str], set[str]]] = {}


class Workers:
    """The process as it is set up while any run's workers call Python."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: set[object] = set()
        self._undo = ExitStack()
        self._modules = 0
        self._pools: Any = None

    def join(self, user: object) -> None:
        """Call it again after an import, which may have loaded another pool of threads."""
        from threadpoolctl import ThreadpoolController

        with self._lock:
            is_first, has_imported = not self._users, self._modules != len(sys.modules)
            self._users.add(user)
            if has_imported:
                self._modules, self._pools = len(sys.modules), ThreadpoolController()
            if is_first:
                # Libraries change the filters and put them back, which threads can get out of order.
                self._undo.enter_context(warnings.catch_warnings())
                warnings.showwarning = _each_once(warnings.showwarning)
            if is_first or has_imported:
                self._undo.enter_context(self._pools.select(user_api="blas").limit(limits=1))

    def leave(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if not self._users:
                self._undo.close()

    def one_thread(self) -> Any:
        """OpenMP keeps its limit for each thread that calls it."""
        return self._pools.select(user_api="openmp").limit(limits=1)


WORKERS = Workers()


def _each_once(show: Callable[..., None]) -> Callable[..., None]:
    """An estimator that does not converge would say so in every fold of every symbol."""
    shown = set()

    def once(message: object, *place: Any, **more: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            show(message, *place, **more)

    return once


@contextmanager
def alone(
    seed: int, reads: set[str], writes: set[str], check: Callable[[], None]
) -> Iterator[None]:
    """Code that may share state runs one call at a time, with the global generators seeded.

    `check` is called while it waits, and the files that it opens are added to `reads` or `writes`.
    """
    import numpy as np

    while not _turn.acquire(timeout=0.05):
        check()
    with ExitStack() as undo:
        undo.callback(_turn.release)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        _start_watching()
        undo.callback(_watched.clear)
        _watched[threading.get_ident()] = reads, writes
        yield


def has_turn() -> bool:
    return threading.get_ident() in _watched


@functools.cache
def _start_watching() -> None:
    sys.addaudithook(_watch)


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watched or event not in ("open", "sqlite3.connect", "socket.connect"):
        return
    if (files := _watched.get(threading.get_ident())) is None:
        return
    read, written = files
    if event == "socket.connect":
        read.add(NETWORK)
    elif isinstance(arguments[0], str | bytes | os.PathLike):
        file = os.fsdecode(arguments[0])
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT):
            written.add(file)
        elif file and file not in written and _is_data(file):
            read.add(file)


def _is_data(file: str) -> bool:
    is_system = file.startswith((*SYSTEM_FOLDERS, "<")) or is_library_file(file)
    is_code = file.endswith(CODE_ENDINGS) or file in sys.path
    return not (is_system or is_code or os.path.isdir(file))
