"""A second search, from what the first one found, for questions that need two facts."""

from collections.abc import Collection, Sequence

import numpy as np
import regex
from pydantic import BaseModel

from memsys.errors import Failure
from memsys.io.keywords import keywords
from memsys.io.text import note
from memsys.models.language import LanguageModel
from memsys.models.output import few_shot, object_schema
from memsys.records import Memory, Message
from memsys.runtime import usage

from .chunks import Chunk
from .index import Index, Scores

_NAME = regex.compile(r"(?<=[\p{L}\d,] )\p{Lu}[\p{L}\p{M}]+")  # A capital that does not open a sentence.
_MOST_MENTIONS = 8  # A name that is everywhere links nothing.
_QUERY_TOKENS = 64
_SCHEMA = object_schema(search={"type": "string", "maxLength": 120})
_OPENING = few_shot(
    "You search a chat history. Read the question and the notes found so far. Write one short search for "
    "what is still missing, with the names that the notes give. If nothing is missing, leave it empty.",
    {
        "Notes:\n- My landlord is called Petra.\nQuestion: What car does my landlord drive?": {
            "search": "Petra's car"
        },
        "Notes:\n- I play the oboe.\nQuestion: Which instrument do I play?": {"search": ""},
        "Notes:\n- I got back from Lima today.\nQuestion: Which countries have I been to?": {
            "search": "trip abroad, holiday, flight"
        },
    },
)


class _Answer(BaseModel):
    search: str


def linked_by_names(
    index: Index, chunks: Sequence[Chunk], best: Sequence[int], query: str, speakers: Collection[str]
) -> Scores:
    """1 for each chunk that shares a rare name with one of the `best`, as "Tom is a vet" with "I met Tom"."""
    known = set(keywords("\n".join([query, *speakers])))
    linked = np.zeros(len(chunks))
    for name in {name for position in best for name in _NAME.findall(chunks[position].text)}:
        if known.isdisjoint(keywords(name)) and 1 < len(found := index.with_word(name)) <= _MOST_MENTIONS:
            linked[found] = 1
    linked[list(best)] = 1  # So that they stay ahead of what they have led to.
    return linked


def second_query(model: LanguageModel, query: str, found: Sequence[Memory]) -> str:
    """Empty if the model needs none, or fails."""
    notes = "".join(map(note, found))
    prompt = [*_OPENING, Message("user", f"Notes:\n{notes}Question: {query}")]
    try:
        return model.generate_json(prompt, _SCHEMA, _Answer, _QUERY_TOKENS).search.strip()
    except Failure as failure:
        usage.report(failure)
        return ""
