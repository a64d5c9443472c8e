from memsys.context import Context
from memsys.readers.budget import note
from memsys.records import Message, ReaderInput

_INSTRUCTIONS = Message(
    "system", "You are the user's assistant. Use your notes about the user. Newer notes override older ones."
)
_SETTING = "--budget (for `full`, its cap)"


class ModelReader:
    """A language model reads the memories as notes, and writes a reply or takes the likeliest option."""

    def __init__(self, context: Context, model: str | None = None) -> None:
        self._model = context.language_model(model)

    def count_tokens(self, text: str) -> int:
        return self._model.count_tokens(text)

    def answer(self, given: ReaderInput) -> str:
        if not given.options:
            return self._model.generate(prompt(given), given.max_tokens, setting=_SETTING)
        # The model sees no list, so the options' order is no cue: not even through rounding in a batch.
        options = sorted(set(given.options))
        scores = self._model.score(prompt(given), options, setting=_SETTING)
        lengths = scores.lengths if given.per_token else [1] * len(options)
        merits = (logprob / max(1, length) for logprob, length in zip(scores.logprobs, lengths, strict=True))
        return max(zip(merits, options, strict=True))[1]


def prompt(given: ReaderInput) -> list[Message]:
    notes = "".join(map(note, given.memories)) or "(none)\n"
    earlier = [Message(turn.role, turn.text) for turn in given.in_view]
    request = "\n\n".join(filter(None, [given.query, given.instruction]))
    return [_INSTRUCTIONS, *earlier, Message("user", f"Notes about me:\n{notes}\n{request}")]
