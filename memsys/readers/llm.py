"""The one way from recalled memories to an answer, so that only the memory differs between systems."""

from collections.abc import Sequence
from dataclasses import replace

from memsys.context import Context
from memsys.io.text import byline, split
from memsys.records import Memory, Message, Turn
from memsys.runtime import usage

BUDGET = 512

_INSTRUCTIONS = Message(
    "system", "You are the user's assistant. Use your notes about the user. Newer notes override older ones."
)
_SETTING = "--budget (for `full`, its cap)"


class Reader:
    def __init__(self, context: Context) -> None:
        self._context = context

    def tokens(self, memories: Sequence[Memory]) -> int:
        return sum(self._context.model.count_tokens(_note(memory)) for memory in memories)

    def fit(self, memories: Sequence[Memory], budget: int) -> list[Memory]:
        """The leading memories that fit in the budget; the start of the first one if not even that does."""
        kept: list[Memory] = []
        for memory in memories:
            size = self.tokens([memory])
            if size > budget:
                return kept or self._shortened(memory, budget)
            kept.append(memory)
            budget -= size
        return kept

    def reply(
        self, query: str, memories: Sequence[Memory], max_tokens: int = 256, in_view: Sequence[Turn] = ()
    ) -> str:
        """`in_view` are the latest turns of a live session, which the reader sees word for word."""
        return self._context.model.generate(prompt(query, memories, in_view), max_tokens, setting=_SETTING)

    def choose(
        self, query: str, memories: Sequence[Memory], options: Sequence[str], per_token: bool = False
    ) -> str:
        """The option that is likeliest as the reply. The model sees no list, so their order is no cue."""
        options = sorted(set(options))  # Not even through rounding in a batch.
        scores = self._context.model.score(prompt(query, memories), options, setting=_SETTING)
        lengths = scores.lengths if per_token else [1] * len(options)
        merits = (logprob / max(1, length) for logprob, length in zip(scores.logprobs, lengths, strict=True))
        return max(zip(merits, options, strict=True))[1]

    def _shortened(self, memory: Memory, budget: int) -> list[Memory]:
        usage.count("memory_cut_to_budget")
        if self.tokens([replace(memory, value=memory.value[:1])]) > budget:
            return []
        start = split(memory.value, budget, lambda text: self.tokens([replace(memory, value=text)]))[0]
        return [replace(memory, value=start)]


def _note(memory: Memory) -> str:
    return f"- {byline(memory)}{' '.join(memory.value.split())}\n"


def prompt(query: str, memories: Sequence[Memory], in_view: Sequence[Turn] = ()) -> list[Message]:
    notes = "".join(map(_note, memories)) or "(none)\n"
    earlier = [Message(turn.role, turn.text) for turn in in_view]
    return [_INSTRUCTIONS, *earlier, Message("user", f"Notes about me:\n{notes}\n{query}")]
