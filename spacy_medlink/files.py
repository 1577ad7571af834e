"""Reading text files however they were saved, and writing outputs whole or not at all."""

import codecs
import gzip
import io
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast

from .errors import bad_file


def _open_binary(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def _encoding(path: Path) -> str:
    """UTF-16 if the file starts like it, else UTF-8, or Windows-1252 if none of it is UTF-8."""
    with _open_binary(path) as file:
        start = file.read(4)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if [bool(byte) for byte in start] == [True, False, True, False]:
            return "utf-16-le"
        file.seek(0)
        invalid_line, has_utf8 = None, False
        for number, line in enumerate(file, 1):
            if b"\0" in line:
                raise bad_file(path, "binary data, where a text file was expected", number)
            if not line.isascii():
                try:
                    line.decode("utf-8")
                    has_utf8 = True
                except UnicodeDecodeError:
                    invalid_line = invalid_line or number
    if invalid_line and has_utf8:
        raise bad_file(path, "not UTF-8, though other lines are; save the file in one encoding", invalid_line)
    return "cp1252" if invalid_line else "utf-8-sig"


@contextmanager
def _open_text(path: Path, newline: str | None) -> Iterator[IO[str]]:
    try:
        encoding = _encoding(path)
        with io.TextIOWrapper(_open_binary(path), encoding=encoding, newline=newline) as file:
            yield file
    except FileNotFoundError:
        raise bad_file(path, "no such file") from None
    except IsADirectoryError:
        raise bad_file(path, "a folder, where a file was expected") from None
    except UnicodeError:
        raise bad_file(path, "unknown text encoding; save the file as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise bad_file(path, f"cannot be read ({error})") from None


def read_text(path: Path) -> str:
    """The file's text with its line ends as they are, so that offsets hold."""
    with _open_text(path, newline="") as file:
        return file.read()


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank."""
    with _open_text(path, newline=None) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                # Files that were concatenated have byte order marks in the middle.
                yield number, line.rstrip("\n").lstrip("\ufeff")


def head(path: Path, lines: int = 100) -> list[str]:
    """The first lines that are not blank, by which a format is recognised."""
    with closing(read_lines(path)) as numbered:  # type: ignore[type-var]
        return [line for _, line in islice(numbered, lines)]


def check_writable(target: Path) -> None:
    """Refuse, before a long job, an output that could not be written after it."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise bad_file(target, f"cannot be written, since {folder} is not a writable folder")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder to, which replaces `target` only if the block succeeds."""
    target = target.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    except OSError as error:
        raise bad_file(target, f"cannot be written ({error.strerror})") from None
    try:
        draft = scratch / "new"
        yield draft
        if target.exists() and target.is_dir() != draft.is_dir():
            raise bad_file(target, "is a folder" if target.is_dir() else "is a file")
        if target.is_dir():
            target.rename(scratch / "old")
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")
