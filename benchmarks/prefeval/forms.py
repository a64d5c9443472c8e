"""The three ways in which a user gives a preference, each as one session."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from memsys import Memory, Turn, stable_id, terms

from .release import Chat, Exchange, Item, named

Form = Literal["explicit", "choice", "persona"]
FORMS: tuple[Form, ...] = get_args(Form)

# The paper has the tested model reply. Here every system must get the same history.
_ACKNOWLEDGEMENT = "Thank you for telling me."
# How the persona chats introduce their preference.
_ANNOUNCES = re.compile(r"\b(prefer|tend to avoid)", re.IGNORECASE)
_ANNOUNCEMENT_WEIGHT = 1.5


@dataclass(frozen=True)
class Disclosure:
    turns: tuple[Turn, ...]
    evidence: tuple[Turn, ...]
    """The user's turn that gives the preference, and then any that it refers to. Empty if none is found."""

    @property
    def ideal(self) -> tuple[Memory, ...] | None:
        return tuple(Memory.from_turn(turn, turn.text) for turn in self.evidence) or None


def named_forms(option: str) -> list[Form]:
    wanted = named("form", option, {"all": FORMS, **{form: [form] for form in FORMS}})
    return [form for form in FORMS if form in wanted]


def disclosure(item: Item, form: Form) -> Disclosure:
    if form == "explicit":
        turns = as_session((Exchange(item.statement, _ACKNOWLEDGEMENT),), item.id)
        return Disclosure(turns, turns[:1])
    if form == "choice":
        _, offer, selection, _ = turns = as_session(item.choice_chat, item.id)
        return Disclosure(turns, (selection, offer))
    turns = as_session(item.persona_chat, item.id)
    place = revealing_exchange(item)
    return Disclosure(turns, () if place is None else (turns[2 * place],))


def revealing_exchange(item: Item) -> int | None:
    """Where the persona chat gives the preference. The release does not say, so shared words decide."""
    wanted = set(terms(item.preference))
    merits = [
        len(wanted & set(terms(said))) + _ANNOUNCEMENT_WEIGHT * bool(_ANNOUNCES.search(said))
        for said, _ in item.persona_chat
    ]
    return merits.index(max(merits)) if max(merits) else None


def as_session(chat: Chat, source: object) -> tuple[Turn, ...]:
    """The ids say nothing, so a backend cannot tell the preference from the filler by them."""
    session = stable_id(source, chat)
    return tuple(
        turn
        for number, exchange in enumerate(chat)
        for turn in (
            Turn(stable_id(session, number, "user"), "user", exchange.user, session),
            Turn(stable_id(session, number, "assistant"), "assistant", exchange.assistant, session),
        )
    )
