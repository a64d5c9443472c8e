"""Reading and writing the files that every part of the product shares."""

import gzip
import hashlib
import io
import json
import os
import re
import tomllib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeVar

from platformdirs import user_cache_path
from pydantic import TypeAdapter, ValidationError

from memsys.errors import InputError, first_problem
from memsys.records import stable_id

Row = TypeVar("Row")

MAX_LINE = 64 * 2**20
_TOML_DEPTH = 100
# tomllib needs memory by the square of a dotted key's length, so such a key is found before parsing.
_DEEP_KEY = re.compile(
    rf"""^[ \t\[]*(?:(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*\.[ \t]*){{{_TOML_DEPTH}}}""", re.M
)
_LFS_POINTER = b"version https://git-lfs"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_adapter = lru_cache(maxsize=256)(TypeAdapter)


def adapter_for(shape: type[Row]) -> TypeAdapter[Row]:
    """Building a validator takes far longer than using it, so each is built once."""
    return _adapter(shape)  # type: ignore[arg-type]


def read_json(path: Path, shape: type[Row]) -> Row:
    """Read a JSON file as `shape`, a type that pydantic can validate. A bad file raises `InputError`."""
    try:
        return adapter_for(shape).validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    too_deep = InputError(f"{path} is not valid TOML here: it is nested more than {_TOML_DEPTH} levels deep.")
    too_large = InputError(f"{path} is not valid TOML: an integer does not fit in 64 bits.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise too_deep from None
    except ValueError:  # Python converts at most 4,300 digits.
        raise too_large from None
    values: list[tuple[object, int]] = [(table, 0)]
    for value, depth in values:
        if depth > _TOML_DEPTH:
            raise too_deep
        if isinstance(value, int) and value.bit_length() > 64:
            raise too_large
        if isinstance(value, dict | list):
            values += ((one, depth + 1) for one in (value.values() if isinstance(value, dict) else value))
    return table


def read_text(path: Path) -> str:
    """Read a text file. One that cannot be read, or that is too long, raises `InputError`."""
    lines, size = [], 0
    for _, line in read_lines(path):
        lines.append(line)
        if (size := size + len(line)) > MAX_LINE:
            raise InputError(f"{path} is longer than {MAX_LINE:,} characters.")
    return "".join(lines)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    with opened(path) as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than {MAX_LINE:,} characters.")
            yield number, decoded(line, path, number)


@contextmanager
def opened(path: Path | zipfile.Path) -> Iterator[TextIO]:
    """Plain or gzipped text in UTF-8, or in UTF-16 or UTF-32. Pass what is read through `decoded`."""
    try:
        file: Any
        with path.open("rb") as file:
            if file.peek(64).startswith(_LFS_POINTER):
                raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` there.")
            if file.peek(64).startswith(_WORKBOOKS):
                raise InputError(
                    f"{path} is a workbook or an archive, not text. Save it as CSV, or unpack it."
                )
            raw = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            # Bad bytes are let through the decoder, which reads ahead, so that the right line is named.
            yield io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="surrogateescape")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        kind = "gzip" if isinstance(path, Path) else "ZIP"
        raise InputError(f"{path} is a damaged {kind} file: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None


def is_archive(path: Path) -> bool:
    """By its first bytes, so that one which is cut short is still known for what it is."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in (_WORKBOOKS[0], b"PK\x05\x06")
    return False


def decoded(text: str, path: object, first_line: int) -> str:
    """Another encoding is refused: Windows-1252 and its kin cannot be told apart for sure."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = first_line + text.count("\n", 0, error.start)
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    return text


def is_utf8(text: str) -> bool:
    """Python keeps the bad bytes of an argument or a file's name as surrogates, which no log can hold."""
    return not re.search("[\ud800-\udfff]", text)


def refuse_to_overwrite(out: Path) -> None:
    """For a file that a model writes and the user then corrects."""
    if out.exists():
        raise InputError(f"{out} exists, and may hold your corrections. Choose a new file for --out.")
    folder = next(filter(Path.exists, out.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {out}: {folder} is not a folder that you can write to.")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    with replacing(path) as file:
        file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Leave either the old file or the whole new one, even if the disk fills or the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.partial")
    unfinished.unlink(missing_ok=True)  # It is made anew, because one that is there may be a link.
    try:
        with unfinished.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def file_name(text: str) -> str:
    """The text itself if it is a plain name; else a readable one that no other text gets."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:80]
    return plain if plain == text else f"{plain}-{stable_id(text)[:6]}"


def sha256(path: Path) -> str:
    """Return the SHA-256 hash of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    return Path(os.environ.get("MEMSYS_CACHE") or user_cache_path("memsys")).expanduser()
