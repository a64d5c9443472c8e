"""Synthetic-Persona-Chat: small talk between two people who were each given a persona."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from memsys import (
    Context,
    DataFile,
    Episode,
    InputError,
    Memory,
    Selection,
    Turn,
    find_path,
    read_csv,
    sha256,
    stable_id,
    terms,
    unknown_name,
)

from .sessions import SessionsBenchmark, session_episode

_COMMIT = "1f367a0"
_ADDRESS = f"https://raw.githubusercontent.com/google-research-datasets/Synthetic-Persona-Chat/{_COMMIT}"
_SPLITS = ("valid", "test")
_SPEAKER = re.compile(r"^[* ]*User ([12]):[* ]*", re.MULTILINE | re.IGNORECASE)
_SHARE_SAID = 0.6


class _Row(BaseModel):
    user_1_personas: str
    best_generated_conversation: str = ""


class PersonaChat(SessionsBenchmark):
    """Which sentences of their persona the first speaker has given away in a chat."""

    licence = "CC BY 4.0"

    def __init__(self, context: Context, selection: Selection) -> None:
        super().__init__(context)
        self.split = split = (selection.split or "valid").lower().replace("dev", "valid")
        if split not in _SPLITS:
            raise unknown_name("split", split, _SPLITS)
        name = f"Synthetic-Persona-Chat_{split}.csv"
        short_names = (f"synthetic_persona_chat/{split}.csv{ending}" for ending in ("", ".gz"))
        found = (find_path(selection.data, one) for one in short_names if selection.data)
        published = DataFile("Synthetic-Persona-Chat", name, f"{_ADDRESS}/data/{name}", _COMMIT)
        path = next(filter(None, found), None) or published.get(selection.data)
        rows = [row for _, row in read_csv(path, _Row)]
        episodes = {episode.id: episode for episode in map(_episode, rows) if episode}
        if not episodes:
            raise InputError(f"{path} has no chat in which User 1 says a sentence of their persona.")
        shuffled = selection.shuffled(episodes.values(), lambda episode: episode.id)
        self.episodes = selection.spread(shuffled, lambda episode: episode.user)
        self.data = {f"personachat/{split}": sha256(path)}
        self.notes = [
            "Synthetic-Persona-Chat does not mark what a chat reveals. The gold is each persona sentence "
            f"with {_SHARE_SAID:.0%} of its words in one turn, so it lacks other facts that the speaker "
            f"states. {len(rows) - len(episodes):,} chats reveal none or are repeated, and are left out."
        ]


def _episode(row: _Row) -> Episode | None:
    key = stable_id(row.best_generated_conversation.split())
    _, *pieces = _SPEAKER.split(row.best_generated_conversation)
    turns = tuple(
        Turn(stable_id(key, number), "user" if speaker == "1" else "assistant", " ".join(text.split()), key)
        for number, (speaker, text) in enumerate(zip(pieces[::2], pieces[1::2], strict=True))
    )
    persona = sorted(set(filter(None, map(str.strip, row.user_1_personas.splitlines()))))
    gold = [
        Memory(stable_id(key, sentence), sentence, evidence=evidence)
        for sentence in persona
        if (evidence := _revealing(sentence, turns))
    ]
    # Personas are recombined from one stock of sentences, so those who share one are not strangers.
    return session_episode(key, stable_id(persona), turns, gold, persona) if gold else None


def _revealing(sentence: str, turns: Sequence[Turn]) -> tuple[str, ...]:
    wanted = set(terms(sentence))
    shared = {turn.id: len(wanted.intersection(terms(turn.text))) for turn in turns if turn.role == "user"}
    least = max(1, _SHARE_SAID * len(wanted), *shared.values())
    return tuple(turn for turn, count in shared.items() if count >= least)
