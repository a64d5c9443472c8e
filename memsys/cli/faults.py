"""Turns a fault of the machine, or of an argument's encoding, into one message."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from memsys.cli.options import leave
from memsys.errors import InputError, ServerDown
from memsys.io.files import is_utf8
from memsys.runtime.bridge import Interrupted

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def explained() -> Iterator[None]:
    earlier = sys.unraisablehook
    # Stopping a backend's thread may hit it in a finalizer, of which Python would print a traceback.
    sys.unraisablehook = lambda lost: None if lost.exc_type is Interrupted else earlier(lost)
    try:
        try:
            yield
        finally:
            sys.unraisablehook = earlier
            _flush()
    except InputError as error:
        leave(1 if isinstance(error, ServerDown) else 2, str(error))
    except Exception as error:
        if code := _want_of_room(error):
            leave(1, f"Cannot write: {os.strerror(code)}. Make room, and repeat the command.")
        if isinstance(error, OSError) and error.filename:
            leave(1, f"Cannot use {error.filename2 or error.filename}: {error.strerror}.")
        # Not refused beforehand, since a file may have such a name and most commands can open it.
        for argument in (argument for argument in sys.argv[1:] if not is_utf8(argument)):
            leave(2, f"The argument '{argument}' is not UTF-8 text.")
        raise


def _flush() -> None:
    """Output that is redirected to a full disk fails only here."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        if not isinstance(error, BrokenPipeError):
            raise


def _want_of_room(error: BaseException | None) -> int | None:
    """PyTorch raises another error on top of it, and safetensors gives only the number in its message."""
    while error:
        named = re.search(r"\(os error (\d+)\)", str(error))
        if (code := int(named[1]) if named else getattr(error, "errno", None)) in _NO_ROOM:
            return code
        error = error.__context__
    return None
