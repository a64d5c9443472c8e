"""A file from someone else may name a plug-in or a server. This decides whether memsys may use it.

What the user has named or allowed is remembered on this machine. Nothing here imports a plug-in.
"""

import hashlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memsys.errors import SetupError
from memsys.io.files import cache_folder, sha256
from memsys.runtime import registry
from memsys.runtime.plugins import sources
from memsys.runtime.timeouts import untimed

SETTING = "MEMSYS_UNTRUSTED"

_FOLDER = "trusted-1"  # The number is the format's version.
_remembered: set[Path] = set()  # For this process, in case the folder cannot be written.


@dataclass(frozen=True)
class _Use:
    """One thing that a SPEC would have memsys do."""

    action: str
    """Names are quoted with `repr`, so that they cannot write over the question."""
    identity: object
    """None for a file that cannot be read, which memsys therefore cannot use either."""

    @property
    def _record(self) -> Path:
        return cache_folder() / _FOLDER / hashlib.sha256(ascii(self.identity).encode()).hexdigest()

    @property
    def is_trusted(self) -> bool:
        return self._record in _remembered or os.access(self._record, os.F_OK)

    def remember(self) -> None:
        if self.identity is not None:
            with suppress(OSError, RuntimeError):  # The second is for want of a home folder.
                _remembered.add(record := self._record)
                cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
                record.parent.mkdir(exist_ok=True)
                record.touch()


def record_named(*specs: object) -> None:
    """The user has named these SPECs or models. Anything but a text, such as None, is passed over."""
    for spec in specs:
        for use in _uses(spec) if isinstance(spec, str) else ():
            use.remember()


def is_trusted(spec: str) -> bool:
    """Whether the user has named or allowed every plug-in file and server in this SPEC or model."""
    return all(use.is_trusted for use in _uses(spec))


def confirm(spec: str, received: Path, trust_code: bool = False) -> None:
    """Before a SPEC or model from the file `received` is used: ask, or warn, or raise `SetupError`."""
    uses = [] if trust_code else [one for one in _uses(spec) if one.identity and not one.is_trusted]
    if not uses:
        return
    wish = f"{str(received)!r} would have memsys {', and '.join(use.action for use in uses)}."
    news = f"{wish} You have not named that on this machine, or it has changed since."
    if _always_refuses():
        raise SetupError(f"{news} {SETTING}=refuse forbids it. If you trust it, pass --trust-code.")
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        logging.getLogger("memsys").warning(
            "%s There is no terminal to ask at, so memsys goes on. Set %s=refuse to stop instead, "
            "or pass --trust-code to hide this warning.",
            news,
            SETTING,
        )
    elif _agrees(news):
        for use in uses:
            use.remember()
    else:
        raise SetupError(f"{wish} You did not allow it.")


def _always_refuses() -> bool:
    value = os.environ.get(SETTING, "").strip().lower() or "ask"
    if value not in ("ask", "refuse"):  # A misspelt refusal must not let code run.
        raise SetupError(f"{SETTING} must be 'ask' or 'refuse', not {value!r}.")
    return value == "refuse"


@untimed()
def _agrees(news: str) -> bool:
    print(f"{news}\nAllow it, now and from now on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _uses(spec: str) -> Iterator[_Use]:
    """Any option's value may be the SPEC of a part, with options of its own."""
    left = [("", spec.strip())]
    for key, text in left:
        if text.lower().startswith(("http://", "https://")):
            # All of it counts, since its query says which key is sent.
            yield _Use(f"send text, and perhaps a key, to the server at {text!r}", text)
        elif key.rpartition(".")[2] == "api":  # The backend `http` reads its paths and headers there.
            yield _requests_in(text)
        if ".py:" in (name := registry.name_of(text)):
            yield _code_in(name.rpartition(":")[0])
        with suppress(SetupError):  # It is no SPEC, so no part is built from its options.
            left += registry.parse(text)[1].items()


def _code_in(file: str) -> _Use:
    """The place counts too: once a plug-in is loaded, any library may import what lies beside it."""
    try:
        path = Path(file).expanduser().resolve()
        hashes = {str(source): sha256(source) for source in sources(path)} if path.is_file() else None
    except (OSError, SyntaxError, ValueError, RuntimeError, MemoryError):
        hashes = None
    first, *helpers = hashes or [file]
    imports = f", which imports {', '.join(map(repr, helpers))}" if helpers else ""
    return _Use(f"run the Python file {first!r}{imports}", hashes)


def _requests_in(file: str) -> _Use:
    digest = None
    with suppress(OSError, ValueError, RuntimeError):
        if (path := Path(file).expanduser()).is_file():
            digest = ("api", sha256(path))
    return _Use(f"send the requests that {file!r} describes", digest)
