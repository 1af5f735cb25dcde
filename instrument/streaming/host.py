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
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

from ..core import Closeable, Frame, InputError, MuxcamError, Processor, Sensing, explain, suppressed
from .feed import Feed

Make = Callable[[], Processor[Any, Any]]
"""A processor's class, or any function that makes one. It may be defined in a script or a notebook."""
Present = Callable[[Any, Any], Any]
"""From the processor and its result to what is sent back."""

_NICENESS = 10
_PATIENCE_S = 1.0
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class ProcessorError(InputError):
    """A hosted processor failed. If that was a bug, its traceback is this error's note."""


class Host(Closeable):
    """A process that holds one processor at a time. It starts at once, so that it is ready when needed.

    An `urgent` one keeps this program's priority, for light work that somebody is waiting for.
    """

    def __init__(self, urgent: bool = False) -> None:
        self._urgent = urgent
        self._turn = threading.Lock()
        self._guest: Hosted | None = None
        self._sent: set[bytes] = set()
        self._process = self._start()

    def load(self, make: Make, present: Present = lambda _, result: result) -> "Hosted":
        """A stand-in for the processor that `make` gives. It replaces the one before, even in the middle of a frame."""
        self._guest = guest = Hosted(self, make, present)
        return guest

    def close(self) -> None:
        """End the process."""
        self._guest = None
        self._process.kill()
        with self._turn:
            self._end()

    def ask(self, guest: "Hosted", action: str, *arguments: Any) -> Any:
        """Calls that method of the child's `_Resident`."""
        while not self._turn.acquire(timeout=_PATIENCE_S):
            if guest is self._guest:
                self._process.kill()
        try:
            if guest is not self._guest:
                raise InputError("Its process was closed, or given to another processor.")
            if action == "make" and self._process.poll() is not None:
                self._end()
                self._sent, self._process = set(), self._start()
            return self._exchange((action, arguments))
        finally:
            self._turn.release()

    def _exchange(self, request: object) -> Any:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        packer = _Packer(request)
        sensings = {key: None if key in self._sent else each for key, each in packer.sensings.items()}
        self._sent = set(sensings)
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
            error = ProcessorError(failure)
            if answer:
                error.add_note(answer.decode())
            raise error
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
        with suppressed(OSError), self._process:
            self._process.kill()


class Hosted(Processor[Any, Any]):
    """Made by `Host.load`. Whatever the processor raises comes back as a `ProcessorError`."""

    needs_continuity = True

    def __init__(self, host: Host, make: Make, present: Present) -> None:
        self._host, self._missed, self._starting = host, 0, threading.Lock()
        self._recipe: tuple[Make, Present] | None = make, present

    def start(self) -> None:
        """Makes the processor now, and not at the first frame."""
        with self._starting:
            if self._recipe is not None:
                self._host.ask(self, "make", *self._recipe)
                self._recipe = None

    def gap(self, missed: int) -> None:
        self._missed += missed

    def process(self, frame: Any) -> Any:
        missed, self._missed = self._missed, 0
        return self.take(frame, missed, ())

    def take(self, frame: Any, missed: int, skipped: Sequence[Frame]) -> Any:
        """As `Feed.take`, in the host."""
        self.start()
        return self._host.ask(self, "take", frame, missed, skipped)


class _Resident:
    """The child's side of a `Hosted`."""

    def make(self, make: Make, present: Present) -> None:
        self._feed, self._present = Feed(make()), present

    def take(self, frame: Any, missed: int, skipped: Sequence[Frame]) -> Any:
        return self._present(self._feed.processor, self._feed.take(frame, missed, skipped))


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out each pattern bank, which is large, and which the child may have already."""

    def __init__(self, request: object) -> None:
        self.file = io.BytesIO()
        self.sensings: dict[bytes, Sensing] = {}
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)
        self.dump(request)

    def persistent_id(self, value: Any) -> bytes | None:
        if not isinstance(value, Sensing) or value.bank is not value:
            return None
        self.sensings[value.digest] = value
        return value.digest


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, sensings: dict[bytes, Sensing]) -> None:
        super().__init__(io.BytesIO(packed))
        self._sensings = sensings

    def persistent_load(self, key: bytes) -> Sensing:
        return self._sensings[key]


def serve() -> None:
    """The child's side. It ends when the parent does."""
    answers = os.fdopen(os.dup(1), "wb")
    # What a processor prints goes to the terminal, and not among the answers.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sensings: dict[bytes, Sensing] = {}
    resident = _Resident()
    with suppress(EOFError, OSError, pickle.UnpicklingError), answers:
        while True:
            sent, packed = pickle.load(sys.stdin.buffer)
            sensings = {key: sensing or sensings[key] for key, sensing in sent.items()}
            answer: tuple[str | None, bytes]
            try:
                action, arguments = _Unpacker(packed, sensings).load()
                answer = None, cloudpickle.dumps(getattr(resident, action)(*arguments))
            except Exception as error:
                answer = explain(error), b"" if isinstance(error, MuxcamError) else traceback.format_exc().encode()
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
