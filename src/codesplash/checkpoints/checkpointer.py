"""Takes an open session's checkpoints. Nothing is imported or made until a call needs it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from codesplash.base.text import wellformed
from codesplash.permissions.gate import Gate
from codesplash.permissions.sensitive import is_sensitive
from codesplash.protocol.events import MAX_CHANGED
from codesplash.protocol.ids import new_id
from codesplash.store.recorder import Recorder, timestamp, title_of
from codesplash.streams.processes import uninterrupted
from codesplash.streams.tasks import in_thread
from codesplash.tools.checkpointing import Checkpoints

if TYPE_CHECKING:
    from codesplash.checkpoints.ledger import Checkpoint, Ledger
    from codesplash.checkpoints.tracker import Tracker
    from codesplash.tools.editing.saving import Change

OVERFULL = "This folder has too many files, so undo does not cover what commands do in its deepest folders."


class Checkpointer(Checkpoints):
    """If a checkpoint cannot be written, the call goes on, and the recorder says that saving has stopped."""

    def __init__(self, root: Path, gate: Gate, recorder: Recorder) -> None:
        self._root, self._gate, self._recorder = root, gate, recorder
        self._tracker: Tracker | None = None
        self._open: list[Checkpoint] = []  # of the calls being watched; child agents make several at once
        self._adrift: list[str] = []  # the tasks that were running when the last watched call ended
        self._looking, self._begun = asyncio.Lock(), 0

    @asynccontextmanager
    async def saving(self, tool: str, edits: Sequence["Change"]) -> AsyncIterator[None]:
        """It is written first, so that no kill can come between a change and its record."""
        if self._recorder.failed or not edits:
            yield
            return
        from codesplash.checkpoints.edits import planned

        async with self._looking:
            await self._sweep()
            ledger, blank = self._begin(tool, ", ".join(edit.file.name for edit in edits))
            with self._recorder.saving():
                await self._take_stock(ledger)
                changes = planned(edits, self._root, ledger.objects, self._may_keep)
                ledger.add(replace(blank, changes=await in_thread(tuple, changes)))
            try:
                yield
            except OSError:  # a save that fails changes nothing
                if not self._recorder.failed:
                    with self._recorder.saving():
                        ledger.add(blank)
                raise
            finally:
                if (self._open or self._adrift) and self._tracker and not self._recorder.failed:
                    with self._recorder.saving():  # so that no watched call takes the edit for its own
                        await uninterrupted(in_thread(self._tracker.catch_up))

    @asynccontextmanager
    async def watching(self, tool: str, title: str, changed: list[str] | None = None) -> AsyncIterator[None]:
        if self._recorder.failed:
            yield
            return
        from codesplash.checkpoints.tracker import Tracker

        async with self._looking:
            await self._sweep()
            ledger, blank = self._begin(tool, title)
            blank, alone = replace(blank, watched=True), 0 if self._open else self._begun
            with self._recorder.saving():
                tracker = self._tracker = self._tracker or Tracker(self._root, ledger, self._may_keep)
                known = tracker.overfull
                await (self._take_stock(ledger) if self._open else in_thread(tracker.catch_up))
                ledger.add(replace(blank, unfinished=True))
                if tracker.overfull and not known and self._recorder.warn:
                    self._recorder.warn(OVERFULL)
            self._open.append(blank)

        async def finish() -> None:
            async with self._looking:
                self._open.remove(blank)
                self._adrift = self.unwatched()
                if self._recorder.failed:
                    return
                changes = await in_thread(tracker.changes)
                done = replace(blank, changes=changes, beside_task=blank.beside_task or bool(self.writers()))
                if (
                    alone != self._begun
                ):  # it goes after those that came meanwhile, as a file's changes must be in order
                    ledger.add(blank)
                    done = replace(done, id=new_id())
                ledger.add(done)
            if changed is not None:
                changed.extend([change.name for change in changes if not change.is_folder][:MAX_CHANGED])

        try:
            yield
        finally:
            with self._recorder.saving():
                await uninterrupted(finish())

    async def task_ends(self, id: str) -> None:
        if id in self._adrift:
            async with self._looking:
                await self._sweep()
                self._adrift = [each for each in self._adrift if each != id]

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()
            self._tracker = None

    async def _sweep(self) -> None:
        """Records what has changed since the last call, if a task may have done it."""
        if self._adrift and self._tracker and not (self._open or self._recorder.failed):
            from codesplash.checkpoints.ledger import DURING_TASK

            ledger, blank = self._begin(DURING_TASK, f"task {', '.join(self._adrift)}")
            with self._recorder.saving():
                changes = await uninterrupted(in_thread(self._tracker.changes))
                if not all(change.excluded for change in changes):
                    ledger.add(replace(blank, changes=changes, watched=True, beside_task=True))

    async def _take_stock(self, ledger: "Ledger") -> None:
        """Records what the open calls have changed so far, under the oldest of them."""

        def record(tracker: "Tracker", oldest: "Checkpoint") -> None:
            if changes := tracker.changes():
                ledger.add(replace(oldest, id=new_id(), changes=changes))

        if self._open and self._tracker:
            await uninterrupted(in_thread(record, self._tracker, self._open[0]))

    def _begin(self, tool: str, title: str) -> tuple["Ledger", "Checkpoint"]:
        from codesplash.checkpoints.ledger import Checkpoint, Ledger

        history, root = self._recorder.history, wellformed(str(self._root))
        assert history.folder
        self._begun += 1
        return Ledger(history.folder), Checkpoint(
            new_id(), history.tree.head.id, tool, title_of(title), timestamp(), root, beside_task=bool(self.writers())
        )

    def _may_keep(self, path: str) -> bool:
        return not is_sensitive(path) and self._gate.may_read(Path(path))
