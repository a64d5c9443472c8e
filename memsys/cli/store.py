"""The commands of a lasting store."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from memsys.cli.options import Budget, Device, Dtype, Map, Model, Timezone, leave
from memsys.cli.trust import TrustCode
from memsys.errors import Failure, InputError
from memsys.io.files import is_utf8
from memsys.io.text import byline
from memsys.logs.printable import printable
from memsys.readers.budget import BUDGET
from memsys.records import Memory
from memsys.runtime.counters import counted
from memsys.runtime.usage import Usage, metering
from memsys.store.chat import Chat
from memsys.store.settings import DEFAULT_BACKEND
from memsys.store.store import Store
from memsys.store.views import turn_as_memory

commands = typer.Typer()

StorePath = Annotated[Path, typer.Option("--store", metavar="FILE", help="The store's SQLite file.")]
User = Annotated[str, typer.Option(metavar="NAME", help="Whose memory it is.")]
Backend = Annotated[
    str | None, typer.Option(metavar="SPEC", help=f"For a new store. Default: {DEFAULT_BACKEND}.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_ID_HELP = "A memory's id, from `memories` or `recall`."


@commands.command(epilog="Example: memsys ingest chatgpt-export.zip --store me.db --user me")
def ingest(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="ChatGPT or Claude exports, OpenAI messages, ShareGPT or CSV."
        ),
    ],
    store: StorePath,
    user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose memory it is. Default: every user that the files name."),
    ] = None,
    fields: Map = None,
    timezone: Timezone = None,
    backend: Backend = None,
    model: Model = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Take chats into a lasting store. What it already has is left out."""
    try:
        with Store(store, backend, model, device=device, dtype=dtype, trust_code=trust_code) as opened:
            if user is None:
                done = opened.ingest_all(*files, progress=True, map=fields, timezone=timezone)
            else:
                done = opened.ingest(user, *files, progress=True, map=fields, timezone=timezone)
    except KeyboardInterrupt:
        leave(1, "Interrupted. What was taken in is kept, and the same command goes on from there.")
    if user is None:
        _say(f"Users: {len(done.users):,}.")
    _say(f"Conversations: {done.conversations:,}. New turns: {done.turns:,}. Already stored: {done.known:,}.")
    _say(*done.skipped.lines(), *_incidents(done.usage))
    if done.failed:
        leave(
            1,
            f"Conversations that failed and are not stored: {done.failed:,}. The same command retries them.",
        )


@commands.command(epilog='Example: memsys recall "Where do I live?" --store me.db --user me')
def recall(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    store: StorePath,
    user: User,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="The most memories to show.")] = 10,
    as_json: AsJson = False,
    device: Device = "auto",
    dtype: Dtype = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Search a user's memories, best first."""
    with _existing(store, trust_code, device, dtype) as opened:
        _list(opened.recall(user, _typed(query), k), as_json, opened, user)


@commands.command(epilog="Example: memsys memories --store me.db --user me --json")
def memories(
    store: StorePath,
    user: User,
    past: Annotated[bool, typer.Option("--past", help="Also those that were replaced or retracted.")] = False,
    turns: Annotated[
        bool, typer.Option("--turns", help="List the journal instead: every turn that the store keeps.")
    ] = False,
    as_json: AsJson = False,
    trust_code: TrustCode = False,
) -> None:
    """List a user's memories, oldest first: all that `recall` can give."""
    with _existing(store, trust_code) as opened:
        if turns:
            found = list(map(turn_as_memory, opened.turns(user)))
        else:
            found = opened.memories(user, past=past, recallable=True)
        _list(found, as_json, opened, user)


@commands.command(epilog="Example: memsys trace 5f0c2d9e41b7a386 --store me.db --user me")
def trace(
    memory: Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP)],
    store: StorePath,
    user: User,
    as_json: AsJson = False,
    trust_code: TrustCode = False,
) -> None:
    """Show a memory's evidence and history."""
    with _existing(store, trust_code) as opened:
        found = opened.trace(user, memory)
    if as_json:
        print(json.dumps(to_jsonable_python(found._asdict()), indent=2))
        return
    _say(_line(found.memory))
    _section("Evidence", [Memory.from_turn(turn, turn.text) for turn in found.evidence], ids=False)
    if erased := len(found.memory.evidence) - len(found.evidence):
        _say(f"Turns of its evidence that have been erased: {erased}")
    _section("It replaced", found.earlier)
    _section("It was replaced by", [found.successor] if found.successor else [])


@commands.command(epilog="Example: memsys erase 5f0c2d9e41b7a386 --store me.db --user me")
def erase(
    store: StorePath,
    user: User,
    memory: Annotated[str | None, typer.Argument(metavar="[ID]", help=_ID_HELP)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase all of the user's data.")] = False,
    trust_code: TrustCode = False,
) -> None:
    """Erase a memory or a whole user for good: from the journal, summaries and cached calls too."""
    if everything == (memory is not None):
        raise InputError("Give either a memory's id or --all.")
    with _existing(store, trust_code) as opened:
        if memory is None:
            opened.erase_user(user)
            _say(f"Erased all that the store held of {user}.")
            return
        erased = opened.erase(user, memory)
    if not erased.memories:
        _say("It had been erased already. The file is now rewritten.")
        return
    _section("Erased", erased.memories)
    _say(f"Turns erased from the journal: {erased.turns:,}")
    _section("These rested on the same turns, and remain", erased.remaining)


@commands.command(epilog="Example: memsys chat --store me.db --user me --show-memories")
def chat(
    store: StorePath,
    user: User,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Writes the replies. Default: the store's model.")
    ] = None,
    backend: Backend = None,
    show_memories: Annotated[
        bool, typer.Option("--show-memories", help="After each reply, list the memories that it was given.")
    ] = False,
    budget: Budget = None,
    max_tokens: Annotated[int, typer.Option(min=1, metavar="N", help="The longest reply, in tokens.")] = 256,
    device: Device = "auto",
    dtype: Dtype = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Talk with a user's memory, one message a line. Each exchange is remembered. Ctrl-D ends it."""
    for_store = None if store.expanduser().exists() else model
    with Store(store, backend, for_store, device=device, dtype=dtype, trust_code=trust_code) as opened:
        conversation = Chat(opened, user, model, budget=budget or BUDGET, max_tokens=max_tokens)
        _mention_if_unknown(opened, user)
        for message in _messages():
            with metering(Usage()) as usage:
                try:
                    reply = conversation.say(
                        message, lambda piece: print(printable(piece), end="", flush=True)
                    )
                except Failure as failure:
                    print(printable(f"\nThis exchange was not stored: {failure}"), file=sys.stderr)
                    continue
            print(flush=True)
            for incident in _incidents(usage):
                print(printable(incident), file=sys.stderr)
            if show_memories:
                _say("Memories used:", *(f"  {_line(memory)}" for memory in reply.memories))


def _messages() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except (EOFError, KeyboardInterrupt):
            return
        except UnicodeError:
            raise InputError("The input is not UTF-8 text.") from None
        if message := _typed(line).strip("\ufeff").strip():
            yield message


def _typed(text: str) -> str:
    if not is_utf8(text):
        raise InputError("The input is not UTF-8 text.")
    return text


def _existing(path: Path, trust_code: bool, device: str = "auto", dtype: str = "auto") -> Store:
    if not path.expanduser().exists():
        raise InputError(f"There is no store at {path}. `memsys ingest` makes one.")
    return Store(path, device=device, dtype=dtype, trust_code=trust_code)


def _list(found: Sequence[Memory], as_json: bool, store: Store, user: str) -> None:
    _mention_if_unknown(store, user)
    if as_json:
        print(json.dumps(to_jsonable_python(found), indent=2))
    else:
        _say(*map(_line, found))


def _mention_if_unknown(store: Store, user: str) -> None:
    if user not in store.users():
        print(printable(f"The store holds nothing of '{user}' yet."), file=sys.stderr)


def _incidents(usage: Usage) -> Iterator[str]:
    yield from (counted(name, count) for name, count in usage.counts.items())
    if usage.failed_calls:
        yield f"Model calls that failed: {len(usage.failed_calls):,}. The first: {usage.failed_calls[0]}"


def _section(title: str, found: Sequence[Memory], ids: bool = True) -> None:
    if found:
        _say(f"{title}:", *(f"  {_line(memory, ids)}" for memory in found))


def _line(memory: Memory, with_id: bool = True) -> str:
    text = (
        f"{byline(memory)}{' '.join(memory.value.split())}{' (no longer true)' * bool(memory.superseded_by)}"
    )
    return f"{memory.id}  {text}" if with_id else text


def _say(*lines: str) -> None:
    for line in lines:
        print(printable(line))
