from collections.abc import Sequence
from dataclasses import replace

from memsys.context import Context
from memsys.errors import Failure
from memsys.io.text import note, one_line
from memsys.models.language import LanguageModel
from memsys.models.output import object_schema
from memsys.readers.letters import by_letter, listing
from memsys.records import Memory, Message, ReaderInput, stable_id

_INSTRUCTIONS = Message(
    "system", "You are the user's assistant. Use your notes about the user. Newer notes override older ones."
)
_SETTING = "--budget (for `full`, its cap)"
_ASK_FOR_LETTER = 'Answer in JSON, with the letter of the best reply in the field "letter".'
_LETTER_TOKENS = 32


class ModelReader:
    """A language model reads the memories as notes, and writes a reply or takes the likeliest option."""

    def __init__(self, context: Context, model: str | None = None) -> None:
        self._model = context.language_model(model)
        self._adapter: str | None = None

    def count_tokens(self, text: str) -> int:
        return self._model.count_tokens(text)

    def answer(self, given: ReaderInput) -> str:
        if not given.options:
            prompt = self._prompt(given)
            return self._model.generate(prompt, given.max_tokens, adapter=self._adapter, setting=_SETTING)
        if self._model.scoring != "replies":
            return self._by_letter(given)
        # The model sees no list, so the options' order is no cue: not even through rounding in a batch.
        options = sorted(set(given.options))
        merits = self._logprobs(given, options, given.per_token)
        if given.by_gain and given.memories:  # With no memories nothing gains, and the likeliest is taken.
            before = self._logprobs(replace(given, memories=()), options, given.per_token)
            merits = [now - then for now, then in zip(merits, before, strict=True)]
        return max(zip(merits, options, strict=True))[1]

    def likelihood(self, given: ReaderInput, answer: str) -> float:
        return self._logprobs(given, [answer], per_token=True)[0]

    def _by_letter(self, given: ReaderInput) -> str:
        # Shuffled, so that a taste for one letter gains nothing from the benchmark's order.
        options = by_letter(sorted(set(given.options), key=lambda option: stable_id(given.query, option)))
        parts = [given.instruction, f"Possible replies:\n{listing(options)}", _ASK_FOR_LETTER]
        prompt = self._prompt(replace(given, instruction="\n\n".join(filter(None, parts))))
        schema = object_schema(letter={"type": "string", "enum": list(options)})
        reply = self._model.generate_json(prompt, schema, dict, _LETTER_TOKENS, setting=_SETTING)
        if (letter := str(reply.get("letter")).strip("() ").upper()) not in options:
            raise Failure("invalid_output", f"The reader names none of the options' letters: {reply}")
        return options[letter]

    def _logprobs(self, given: ReaderInput, replies: Sequence[str], per_token: bool) -> list[float]:
        scores = self._model.score(self._prompt(given), replies, adapter=self._adapter, setting=_SETTING)
        lengths = scores.lengths if per_token else [1] * len(replies)
        return [logprob / max(1, length) for logprob, length in zip(scores.logprobs, lengths, strict=True)]

    def _prompt(self, given: ReaderInput) -> list[Message]:
        return reader_prompt(given, self._model)


def reader_prompt(given: ReaderInput, model: LanguageModel) -> list[Message]:
    return [Message("user", _task(given))] if model.is_encoder_decoder else chat_prompt(given)


def chat_prompt(given: ReaderInput) -> list[Message]:
    notes = "".join(map(note, given.memories)) or "(none)\n"
    earlier = [Message(turn.role, turn.text) for turn in given.in_view]
    today = f"Today is {given.time:%A, %Y-%m-%d}." if given.time else ""
    request = "\n\n".join(filter(None, [today, given.query, given.instruction]))
    return [_INSTRUCTIONS, *earlier, Message("user", f"Notes about me:\n{notes}\n{request}")]


def _task(given: ReaderInput) -> str:
    """In the form of the reading tasks that flan-t5 was tuned on."""
    said = [*given.memories, *(Memory.from_turn(turn, turn.text) for turn in given.in_view)]
    notes = "\n".join(map(_sentence, said))
    # It is brief anyway, and would copy an instruction's example as its answer.
    instruction = "" if given.is_short else f"{given.instruction}\n"
    today = f"Today is {given.time.day} {given.time:%B %Y}.\n" if given.time else ""
    return f"Notes:\n{notes}\n\n{today}{instruction}Question: {given.query}\nAnswer:"


def _sentence(memory: Memory) -> str:
    """The model copies dates as it finds them, so they are spelt as people would answer."""
    date = f"On {memory.time.day} {memory.time:%B %Y}, " if memory.time else ""
    speaker = f"{one_line(memory.speaker)} said: " if memory.speaker else ""
    return f"{date}{speaker}{' '.join(memory.value.split())}"
