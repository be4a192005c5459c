"""One writer for each session. The kernel lets go of a lock when its holder dies, so none ever needs removing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from codesplash.base.errors import UserError
from codesplash.store.sessions import LOCK


class InUse(UserError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"Session {folder.name} is open in another CodeSplash. Close it there first.")
        self.folder = folder


def take_lock(folder: Path) -> int:
    """Closing the descriptor lets go."""
    descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as problem:
        os.close(descriptor)
        raise InUse(folder) if isinstance(problem, BlockingIOError) else problem from None
    return descriptor


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    descriptor = take_lock(folder)
    try:
        yield
    finally:
        os.close(descriptor)


def is_open(folder: Path) -> bool:
    try:
        with locked(folder):
            return False
    except InUse:
        return True
    except OSError:  # nobody can write there
        return False
