"""Runs a processor in another process, at low priority.

There it cannot hold Python's lock, take CPU time from acquisition, or bring the recording down by crashing. The
pickles here pass only between a program and its own child.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from ..errors import InputError
from ..processors import Processor
from ..sensing import Sensing
from .worker import explain

Make = Callable[[], Processor[Any, Any]]
"""A processor's class, or a `functools.partial` of it. It must come from a module that the child can import."""

_NICENESS = 10
_PATIENCE_S = 1.0
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class _Request:
    make: Make | None
    """Replaces the processor."""
    missed: int
    frame: Any
    """None asks for no result."""


class Host:
    """A process that holds one processor at a time. It starts at once, so that it is ready when needed.

    An `urgent` one keeps this program's priority, for light work that somebody is waiting for.
    """

    def __init__(self, urgent: bool = False) -> None:
        self._urgent = urgent
        self._turn = threading.Lock()
        self._guest: Hosted | None = None
        self._sent: dict[int, Sensing] = {}
        self._process = self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, make: Make) -> "Hosted":
        """A stand-in for the processor that `make` gives. It replaces the one before, even in the middle of a frame."""
        self._guest = guest = Hosted(self, make)
        return guest

    def close(self) -> None:
        self._guest = None
        self._process.kill()
        with self._turn:
            self._end()

    def ask(self, guest: "Hosted", request: _Request) -> Any:
        while not self._turn.acquire(timeout=_PATIENCE_S):
            if guest is self._guest:
                self._process.kill()
        try:
            if guest is not self._guest:
                raise InputError("Its process was closed, or given to another processor.")
            if request.make is not None and self._process.poll() is not None:
                self._end()
                self._sent, self._process = {}, self._start()
            return self._exchange(request)
        finally:
            self._turn.release()

    def _exchange(self, request: _Request) -> Any:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        packer = _Packer(request)
        # A copy leaves behind whatever this process has cached on the original.
        sensings = {key: None if key in self._sent else replace(each) for key, each in packer.sensings.items()}
        self._sent = packer.sensings
        try:
            pickle.dump((sensings, packer.file.getvalue()), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            failure, answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end()
            raise InputError(
                f"Its process ended with status {self._process.returncode}. It may have crashed or run out of memory."
            ) from None
        if failure is not None:
            raise InputError(failure)
        return pickle.loads(answer)

    def _start(self) -> subprocess.Popen[bytes]:
        # In a group of its own, it does not hear the terminal's Ctrl-C.
        apart: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            priority = 0 if self._urgent else subprocess.BELOW_NORMAL_PRIORITY_CLASS
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | priority}
        # One core is left for acquisition.
        threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, (os.cpu_count() or 1) - 1)))
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**threads, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            **apart,
        )
        if sys.platform != "win32" and not self._urgent:
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
        return process

    def _end(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class Hosted(Processor[Any, Any]):
    """Made by `Host.load`. Whatever the processor raises comes back as an `InputError`."""

    needs_continuity = True

    def __init__(self, host: Host, make: Make) -> None:
        self._host = host
        self._make: Make | None = make
        self._missed = 0

    def gap(self, missed: int) -> None:
        self._missed += missed

    def process(self, frame: Any) -> Any:
        """A frame of None only has the processor made."""
        request, self._make, self._missed = _Request(self._make, self._missed, frame), None, 0
        return self._host.ask(self, request)


class _Packer(pickle.Pickler):
    """Leaves out each `Sensing`, which is large, and which processors recognise by its identity."""

    def __init__(self, request: _Request) -> None:
        self.file = io.BytesIO()
        self.sensings: dict[int, Sensing] = {}
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)
        self.dump(request)

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, Sensing):
            return None
        self.sensings[id(value)] = value
        return id(value)


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, sensings: dict[int, Sensing]) -> None:
        super().__init__(io.BytesIO(packed))
        self._sensings = sensings

    def persistent_load(self, key: int) -> Sensing:
        return self._sensings[key]


def serve() -> None:
    """The child's side. It ends when the parent does."""
    answers = os.fdopen(os.dup(1), "wb")
    # What a processor prints goes to the terminal, and not among the answers.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sensings: dict[int, Sensing] = {}
    with suppress(EOFError, OSError, pickle.UnpicklingError), answers:
        while True:
            sent, packed = pickle.load(sys.stdin.buffer)
            sensings = {key: sensing or sensings[key] for key, sensing in sent.items()}
            answer: tuple[str | None, bytes]
            try:
                request: _Request = _Unpacker(packed, sensings).load()
                if request.make is not None:
                    processor = request.make()
                if request.missed and processor.needs_continuity:
                    processor.gap(request.missed)
                value = None if request.frame is None else processor.process(request.frame)
                answer = None, pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                answer = explain(error), b""
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
