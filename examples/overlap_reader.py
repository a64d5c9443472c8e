"""A reader of your own: memsys run lifecycle --reader examples/overlap_reader.py:Overlap --out runs/r"""

from memsys import Context, ReaderInput, terms


class Overlap:
    """Needs no model. It quotes the best memory, or takes the option that has most of its words."""

    def __init__(self, context: Context, depth: int = 1) -> None:
        self.depth = depth

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def answer(self, given: ReaderInput) -> str:
        quoted = " ".join(memory.value for memory in given.memories[: self.depth])
        if not given.options:
            return quoted or "I do not know."
        return max(given.options, key=lambda option: len(set(terms(option)) & set(terms(quoted))))
