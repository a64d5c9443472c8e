"""Real requests, at the sizes that are measured."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from memsys.extractors.prompt import build_prompt

from memsys import Context, InputError, Memory, Message, Observe, ReaderInput, Selection
from memsys.environment import Environment
from memsys.io.text import numbered
from memsys.models.chat import ChatFormat
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.readers.llm import chat_prompt

PROMPT = build_prompt(Context(cache=False), None, None, True).messages

QUESTIONS, PROMPT_TOKENS = 4, 512
DIALOGUES, DIALOGUE_TOKENS, OUTPUT_TOKENS = 32, 256, 96


def questions(chat: ChatFormat, data: Path | None) -> list[ScoreRequest]:
    """PersonaMem questions of different personas, after notes from the latest turns of their history."""
    requests = []
    for episode in (
        Environment(cache=False).build("benchmark", "personamem", Selection(data, limit=QUESTIONS)).episodes
    ):
        turns = [turn for step in episode.steps if isinstance(step, Observe) for turn in step.turns]
        history = " ".join(turn.text for turn in reversed(turns) if turn.role == "user")
        for probe in episode.probes:

            def messages(notes: str, query: str = probe.query) -> list[Message]:
                return chat_prompt(ReaderInput(query, [Memory("notes", notes)]))

            notes = _start(history, PROMPT_TOKENS, lambda text: len(chat.prompt(messages(text))))
            requests.append(ScoreRequest(tuple(messages(notes)), probe.options))
    return requests


def dialogues(chat: ChatFormat, data: Path | None) -> list[GenerateRequest]:
    """The extractor's own prompt, on the start of AlpsBench dialogues that are long enough."""
    episodes = Environment(cache=False).build("benchmark", "alpsbench/extraction", Selection(data)).episodes
    texts = (numbered(turn for turn in one.steps[0].turns if turn.role == "user") for one in episodes)
    long = list(islice((text for text in texts if len(chat.tokens(text)) >= DIALOGUE_TOKENS), DIALOGUES))
    if len(long) < DIALOGUES:
        raise InputError(f"AlpsBench has only {len(long)} dialogues of {DIALOGUE_TOKENS} tokens here.")
    starts = (_start(text, DIALOGUE_TOKENS, lambda start: len(chat.tokens(start))) for text in long)
    return [GenerateRequest((*PROMPT, Message("user", start)), OUTPUT_TOKENS) for start in starts]


def _start(text: str, tokens: int, size: Callable[[str], int]) -> str:
    return text[: bisect_right(range(1, len(text) + 1), tokens, key=lambda end: size(text[:end]))]
