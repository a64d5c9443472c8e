"""Keeps stretches of the journal as `embedding` has cut them up, which it reads far faster than the turns.

Pages are made and deleted in the transactions that change the turns, so none is ever out of date.
"""

from typing import TypeGuard

from memsys.backends.embedding import Embedding
from memsys.protocols import Backend
from memsys.records import Turn
from memsys.store.tables import Transaction

PAGE_TURNS = 1024


def has_pages(backend: Backend) -> TypeGuard[Embedding]:
    """A subclass has none, since it may observe in a way of its own."""
    return type(backend) is Embedding


def write_pages(stored: Transaction, user: str, backend: Backend) -> None:
    """Those that an erasure has emptied, and new ones for all but the latest turns."""
    if has_pages(backend):
        for after, last in stored.spans_to_page(user, PAGE_TURNS):
            stored.put_page(user, after, last, backend.page_of(_turns(stored, user, after, last)))


def read_pages(stored: Transaction, user: str, backend: Embedding) -> None:
    """Gives the backend the user's whole journal."""
    last = 0
    for after, last, page in stored.pages(user):
        try:
            backend.observe_page(page)
        except ValueError:
            backend.observe(_turns(stored, user, after, last))
    backend.observe(_turns(stored, user, last))


def _turns(stored: Transaction, user: str, after: int, last: int | None = None) -> list[Turn]:
    return [entry.turn for entry in stored.entries(user, after, last)]
