"""Tasks on a stream, each in a process of its own."""

from collections.abc import Callable
from functools import partial

from ..core import Closeable, InputError, ignore
from .host import Host, Hosted
from .stream import Stream
from .tasks import ProcessorSpec
from .worker import Arrival, Deliver, Result, Worker


class Rack(Closeable):
    """Runs named tasks on a stream, each in a `Host`.

    A task takes the place, and the warm process, of an earlier one with its name.
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.listener: Callable[[str, Result], object] = ignore
        """Hears each task's name and result, on its worker's thread, unless it was started with a `deliver`."""
        self.tasks: dict[str, ProcessorSpec] = {}
        self.workers: dict[str, Worker] = {}
        self._hosts: dict[tuple[str, bool], Host] = {}

    def warm(self, name: str, urgent: bool = False) -> Host:
        """Start the process for a task that is to come."""
        if (name, urgent) not in self._hosts:
            self._hosts[name, urgent] = Host(urgent)
        return self._hosts[name, urgent]

    def start(self, task: ProcessorSpec, deliver: Deliver | None = None, first: Arrival | None = None) -> Worker:
        """It begins with the frame `first`, or else the stream's latest."""
        self.stop(task.name)
        processor = self.warm(task.name, task.urgent).load(partial(task.build, *task.arguments), task.present)
        self.tasks[task.name] = task
        deliver = deliver or (lambda result: self.listener(task.name, result))
        self.workers[task.name] = self.stream.add(processor, deliver, task.name, first or self.stream.latest)
        return self.workers[task.name]

    def check(self) -> None:
        """Before the first frame: raises if a task's processor cannot be made."""
        for name, worker in self.workers.items():
            assert isinstance(worker.processor, Hosted)
            try:
                worker.processor.start()
            except InputError as error:
                error.args = (f"The processor '{name}' cannot start: {error}",)
                raise

    def stop(self, name: str) -> None:
        """Stop the task of this name. Its process stays warm."""
        if name in self.workers:
            self.stream.remove(self.workers.pop(name))
            del self.tasks[name]

    def close(self) -> None:
        """Stop every task, and end their processes."""
        for name in list(self.workers):
            self.stop(name)
        while self._hosts:
            self._hosts.popitem()[1].close()
