"""From files of chats to a store, one committed step at a time."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike

from memsys.errors import Failure, InputError, unknown_name
from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.external_sort import SortedChats, sorted_chats
from memsys.io.chats.settings import ReadSettings
from memsys.records import Turn
from memsys.runtime.progress import progress
from memsys.runtime.usage import Usage, metering
from memsys.store.access import Access
from memsys.store.adding import INDEX_EVERY, add
from memsys.store.resaved import KnownChats
from memsys.store.settings import check_name
from memsys.store.tables import Entry

_STEP_CHARACTERS = 200_000


@dataclass
class Ingested:
    """What `Store.ingest` or `Store.ingest_all` has done."""

    conversations: int = 0
    turns: int = 0
    """How many turns are new."""
    known: int = 0
    """How many turns the user already had."""
    failed: int = 0
    """Conversations on which the backend or all its model calls failed. Ingesting again retries them."""
    skipped: Skipped = field(default_factory=Skipped)
    """How many records of the files were left out, by reason."""
    usage: Usage = field(default_factory=Usage)
    """The tokens and the time that it took."""
    users: dict[str, int] = field(default_factory=dict)
    """How many turns are new, for each user whose chats were read."""


def ingest(
    access: Access,
    user: str | None,
    files: Sequence[str | PathLike[str]],
    settings: ReadSettings,
    show_progress: bool,
) -> Ingested:
    """Without a `user`, for all that the files name. Nothing is stored until every file has been read."""
    blank = access.blank()  # First, so that a wrong SPEC is refused before large files are read.
    blank.close()
    done = Ingested()
    read = sorted_chats(files, done.skipped, guess_users=user is not None, settings=settings)
    with read as chats, metering(done.usage):
        if user is None:
            histories = {name: chats.of(name) for name in _named(chats, files)}
        else:
            _choose(chats, user, files)
            histories = {user: iter(chats)}
        with progress(len(chats) * show_progress, "conversations") as advance:
            for name, conversations in histories.items():
                before = done.turns
                with access.serving(name):
                    known = _known(access, name, done.skipped, learns=len(files) > 1)
                    for step in _steps(conversations, _STEP_CHARACTERS * blank.appends_only):
                        _store(access, name, [known.renamed(found.turns) for found in step], done)
                        for _ in step:
                            advance()
                    if done.turns > before and not blank.appends_only:
                        _index(access, name)
                done.users[name] = done.turns - before
    return done


def _known(access: Access, user: str, skipped: Skipped, learns: bool) -> KnownChats:
    with access.reading() as stored:
        return KnownChats(stored.known_turns(user), skipped, learns)


def _store(access: Access, user: str, step: Sequence[Sequence[Turn]], done: Ingested) -> None:
    entries = [Entry(turn, turns[0].id) for turns in step for turn in turns]
    try:
        new = add(access, user, entries)
    except Failure as failure:
        done.failed += len(step)
        if failure.kind != "every_call_failed":  # Those calls are listed already.
            done.usage.failed_calls.append(str(failure))
    else:
        done.turns, done.known = done.turns + new, done.known + len(entries) - new
    done.conversations += len(step)


def _index(access: Access, user: str) -> None:
    """Now, and not at the first recall. A backend that only appends has done it along the way."""
    with access.reading() as stored:
        is_large = stored.count_turns(user) >= INDEX_EVERY
    if is_large:
        access.views.drop(user)  # A new view tells which blocks are outdated.
    if is_large or access.has_embedder:
        with access.searching(user) as view:
            view.index()


def _named(chats: SortedChats, files: Sequence[object]) -> list[str]:
    """A chat that names nobody is given to nobody."""
    users: set[str] = set()
    for number, file in enumerate(files):
        if not (named := chats.users(number)):
            raise InputError(f"{file} names no user. Say whose chats they are, with --user.")
        users |= named
    for user in users:
        check_name(user)
    chats.keep_named()
    return sorted(users)


def _choose(chats: SortedChats, user: str, files: Sequence[object]) -> None:
    """Of a file that names several users, only this one's chats are theirs."""
    by_file = [chats.users(number) for number in range(len(files))]
    others = {name for named in by_file if len(named) > 1 for name in named} - {user}
    for number, (file, named) in enumerate(zip(files, by_file, strict=True)):
        if len(named) > 1 and user not in named:
            raise unknown_name(f"user of {file}", user, sorted(named)[:50])
        if named & others:
            chats.keep_only(user, number)
        elif named - {user}:
            logging.getLogger("memsys").warning(
                "%s names the user %r. Its chats are stored under %r.", file, *named, user
            )


def _steps(conversations: Iterable[Conversation], characters: int) -> Iterator[list[Conversation]]:
    step, size = [], 0
    for conversation in conversations:
        step.append(conversation)
        if (size := size + sum(len(turn.text) for turn in conversation.turns)) >= characters:
            yield step
            step, size = [], 0
    if step:
        yield step
