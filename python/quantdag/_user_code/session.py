"""The code of one loaded pipeline: describes it to the engine, and runs it on the engine's threads."""

import ctypes
import importlib
import json
import os
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from quantdag._user_code import handed, imports, isolation, notes, packages, packing
from quantdag._user_code.errors import Mistake, worded
from quantdag._user_code.estimators import Estimator
from quantdag._user_code.fingerprint import Bulky, Fingerprint
from quantdag._user_code.functions import Function

T = TypeVar("T")


class Failed(Exception):
    """Its text is the cause of a task's failure."""


class Stopped(BaseException):
    """Raised in code that nobody waits for any more."""


class Session:
    def __init__(self, objects: dict[str, object]):
        self.objects = objects
        self.bulky: Bulky = {}
        self.installed = packages.installed()
        self._folders: set[str] = set()
        self._codes: list[Code] = []
        self._lock = threading.RLock()
        self._holds = 0
        self._has_run = False
        self._running: set[int] = set()

    def load(self, request: str) -> tuple["Code | None", str]:
        """The code and its description, or else a refusal, as JSON."""
        try:
            code = Code(self, json.loads(request))
        except Mistake as mistake:
            refusal = mistake.message, mistake.advice, mistake.parameter
        except (Exception, SystemExit) as error:
            refusal = worded(error), None, None
        else:
            self._codes.append(code)
            return code, json.dumps(code.description)
        return None, json.dumps(dict(zip(["message", "help", "parameter"], refusal)))

    def find(self, name: str, folder: str) -> Any:
        if name in self.objects:
            return self.objects[name]
        if folder not in self._folders:
            self._folders.add(folder)
            imports.forget_outdated(folder)
        return imports.resolve(name, folder)

    def begin(self) -> None:
        """The engine starts a call that may run this code."""
        with self._lock:
            self._holds += 1

    def end(self) -> None:
        with self._lock:
            self._holds -= 1
            if self._holds:
                return
            while self._running:
                thread = ctypes.c_ulong(self._running.pop())
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Stopped))
            if self._has_run:
                self._has_run = False
                isolation.WORKERS.leave(self)
                # What the code itself changed, such as a memo that it fills, is no edit.
                for code, now in self._fingerprints():
                    if code.is_current:
                        code.expected = now.digest
                        code.note_kept_values(now)
            self.bulky.clear()

    def run(self, code: "Code", seed: int, work: Callable[[], T]) -> T:
        try:
            self._enter(code)
            if code.bound.is_known_safe:
                with isolation.WORKERS.one_thread():
                    return self._until_stopped(work)
            reads, writes = set[str](), set[str]()
            with isolation.alone(seed, reads, writes, self._check):
                result = self._until_stopped(work)
            code.note_reads(reads)
            code.note_writes(reads, writes)
            return result
        except Mistake as mistake:
            raise Failed("; ".join(filter(None, [mistake.message, mistake.advice]))) from None
        except Stopped:
            raise Failed("cancelled") from None
        except BaseException as error:
            raise Failed(worded(error)) from None

    def _enter(self, code: "Code") -> None:
        with self._lock:
            self._check()
            if not self._has_run:
                for own, now in self._fingerprints():
                    own.is_current = now.digest == own.expected
                self._has_run = True
            code.prepare()
            isolation.WORKERS.join(self)
        if not code.is_current:
            raise Mistake(
                f"`{code.bound.name}` or something that it refers to has changed since this "
                "pipeline was loaded",
                "run it again",
            )

    def _fingerprints(self) -> list[tuple["Code", Fingerprint]]:
        self.bulky.clear()
        codes = [code for code in self._codes if code.expected]
        return [(code, code.take_fingerprint()) for code in codes]

    def _check(self) -> None:
        if not self._holds:
            raise Stopped

    def _until_stopped(self, work: Callable[[], T]) -> T:
        thread = threading.get_ident()
        with self._lock:
            self._check()
            self._running.add(thread)
        try:
            return work()
        finally:
            with self._lock:
                self._running.discard(thread)


class Code:
    """A function or an estimator with one set of parameters."""

    bound: Any = None
    fingerprint: Fingerprint

    def __init__(self, session: Session, request: dict[str, Any]):
        self._session, self._request = session, request
        self._notes = Path(request.pop("notes")).absolute()
        self._folder = os.path.abspath(request.pop("folder"))
        self._is_handed = request["name"] in session.objects
        self._is_prepared = self._keeps_values = False
        self._writes: set[str] = set()
        # The digest that it must have when it next runs, if any of it is the user's to edit.
        self.expected: str | None = None
        self.is_current = True

        name, params = request["name"], request["params"]
        is_plain = handed.restored(params, dict.fromkeys(session.objects)) == params
        self._may_be_noted = is_plain and not self._is_handed and imports.is_installed(name)
        self._key = packages.digest(json.dumps([request, session.installed]).encode())
        noted = None
        if self._may_be_noted and imports.top_of(name) not in sys.modules:
            noted = notes.description(self._notes, self._key)
        self.description = noted or self._describe()

    def _imports(self) -> Any:
        is_own = not self._is_handed and not imports.is_installed(self._request["name"])
        return imports.beside(self._folder) if is_own else nullcontext()

    def _bind(self) -> None:
        request, session = self._request, self._session
        params = handed.restored(request["params"], session.objects)
        with self._imports():
            if packing.is_packed(request["name"]):
                given, params = packing.load(Path(self._folder, request["name"]))
            else:
                given = session.find(request["name"], self._folder)
            if request["purpose"] == "function":
                self.bound = Function(given, params)
            else:
                self.bound = Estimator(given, params, request["purpose"], request["weighted_by"])
        self.fingerprint = self.take_fingerprint()
        if not self.bound.is_known_safe:
            self.expected = self.fingerprint.digest

    def take_fingerprint(self) -> Fingerprint:
        with self._imports():
            return Fingerprint(self.bound.root, self._session.bulky)

    def _describe(self) -> dict[str, Any]:
        self._bind()
        found, bound = self.fingerprint, self.bound
        self._reads = found.files | notes.reads(self._notes, found.digest)
        gaps = found.gaps + ["it opens a network connection"] * (notes.NETWORK in self._reads)
        if not self._request["lists_files"]:
            gaps += [
                f"{how}, and `files` does not list what it reads" for how in found.unseen_reads
            ]
        # These are the versions in memory, which an upgrade on disk does not change.
        loaded = [
            vars(sys.modules[n]).get("__version__")
            for n in sorted(found.libraries & sys.modules.keys())
        ]
        installed = packages.digest(f"{self._session.installed} {loaded}".encode())
        reads = packages.digest(ascii(sorted(self._reads)).encode())
        # Two lambdas differ only in the numbers of their names in the pipeline.
        is_numbered = self._is_handed and isinstance(bound, Function)
        return {
            "name": self._request["name"].strip("<>") if is_numbered else bound.name,
            "params": bound.shown,
            "identity": found.digest,
            "environment": uuid.uuid4().hex if gaps else installed + reads,
            "parts": found.by_name()
            | {"installed packages": installed, "which files it reads": reads},
            "uncached": gaps[0] if gaps else None,
            "files": sorted(filter(os.path.isfile, self._reads)),
            "warnings": _warnings(found),
            "seeded": bound.seeded or found.draws,
            "missing_values": bound.missing_values,
            "has_split_count": bound.has_split_count,
        }

    def prepare(self) -> None:
        """Does what only code that is about to run needs."""
        if self._is_prepared:
            return
        if self.bound is None:
            self._bind()
        elif self._may_be_noted and self.bound.is_known_safe:
            notes.add_description(self._notes, self._key, self.description)
        # Imports come first, so that their pools of threads are limited and their generators seeded.
        module = "frames" if isinstance(self.bound, Function) else "fitting"
        importlib.import_module(f"quantdag._user_code.{module}")
        if "torch" in self.fingerprint.lazy_libraries:
            importlib.import_module("torch")
        for memo in self.fingerprint.memos:
            memo.cache_clear()
        self._is_prepared = True

    def note_reads(self, files: set[str]) -> None:
        """Later runs have them in their keys, so they never find the results of this one."""
        if new := files - self._reads:
            notes.add_reads(self._notes, self.fingerprint.digest, new)
            self._reads |= new

    def note_kept_values(self, now: Fingerprint) -> None:
        if self._is_prepared and now.measurements > self.fingerprint.measurements:
            self._note_keeping()

    def note_writes(self, reads: set[str], writes: set[str]) -> None:
        if reads & self._writes:
            self._note_keeping()
        self._writes |= writes

    def _note_keeping(self) -> None:
        if isinstance(self.bound, Function) and not self._keeps_values:
            self._keeps_values = True
            notes.add_keeping(self._notes, self.fingerprint.of_code_alone())

    def why_unauditable(self) -> str | None:
        """A function that answers from memory would pass, whatever the audit did to its rows."""
        found = self.fingerprint
        if self._is_prepared and self.is_current:
            self.note_kept_values(self.take_fingerprint())
        if found.rereads:
            return "it both writes and reads files, so it may answer from an earlier call"
        is_seen = self._keeps_values or notes.keeps_values(self._notes, found.of_code_alone())
        if is_seen or found.stores and found.collections - {""}:
            return "it keeps values outside itself, so it may answer from an earlier call"
        return None

    def pickled(self) -> bytes:
        """The code and its parameters, for an exported model."""
        if self.bound is None:
            self._bind()
        root, found = self.bound.root, self.fingerprint
        code, params = root if isinstance(self.bound, Function) else (root, {})
        return packing.dumps(code, params, found.modules.values(), bool(found.definitions))

    def call(self, rows: Any, seed: int) -> Any:
        return self._session.run(self, seed, lambda: self.bound.call(rows, seed))

    def fit(self, training: Any, seed: int) -> tuple[bytes, list[str]]:
        def work() -> tuple[bytes, list[str]]:
            from quantdag._user_code import fitting

            fitted = fitting.fit(self.bound, self._request["purpose"], training, seed)
            return fitting.dumps(fitted, self.fingerprint.definitions), fitted.columns or []

        return self._session.run(self, seed, work)

    def apply(self, state: list[Any], x: Any) -> Any:
        """`state` holds a pickle, which gives way to what is in it."""

        def work() -> Any:
            from quantdag._user_code import fitting

            if isinstance(state[0], bytes):
                state[0] = fitting.loads(state[0], self.fingerprint.definitions)
            return state[0].apply(x, self.bound.is_known_safe)

        return self._session.run(self, 0, work)


def _warnings(found: Fingerprint) -> list[str]:
    unseen = "which may hold the future where no audit can see it"
    edited = [name for name, module in found.modules.items() if imports.is_edited(module)]
    return [
        *(
            f"the module `{name}` has changed on disk, but it runs as it was imported; reload it"
            for name in edited
        ),
        *(
            f"it refers to a table of times in {found.called(name)}, {unseen}; "
            "pass that through a `table` node"
            for name in sorted(found.tables)
        ),
        *(
            f"it refers to a fitted estimator in {found.called(name)}, {unseen}; "
            "let a node fit that"
            for name in sorted(found.fitted)
        ),
    ]
