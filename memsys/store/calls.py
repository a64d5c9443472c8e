"""A store's vectors, indexes and model calls stay in its own file, by user, to be erased with the rest."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from memsys.models.blocks import Block, Build, split
from memsys.models.cache import Cache, cache_key
from memsys.store.file import StoreFile
from memsys.store.tables import Transaction

_SILENT_BLOCKS = 32
_INDEXING = (
    "The store lacks part of its index of %s texts. Building it may take long, and is needed only once."
)


class UserCalls(Cache):
    """What is new is held back, and is written with the turns that it came from."""

    def __init__(self, file: StoreFile) -> None:
        super().__init__(None, 0)
        self._file = file
        self.user = ""
        self.clear()

    def clear(self) -> None:
        self._unsaved: dict[bytes, bytes] = {}
        self._unpacked: dict[bytes, bytes] = {}  # Saved on their own if the block that held them goes.
        self._unsaved_blocks: dict[bytes, tuple[str, Block]] = {}
        self._last_split: tuple[list[str], list[tuple[bytes | None, Sequence[str]]]] = [], []
        self._asked: set[bytes] = set()
        self._asked_kinds: set[str] = set()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        self._asked.update(keys)
        with self._file.reading() as stored:
            found = stored.calls(self.user, keys)
            unpacked = stored.packed_calls(self.user, [key for key in keys if key not in found])
        self._unpacked |= unpacked
        return found | unpacked | {key: self._unsaved[key] for key in keys if key in self._unsaved}

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        self._unsaved |= entries

    def blocks(self, kind: str, texts: Sequence[str], build: Build) -> Iterator[bytes]:
        self._asked_kinds.add(kind)
        if texts != self._last_split[0]:  # The two halves of a hybrid search ask about the same texts.
            self._last_split = list(texts), list(split(texts))
        left = deque((digest and cache_key(kind, digest.hex()), some) for digest, some in self._last_split[1])
        self._asked.update(key for key, _ in left if key)
        while left:
            with self._file.reading() as stored:
                while left and (key := left[0][0]) and (value := stored.block(self.user, key)):
                    left.popleft()
                    yield value
            if left:  # Outside the transaction, since writers wait for a reader.
                if len(self._unsaved_blocks) == _SILENT_BLOCKS and len(left) > _SILENT_BLOCKS:
                    logging.getLogger("memsys").warning(_INDEXING, f"{len(texts):,}")
                key, some = left.popleft()
                yield self._keep(key, kind, build(some))

    @property
    def has_news(self) -> bool:
        """More than the vector of a query."""
        return len(self._unsaved) > 1 or bool(self._unsaved_blocks)

    def save(self, stored: Transaction) -> None:
        """After any blocks have been dropped."""
        for key, (kind, block) in self._unsaved_blocks.items():
            stored.add_block(self.user, key, kind, block)
        stored.add_calls(self.user, self._unsaved | self._unpacked)

    def drop_outdated_blocks(self, stored: Transaction) -> None:
        """Only after a backend has indexed all that it holds."""
        held = stored.block_kinds(self.user)
        outdated = {key for key, kind in held.items() if kind in self._asked_kinds} - self._asked
        stored.delete_blocks(self.user, outdated)

    def drop_all_not_asked(self, stored: Transaction) -> None:
        stored.keep_calls(self.user, self._asked)
        stored.delete_blocks(self.user, stored.block_kinds(self.user).keys() - self._asked)

    def _keep(self, key: bytes | None, kind: str, block: Block) -> bytes:
        if key:
            self._unsaved_blocks[key] = kind, block
            for call in block.calls:
                self._unsaved.pop(call, None)
                self._unpacked.pop(call, None)
        return block.value
