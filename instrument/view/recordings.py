"""The live view's recordings: their controls, and their files from the first frame to the last."""

import re
from pathlib import Path

from ..core import Closeable, plural
from ..files.notes import parse_notes
from ..streaming import Rack, Result
from ..streaming.results import ResultTables
from .snapshots import fresh_name
from .widgets import Form, row, text_line, whole_number

_LAST_RESULTS_S = 2.0


class RecordingForm(Form):
    def __init__(self) -> None:
        super().__init__("Recording")
        self.name = text_line("run-DATE-TIME", "The file's name. One that is taken gets a number.", r'[^<>:"/\\|?*]*')
        self.frames = whole_number(0, 9_999_999, 0, " frames", "Stop after this many")
        self.frames.setSpecialValueText("Until stopped")
        self.notes = text_line("sample=wing 3; power=2.5", "Kept in the recording. Part them with semicolons.")
        self.add("Name", row(self.name, self.frames))
        self.add("Notes", self.notes)


class Recordings(Closeable):
    """Each is open until its frames are on the disk, and the processors have reported on them."""

    def __init__(self, rack: Rack, form: RecordingForm) -> None:
        self._rack, self._stream, self._form = rack, rack.stream, form
        self.open: list[ResultTables] = []
        rack.listener = self._take

    def start(self, folder: Path) -> None:
        form = self._form
        notes = parse_notes([note for note in form.notes.text().split(";") if note.strip()])
        name = re.sub(r"\.h(df)?5$", "", form.name.text().strip(), flags=re.IGNORECASE)
        path = fresh_name(folder, "run", ".h5", "-[!0-9]*.csv", "-[!0-9]*.npy", name=name)
        self.open = [
            *self.open,
            ResultTables(self._stream.record(path, frames=form.frames.value() or None, notes=notes)),
        ]

    def finished(self) -> list[ResultTables]:
        """Those that have ended since the last call."""
        if (current := self._stream.recorder) is not None and current.complete:
            self._stream.stop_recording(wait=False)
        done = [each for each in self.open if each.recorder is not current and self._is_over(each)]
        self.open = [each for each in self.open if each not in done]
        for each in done:
            each.close()
        return done

    def close(self) -> None:
        self._stream.stop_recording(wait=False)
        if self.open:
            self._stream.idle(_LAST_RESULTS_S)
        for each in self.open:
            each.recorder.close()
            each.close()
        for each in self.open:
            each.recorder.check()

    def _take(self, name: str, result: Result) -> None:
        for each in self.open:
            each.take(name, result)

    def _is_over(self, tables: ResultTables) -> bool:
        """A processor that has yet to give any row is not waited for, or a stuck one would hold up the message."""
        last = tables.recorder.numbers.stop - 1
        return tables.recorder.closed() and not any(
            (latest := worker.latest) and latest.value and latest.value.values and latest.number < last
            for worker in self._rack.workers.values()
            if not worker.idle()
        )


def describe_saved(tables: ResultTables) -> str:
    names = " and ".join(path.name for path in tables.paths)
    recorder = tables.recorder
    return f"Saved {plural(recorder.saved, 'frame')} to {recorder.path}{f', with {names} beside it' * bool(names)}."
