"""The simulated user's next message. It is the only way from a persona to the system under test."""

import re
from collections.abc import Sequence

from memsys import Failure, LanguageModel, Message, Turn, tagged, usage

from .persona import Persona, Prior

_MAX_TOKENS = 64
_TEMPERATURE = 0.7
_QUOTED_WORDS = 4
_ROLE = (
    "You play a person who chats with an AI assistant. Show your character through how you write, and "
    "never describe it. Write only that person's next message, in one to three sentences."
)


def speak(model: LanguageModel, persona: Persona, prior: Prior, turn: int, session: Sequence[Turn]) -> str:
    """The script's line in the persona's voice, or the line itself if the model fails or quotes its brief."""
    scripted = prior.scripted(turn)
    brief = f"{_ROLE}\n{persona.describe()}\n{prior.describe()}"
    # The last exchange is all that a message reacts to; the script carries the thread.
    latest = [tagged("you" if said.role == "user" else "assistant", said.text) for said in session[-2:]]
    order = "React to the assistant, and then say" if latest else "Open the chat by saying"
    request = f"{order} this in your own words:"
    try:
        prompt = [Message("system", brief), Message("user", "\n".join([*latest, f"{request} {scripted}"]))]
        message = model.generate(prompt, _MAX_TOKENS, temperature=_TEMPERATURE)
    except Failure:
        usage.count("failed")
        return scripted
    if (_phrases(message) & _phrases(f"{brief} {request}")) - _phrases(scripted):
        usage.count("quoted_brief")
        return scripted
    message = _whole_sentences(message)
    # Recall is measured against the planted facts, so each must really have been said.
    missing = [fact.said for fact in prior.reveals[turn] if fact.key.lower() not in message.lower()]
    return " ".join([message, *missing])


def _whole_sentences(message: str) -> str:
    """The token limit may have ended it in the middle of one."""
    ended = re.match(r".*[.!?…](?=[\s\"']|$)[\"']?", message, re.DOTALL)
    return ended[0] if ended and len(message) > 3 * _MAX_TOKENS else message


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Runs of words. A brief that is retold in the first person is still quoted."""
    words = ["you" if word == "i" else word for word in re.findall(r"\w+", text.lower())]
    return {tuple(words[i : i + _QUOTED_WORDS]) for i in range(len(words) - _QUOTED_WORDS + 1)}
