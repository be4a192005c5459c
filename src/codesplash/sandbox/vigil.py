"""Masks from a running program the private files that others save, and leaves it those that it makes itself."""

import asyncio
import select
import time
from contextlib import suppress
from pathlib import Path

from codesplash.sandbox.cell import Cell
from codesplash.sandbox.grounds import Grounds
from codesplash.sandbox.linux import bubblewrap, inside
from codesplash.sandbox.linux.inotify import WRITTEN, Watcher
from codesplash.streams.processes import uninterrupted
from codesplash.streams.tasks import in_thread

PATIENCE_SECONDS = 0.25  # most commands are over by then, and so pay for no watch
COMMAND_PULSE_SECONDS, SERVER_PULSE_SECONDS = 1, 5  # between looks while no folder changes
REST_SECONDS, REST_FACTOR = 0.01, 20  # a busy tree is looked at for a twentieth of the time


class Authorship:
    """The kernel does not say who wrote a file. But a sandbox that has stored nothing since before then did not."""

    def __init__(self) -> None:
        self._stored: int | None = None
        self._quiet_since = 0
        self._own: set[tuple[Path, int]] = set()  # adding to a file that was just written may not be counted

    def of_others(self, first: int, cell: Cell) -> list[Path]:
        """The unmasked private files that the sandbox cannot have written."""
        before, began, saved = inside.bytes_stored(first), time.time_ns(), {}
        for path in cell.unmasked():
            with suppress(OSError):
                if (status := path.stat()).st_size and (path, status.st_ino) not in self._own:
                    saved[path, status.st_ino] = status.st_mtime_ns
        quiet = before is not None and before == self._stored == inside.bytes_stored(first)
        late = (key for key, at in saved.items() if quiet and self._quiet_since < at <= time.time_ns())
        others = {key for key in late if inside.counts_writes(key[0].parent)}
        self._own |= saved.keys() - others
        if before != self._stored:
            self._stored, self._quiet_since = before, began
        return [path for path, _ in others]


async def keep_masked(cell: Cell, grounds: Grounds, status: bytearray) -> None:
    """Until it is cancelled. `status` is bubblewrap's."""
    await asyncio.sleep(PATIENCE_SECONDS)
    pulse = SERVER_PULSE_SECONDS if grounds.tenant and grounds.tenant.lasting else COMMAND_PULSE_SECONDS
    authorship, saves = Authorship(), Watcher(WRITTEN)  # a survey hears only of names, and not of a save in place

    def look() -> tuple[list[Path], float]:
        began, bare = time.thread_time(), []
        saves.changed()
        if first := bubblewrap.first_process(status):
            bare = cell.unmasked() if cell.confinement == "read-only" else authorship.of_others(first, cell)
            # A save by rename takes a mask away.
            bare += cell.worth_masking(path for path in cell.covered if inside.sees(first, path))
        for folder in {path.parent for path in (*cell.covered, *cell.private_files())}:
            saves.watch(str(folder))
        return list(dict.fromkeys(bare)), time.thread_time() - began

    try:
        while True:
            bare, cost = await uninterrupted(in_thread(look))
            if bare and await bubblewrap.mask(status, bare):
                cell.note_masked(bare)
            await asyncio.sleep(min(REST_SECONDS + cost * REST_FACTOR, pulse))
            await _stirred([saves, *grounds.surveys.watchers()], pulse)
    finally:
        await in_thread(saves.close)  # which takes the kernel several milliseconds


async def _stirred(watchers: list[Watcher], seconds: float) -> None:
    loop, rung = asyncio.get_running_loop(), asyncio.Event()
    with select.epoll() as bell:  # since the loop takes one reader for a descriptor, and commands share their surveys
        for watcher in watchers:
            with suppress(OSError, ValueError):  # it is closed, or the system had none to spare
                bell.register(watcher, select.EPOLLIN)
        loop.add_reader(bell, rung.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await rung.wait()
        finally:
            loop.remove_reader(bell)
