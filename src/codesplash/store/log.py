"""An append-only file of JSON lines, which reads from either end. The first line gives its format and version."""

import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec

from codesplash.base.errors import UserError
from codesplash.base.private import write_private

VERSION = 1
BLOCK_BYTES = 1 << 18
HEADER = b'{"format":'

T = TypeVar("T")


class Versioned(msgspec.Struct, frozen=True):
    version: int


def check_version(path: Path, version: int) -> None:
    if version > VERSION:
        raise UserError(f"{path} was written by a newer CodeSplash (format {version}). Upgrade to open it.")


def compressed(path: Path) -> Path:
    return path.with_name(f"{path.name}.gz")


class Log(Generic[T]):
    """Without a folder, it lives in memory. Anyone may read; only the holder of the session's lock may write."""

    def __init__(self, folder: Path | None, name: str, record_type: Any) -> None:
        self.path = folder and folder / name
        self.damaged: set[int] = set()  # the hash of each line met that could not be read
        self._header = msgspec.json.encode({"format": f"codesplash-{name.partition('.')[0]}", "version": VERSION})
        self._decode = msgspec.json.Decoder(record_type).decode
        self._memory = bytearray()
        self._descriptor: int | None = None

    def forward(self, *kinds: type) -> Iterator[T]:
        """With `kinds`, only records that hold one of these tagged structs. Other lines are not even parsed."""
        with self._open() as file:
            while lines := file.readlines(BLOCK_BYTES):  # a thread that reads more often starves the screen's
                yield from self._records(lines, _tags(kinds))

    def backward(self, *kinds: type) -> Iterator[T]:
        tags = _tags(kinds)
        with self._open() as file:
            for block in _blocks_from_end(file):
                if not tags or any(tag in block for tag in tags):
                    yield from self._records(reversed(block.split(b"\n")), tags)

    def check(self) -> None:
        """Refuses a log of a later version."""
        self._open().close()

    def is_torn(self) -> bool:
        with self._open() as file:
            return next(_blocks_from_end(file), b"\n")[-1:] != b"\n"

    def append(self, record: T) -> None:
        """The record is with the kernel on return, where no death of this process can lose it."""
        data = msgspec.json.encode(record) + b"\n"
        if not self.path:
            self._memory += data
            return
        if self._descriptor is None:
            self.mend()
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            if not os.fstat(self._descriptor).st_size:
                data = self._header + b"\n" + data
        while data:
            data = data[os.write(self._descriptor, data) :]

    def mend(self) -> None:
        """Makes it fit to be added to: not compressed, and with no torn last line."""
        if not self.path:
            return
        if compressed(self.path).exists():
            from codesplash.store.cold import thaw

            thaw(self.path)
        with suppress(FileNotFoundError), self.path.open("r+b") as file:
            if tail := next(_blocks_from_end(file), b"").rpartition(b"\n")[2]:
                whole = tail == self._header or any(True for _ in self._records([tail], ()))
                file.seek(0 if whole else -len(tail), os.SEEK_END)
                file.write(b"\n") if whole else file.truncate()

    def rewrite(self, records: Iterable[T]) -> None:
        """All at once, or not at all."""
        lines = (msgspec.json.encode(record) + b"\n" for record in records)
        if not self.path:
            self._memory = bytearray().join(lines)
            return
        self.close()
        self.mend()
        write_private(self.path, chain([self._header + b"\n"], lines))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _open(self) -> BinaryIO:
        if not self.path:
            return io.BytesIO(self._memory)
        file: BinaryIO
        try:
            file = self.path.open("rb")
        except (FileNotFoundError, NotADirectoryError):
            if not compressed(self.path).exists():
                return io.BytesIO()
            from codesplash.store.cold import unpacked

            file = io.BytesIO(unpacked(compressed(self.path)))
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            version = msgspec.json.decode(_bare(file.readline(200)), type=Versioned).version
            if version > VERSION:
                file.close()
                check_version(self.path, version)
        file.seek(0)
        return file

    def _records(self, lines: Iterable[bytes], tags: tuple[bytes, ...]) -> Iterator[T]:
        for line in lines:
            if line and not line.isspace() and (not tags or any(tag in line for tag in tags)):
                try:
                    if not (bare := _bare(line)).startswith(HEADER):
                        yield self._decode(bare)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self.damaged.add(hash(line.strip()))


def _bare(line: bytes) -> bytes:
    return line.strip(b"\0\r\n").removeprefix(BOM_UTF8)  # a power cut may leave NUL bytes where data was to be


def _tags(kinds: Iterable[Any]) -> tuple[bytes, ...]:
    return tuple(f'"{kind.__struct_config__.tag}"'.encode() for kind in kinds)


def _blocks_from_end(file: BinaryIO) -> Iterator[bytes]:
    """Each begins where a line does."""
    end, size = file.seek(0, os.SEEK_END), BLOCK_BYTES
    while end:
        start = file.seek(max(0, end - size))
        block = file.read(end - start)
        cut = block.find(b"\n", 0, -1) + 1 if start else 0
        if start and not cut:
            size *= 2
        else:
            yield block[cut:]
            end, size = start + cut, BLOCK_BYTES
