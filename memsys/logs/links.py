"""A folder from someone else may hold links, through which a write would reach files outside it."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from memsys.errors import InputError
from memsys.io.files import replacing

LOCK = ".lock"

_MARKERS = ("manifest.json", "card.json", "cells")
# Any other file is written under a new name and then renamed, which replaces a link and not its target.
_WRITTEN_IN_PLACE = ("samples.jsonl", "rulings", "predictions", "cells", "model", "checkpoints", "evaluation")


def check_lock(folder: Path) -> None:
    """Taking a lock may empty its file. A copy would be another lock, so it cannot be given one."""
    for path, status in _files(folder / LOCK):
        if status.st_nlink > 1 and status.st_size:
            raise InputError(f"{path} is a hard link to another file. Delete it, and try again.")


def cut_links(folder: Path) -> None:
    """Refuses symbolic links. A hard link, as backup tools make them, gives way to a copy."""
    if not any((folder / marker).exists() for marker in _MARKERS):
        return  # It is empty, or will be refused for holding other files.
    for path, status in [file for name in _WRITTEN_IN_PLACE for file in _files(folder / name)]:
        # A lock is checked when it is taken, and an unfinished file is never opened again.
        if status.st_nlink > 1 and path.name != LOCK and path.suffix != ".partial":
            with replacing(path) as copy, path.open("rb") as shared:
                Path(copy.name).chmod(status.st_mode & 0o777)
                shutil.copyfileobj(shared, copy)


def _files(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    left = [top] if os.path.lexists(top) else []
    for path in left:
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            left += path.iterdir()
        elif stat.S_ISREG(status.st_mode):
            yield path, status
        else:
            kind = "a symbolic link" if stat.S_ISLNK(status.st_mode) else "a pipe or a device"
            raise InputError(
                f"{path} is {kind}, so writing there could change something outside the folder. "
                "Delete it, or put a copy in its place."
            )
