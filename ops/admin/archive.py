"""A backup file: gzip of one line of JSON, then each table as COPY's text, in frames that state their length."""

import contextlib
import gzip
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from ops.client.proof.heads import Hex
from ops.server.problem import Problem

FORMAT = 1
_FRAME = 1024 * 1024
_LONGEST_HEADER = 4 * 1024 * 1024
_START = b'{"crewlog_backup":'


class Table(Struct):
    name: str
    columns: list[str]


class _Stamp(Struct):
    crewlog_backup: int


class Header(_Stamp):
    version: str  # of Crewlog
    at: datetime
    migrations: Annotated[list[str], Meta(min_length=1)]
    tables: list[Table]
    sequences: dict[str, int]
    public_key: Hex | None  # which key the server had
    key: Hex | None


def write(file: IO[bytes], header: Header, tables: Iterable[Iterable[bytes]]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:
        packed.write(msgspec.json.encode(header) + b"\n")
        for rows in tables:
            for frame in _frames(rows):
                packed.write(b"%d\n" % len(frame) + frame)
            packed.write(b"0\n")


def _frames(rows: Iterable[bytes]) -> Iterator[bytearray]:
    waiting = bytearray()
    for row in rows:
        waiting += row
        while len(waiting) >= _FRAME:
            yield waiting[:_FRAME]
            del waiting[:_FRAME]
    if waiting:
        yield waiting


class Archive:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name, self._packed = name, gzip.GzipFile(fileobj=file)
        self.header = self._header()

    def _header(self) -> Header:
        with self._reading():
            line = b""
            with contextlib.suppress(gzip.BadGzipFile):
                line = self._packed.readline(_LONGEST_HEADER)
            if not line.startswith(_START):
                raise Problem(
                    f"{self._name} is not a Crewlog backup. Give a file as `crewlog admin backup` made it, not "
                    "unpacked. An export or a pg_dump cannot be restored."
                )
            if msgspec.json.decode(line, type=_Stamp).crewlog_backup > FORMAT:
                raise Problem(f"{self._name} was made by a newer Crewlog. Upgrade Crewlog.")
            return msgspec.json.decode(line, type=Header)

    def table(self) -> Iterator[bytes]:
        """The next table's rows."""
        with self._reading():
            while size := int(self._packed.readline(10)):
                if not 0 < size <= _FRAME:
                    raise ValueError(size)
                yield self._packed.read(size)

    def finish(self) -> None:
        """Read to the end, where the checksum is."""
        with self._reading():
            while self._packed.read(_FRAME):
                pass

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise Problem(f"{self._name} is cut short. Nothing was restored. Copy it again.") from None
        except (ValueError, zlib.error, gzip.BadGzipFile):
            raise Problem(f"{self._name} is damaged. Nothing was restored. Copy it again, or use another.") from None
