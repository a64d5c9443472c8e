"""Carries an erasure out, in the tables and then in the file's bytes."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memsys.errors import InputError
from memsys.records import Memory, stable_id
from memsys.store.access import Access
from memsys.store.erasure import plan_erasure
from memsys.store.likeness import fingerprints
from memsys.store.pages import write_pages
from memsys.store.tables import Entry
from memsys.store.views import View


class Erased(NamedTuple):
    """What `Store.erase` has removed."""

    memories: list[Memory]
    """The memories that are gone."""
    turns: int
    """How many turns were erased, in whole or in part."""
    remaining: list[Memory]
    """Memories about other things that came from the same turns, and that remain."""


def erase(access: Access, user: str, memory_id: str) -> Erased:
    with access.reading() as stored:
        is_repeated = stable_id(user, memory_id) in stored.unscrubbed()
    erased = Erased([], 0, []) if is_repeated else _try_to_erase(access, user, memory_id)
    if not erased:
        logging.getLogger("memsys").warning(
            "Another process has changed this user meanwhile. Starting again, with the store locked."
        )
        with access.writing():
            erased = _try_to_erase(access, user, memory_id)
        assert erased
    access.file.scrub()
    return erased


def erase_user(access: Access, user: str) -> None:
    with access.reading() as stored:
        if not stored.version(user) and stable_id(user) not in stored.unscrubbed():
            raise InputError(f"{access.file.path} has no user '{user}'.")
    access.views.drop(user)
    with access.writing() as stored:
        stored.delete_user(user)
        stored.note_erasure(stable_id(user))
    access.file.scrub()


def _try_to_erase(access: Access, user: str, memory_id: str) -> Erased | None:
    """None if another process has changed the user meanwhile."""
    with access.reading() as stored:
        journal, has_blocks = stored.journal(user), bool(stored.block_kinds(user))
        version = stored.version(user)
    with access.viewing(user) as view:
        memory, before = view.find(user, memory_id, journal), view.everything()
    access.views.drop(user)
    erasure = plan_erasure(memory, before, journal, view.is_replayed)
    if view.is_replayed and not erasure.turns:  # The next replay would bring it back.
        raise InputError("This backend does not say which turns that memory rests on. Only --all erases it.")
    gone = {one.id for one in erasure.memories}
    kept = [one for key, one in view.saved.items() if key not in gone]
    left = _rebuilt(access, kept, erasure.applied_to(journal), has_blocks)
    with access.writing() as stored:
        if not stored.version(user) == view.version == version:
            return None
        touched = (entry.turn for entry in journal if entry.turn.id in erasure.turns)
        stored.add_fingerprints(user, {turn.id: fingerprints(turn) for turn in touched})
        stored.redact(user, erasure.turns)
        write_pages(stored, user, view.backend)
        stored.change_memories(user, (), gone)
        access.calls.drop_all_not_asked(stored)
        access.calls.save(stored)
        stored.new_version(user, erased=True)
        stored.note_erasure(stable_id(user, memory_id))
    values = {one.value for one in left}
    lost = {one.id: one for one in [memory, *before] if one is memory or one.value not in values}
    remaining = [one for one in left if not erasure.turns.keys().isdisjoint(one.evidence)]
    return Erased(list(lost.values()), len(erasure.turns), remaining)


def _rebuilt(
    access: Access, memories: Sequence[Memory], journal: Sequence[Entry], has_blocks: bool
) -> list[Memory]:
    """What a backend holds when made from what is left. Only the calls and blocks that it needs stay."""
    access.forget()
    view = View.of(access.backend(), None, memories, journal)
    with view.closed_on_error():
        with suppress(InputError):  # A missing model must not stand in the way of erasing.
            if has_blocks or access.has_embedder:
                view.index()
        left = view.everything()
    view.close()
    return left
