from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt

from memsys import Context, Failure, Memory, Message, Turn, gather, object_schema, usage
from memsys.backends.grounding import most_facts
from memsys.io.text import numbered, user_parts
from memsys.statements.listener import Heard, Listener, as_shown

from .checking import Checker
from .prompt import Row, build_prompt

_FIRST_LIMIT, _GROWTH = 6, 4
_SOUND_SHARE = 0.8  # Of the rows. The rest may be inferences, which no turn states.
_TOKENS_PER_MEMORY = 72
_MIN_PART_TOKENS = 64


class _Answer(BaseModel):
    memories: list[Row]


class ModelExtractor:
    """The language model reads the user's turns, in parts of `part_tokens`, and lists typed memories."""

    def __init__(
        self,
        context: Context,
        part_tokens: PositiveInt = 1024,
        max_memories: PositiveInt = _FIRST_LIMIT,
        adapter: str | None = None,
        model: str | None = None,
        prompt: Path | None = None,
        labels: Path | None = None,
        examples: bool | None = None,
        assistant: bool = False,
        skip_role_play: bool = True,
        skip_pasted: bool = True,
        grounding: bool = True,
        quotes: bool = True,
        grow: bool | None = None,
    ) -> None:
        self._reads_assistant = assistant
        self._listener = Listener(skip_role_play, skip_pasted, assistant)
        self._part_tokens = part_tokens
        self._max_memories = max_memories
        # The default is for weak models. A limit that the user has chosen binds.
        self._grows = max_memories == _FIRST_LIMIT if grow is None else grow
        self._model = context.language_model(model)
        self._adapter = self._model.fetch_adapter(adapter)
        # The examples teach the default task, which the user's own prompt may contradict.
        self._prompt = context.shared(
            build_prompt, prompt, labels, not prompt if examples is None else examples, assistant
        )
        self._checker = Checker(context, self._prompt.example_values, grounding, quotes)

    def resume(self, turns: Sequence[Turn]) -> None:
        self._listener.resume(turns)

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        model, heard = self._model, self._listener.hear(turns)
        room = model.room(self._prompt.messages, self._max_memories * _TOKENS_PER_MEMORY)
        size = min(self._part_tokens, max(room, _MIN_PART_TOKENS))
        parts = user_parts(as_shown(turns, heard, self._reads_assistant), size, model.count_tokens)
        found = gather([partial(self._read, part, heard) for part in parts])
        return list({memory.id: memory for memories in found for memory in memories}.values())

    def _read(self, part: list[Turn], heard: Sequence[Heard]) -> list[Memory]:
        try:
            rows = self._rows(part)
        except Failure as failure:
            usage.report(failure)
            return []
        within = [
            one for one in heard if any(turn.id == one.turn.id and one.opens_in(turn.text) for turn in part)
        ]
        return self._checker.memories(rows, part, within)

    def _rows(self, part: list[Turn]) -> list[Row]:
        """A weak model fills every place that it is given, so only one that fills them well gets more."""
        messages = [*self._prompt.messages, Message("user", numbered(part))]
        most = min(self._max_memories, 1 + sum(most_facts(turn.text) for turn in part))
        rows = self._generate(messages, len(part), most)
        while len(rows) == most:
            fitting = self._model.room(messages, 0) // _TOKENS_PER_MEMORY
            more = min(most * _GROWTH, fitting, fitting if self._grows else self._max_memories)
            sound = {row.value.casefold() for row in rows if self._checker.is_supported(row, part)}
            if more <= most or len(sound) < _SOUND_SHARE * most:
                usage.count("part_at_max_memories")
                break
            try:
                rows, most = self._generate(messages, len(part), more), more
            except Failure as failure:
                usage.report(failure)
                break
        return rows

    def _generate(self, messages: Sequence[Message], turns: int, most: int) -> list[Row]:
        labels = self._prompt.labels
        answer = self._model.generate_json(
            messages,
            _schema(turns, most, list(labels)),
            _Answer,
            most * _TOKENS_PER_MEMORY,
            adapter=self._adapter,
            setting="extractor.part_tokens or extractor.max_memories",
        )
        return [
            row._replace(value=" ".join(row.value.split()), label=labels.get(row.label, row.label))
            for row in answer.memories
            if row.value.strip()
        ]


def _schema(turns: int, most: int, labels: list[str]) -> dict[str, Any]:
    cells = [
        {"type": "integer", "minimum": 1, "maximum": turns},
        {"type": "string", "minLength": 1, "maxLength": 160},
        {"enum": labels},
        {"enum": ["direct", "indirect"]},
        {"enum": [0.3, 0.5, 0.7, 0.9]},
    ]
    row = {"type": "array", "prefixItems": cells, "minItems": len(cells), "maxItems": len(cells)}
    return object_schema(memories={"type": "array", "items": row, "maxItems": most})
