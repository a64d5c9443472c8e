"""Reads `wordings/`, which has one file for each language. `en.toml` explains the format."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILES = sorted(Path(__file__).with_name("wordings").glob("*.toml"))


@dataclass(frozen=True)
class Topic:
    name: str
    label: str
    note: str
    ended: str
    forgotten: str
    """The note of a request to forget it that names no value."""
    has_many: bool
    about: str
    values: Mapping[str, str]
    """From each value in English to the same in the topic's language."""
    wordings: Mapping[str, list[str]]


@dataclass(frozen=True)
class Language:
    code: str
    topics: tuple[Topic, ...]
    shared: Mapping[str, list[str]]


@cache
def languages() -> dict[str, Language]:
    files = {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in FILES}
    return {
        code: Language(
            code,
            tuple(_topic(name, own, files["en"][name]) for name, own in file.items() if name != "shared"),
            {key: text.split("|") for key, text in file["shared"].items()},
        )
        for code, file in files.items()
    }


def _topic(name: str, own: Mapping[str, str], english: Mapping[str, str]) -> Topic:
    label, note, ended = english.get("one", english.get("many", "")).split("|")
    about, *values = own["of"].split("|")
    forgotten = "Forget the " + english["of"].split("|")[0].removeprefix("my ")
    pool = {value.split("=")[-1]: value.split("=")[0] for value in values}
    kinds = ("say", "change", "end", "beside", "forget")
    wordings = {kind: own[kind].split("|") if kind in own else [] for kind in kinds}
    return Topic(name, label, note, ended, forgotten, "many" in english, about, pool, wordings)
