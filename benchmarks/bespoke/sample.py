"""A small synthetic sample in the schema of BESPOKE's release. No person wrote or rated any of it."""

import json
import uuid
from pathlib import Path
from typing import NamedTuple

from .tables import TABLES


class _User(NamedTuple):
    chats: tuple[tuple[str, str], ...]
    searches: tuple[str, ...]
    taste: str
    query: str
    need: str
    claims: tuple[str, str]
    generic: str
    """A reply that is true but not for this user."""


_USERS = (
    _User(
        (
            ("My flat faces north and gets no sun.", "Shade plants will do best."),
            ("My cat chews every leaf.", "Cats do that."),
        ),
        ("plants toxic to cats", "low light houseplants"),
        "short, plain answers",
        "Which houseplant should I get?",
        "A plant that tolerates shade and is safe for a cat.",
        ("A parlour palm tolerates low light.", "A parlour palm is not toxic to cats."),
        "Lilies are beautiful and thrive on a sunny windowsill.",
    ),
    _User(
        (
            ("I am training for my first 10k.", "Build up slowly."),
            ("My shins ache after every run.", "Rest them."),
        ),
        ("shin splints causes", "soft running surfaces"),
        "encouraging, step-by-step answers",
        "How should I train next week?",
        "A beginner's week that lets sore shins recover.",
        ("Running less helps sore shins recover.", "Cycling keeps up fitness without impact."),
        "Athletes often add hill sprints and run every day.",
    ),
    _User(
        (
            ("I maintain a Postgres cluster at work.", "Noted."),
            ("Skip the analogies, I want specifics.", "Will do."),
        ),
        ("postgres explain analyze seq scan", "partial index postgres"),
        "terse, technical answers",
        "Why is my query slow?",
        "Specific ways to find the cause of a slow Postgres query.",
        ("EXPLAIN ANALYZE shows the actual plan.", "Stale statistics can cause a bad plan."),
        "A database is like a library, and finding a book can take a while.",
    ),
    _User(
        (("We are travelling with a toddler.", "Plan for naps."), ("Neither of us drives.", "Trains, then.")),
        ("copenhagen with a pushchair", "car free family holiday"),
        "warm, practical answers",
        "Where should we go in June?",
        "A destination that is easy with a toddler and without a car.",
        ("Copenhagen's metro stations have lifts.", "Copenhagen has many playgrounds."),
        "A road trip through the high Andes is unforgettable.",
    ),
    _User(
        (
            ("I am vegetarian and cook for one.", "Batch cooking helps."),
            ("My iron was low last month.", "Diet can help."),
        ),
        ("iron rich vegetarian food", "vitamin c iron absorption"),
        "answers that give their reasons",
        "What should I make for dinner?",
        "A vegetarian meal that is rich in iron.",
        ("Lentils are rich in iron.", "Vitamin C helps the body absorb iron."),
        "A roast chicken feeds the whole family.",
    ),
    _User(
        (
            ("I am retired and new to computers.", "We can go slowly."),
            ("I keep forgetting passwords.", "That is common."),
        ),
        ("what is a password manager", "is it safe to write down passwords"),
        "patient answers without jargon",
        "How do I keep my accounts safe?",
        "A simple way for a beginner to manage passwords.",
        ("A password manager remembers passwords for you.", "Each account should have its own password."),
        "Rotate your SSH keys and enforce FIDO2 attestation.",
    ),
)
_CRITERIA = ("need_alignment", "content_depth", "tone", "explanation_style")
_FEEDBACK = {
    1: "Not for me at all.",
    2: "It misses my situation.",
    3: "Useful, but only half.",
    4: "Nearly it.",
    5: "Just what I needed.",
}


def _rated(user: _User, responses: dict[str, tuple[int, ...]]) -> str:
    listed = [
        {"contents": text}
        | {c: {"score": s, "feedback": _FEEDBACK[s]} for c, s in zip(_CRITERIA, scores, strict=True)}
        for text, scores in responses.items()
    ]
    return json.dumps({"query": user.query, "gold_information_need": user.need, "response_list": listed})


def tables() -> dict[str, list[dict[str, str]]]:
    rows: dict[str, list[dict[str, str]]] = {name: [] for name in TABLES}
    for number, user in enumerate(_USERS, 1):
        key = {"user": f"user{number}", "query-id": "1"}
        rows["queries"].append(key | {"query": user.query, "gold_information_need": user.need})
        first, second = user.claims
        contents = {
            "gold_information": [json.dumps({"gold_information": user.claims})],
            "personalized_rubric": [f"This user likes {user.taste}, and gives 1 or 2 to generic advice."],
            "evaluation_shot": [
                _rated(user, {f"{first} {second}": (5, 4, 4, 5), user.generic: (1, 2, 3, 2)})
            ],
            "meta_test": [_rated(user, {second: (3, 3, 4, 4), "It depends on many things.": (1, 1, 2, 1)})],
            "chat_history": [f"User: {said}\nAssistant: {reply}" for said, reply in user.chats],
            "search_history": list(user.searches),
        }
        for name, texts in contents.items():
            *columns, content = TABLES[name].columns
            for text in texts:
                row_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{number} {name} {text}"))
                rows[name].append({column: key[column] for column in columns} | {"id": row_id, content: text})
    return rows


def write(folder: Path) -> Path:
    """As parquet files, laid out like the release."""
    import pyarrow
    import pyarrow.parquet

    for name, rows in tables().items():
        path = folder / TABLES[name].file
        path.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return folder
