"""A store's vectors and model calls stay in its own file, by user, so that they are erased with the rest."""

from collections.abc import Mapping, Sequence

from memsys.models.cache import Cache
from memsys.store.file import StoreFile


class UserCalls(Cache):
    def __init__(self, file: StoreFile) -> None:
        super().__init__(None, 0)
        self._file = file
        self.user = ""
        self.unsaved: dict[bytes, bytes] = {}
        """They are written with the turns that they came from."""
        self.asked: set[bytes] = set()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        self.asked.update(keys)
        with self._file.reading() as stored:
            return stored.calls(self.user, keys) | {k: self.unsaved[k] for k in keys if k in self.unsaved}

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        self.unsaved |= entries

    def clear(self) -> None:
        self.unsaved, self.asked = {}, set()
