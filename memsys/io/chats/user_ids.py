"""Notices a field that is not read, but seems to tell several people apart.

It only ever leads to a refusal that the user can overrule, never to a guess at whose chats they are.
"""

from collections.abc import Mapping
from functools import lru_cache
from unicodedata import normalize

import regex

_PERSON = (
    "user|usr|customer|cust|client|account|acct|member|person|patient|student|learner|employee|player|visitor"
    "|guest|caller|buyer|contact|subscriber|participant|respondent|author|sender|owner|creator|profile|tenant"
    "|benutzer|nutzer|kunden?|mitglied|usuario|cliente|utilisateur|utente|gebruiker|klant|kund|anvandare"
    "|uzytkownika?|klient|kullanici|musteri|пользовател[ья]|клиента?|用户|用戶|客户|ユーサー?|顧客|会員"
    + normalize("NFKD", "|사용자|고객")
)
_ID = (
    "id|uu?id|guid|pk|key|ref|reference|identifier|hash|token|code|no|nr|num|number|nummer|name|handle|login"
    "|e ?mail|address|phone|external|display|full|first|last|screen|pseudo|名|编号|番号"
)
_ALONE = "uid|e ?mail|login|phone|msisdn|nick|nickname|handle|screen ?name|full ?name|safety identifier"
_NAME = regex.compile(
    rf"(?:\b(?:{_PERSON})s?|\b(?:{_ALONE})|(?:{_PERSON}|distinct|anonymous) ?id|\b(?:created|sent) by)"
    rf"(?: ?(?:{_ID})s?)*$|^who$"
)
_FLAG = regex.compile(r"\b(?:is|has)\b")
_BETWEEN_WORDS = regex.compile(r"[^\p{L}]+|(?<=\p{Ll})(?=\p{Lu})")
_EMAIL = regex.compile(r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+")
_LONGEST_NAME = 200


class UserIds:
    def __init__(self) -> None:
        self._first: dict[tuple[str, str], str] = {}
        self._users: set[str] = set()

    def second_value(self, unread: Mapping[str, object], user: str) -> tuple[str, str] | None:
        """A field that has now had two values for what counts as one `user`, and a sentence on it."""
        if user and len(self._users) < 2:
            self._users.add(user)
        names = [name for name, value in unread.items() if _names_a_user(name) or _is_email(value)]
        # Without an id that can be recognised, any key of a `user` object may be it.
        for name in names or [name for name in unread if name.lower().startswith("user.")]:
            value = unread[name]
            if value is None or isinstance(value, bool) or not (text := str(value).strip()):
                continue
            if (first := self._first.setdefault((name, user), text)) != text:
                finding = f"looks like a user's id and has values such as {first[:40]!r} and {text[:40]!r}"
                return name, f"{name!r} is not read as the user, but {finding}."
        return None

    def stranger(self) -> tuple[str, str] | None:
        """At the end of a file that names one user: a field with another id where that name is missing."""
        if len(self._users) == 1:
            [named] = self._users
            for (name, user), value in self._first.items():
                if not user and value not in (named, self._first.get((name, named))):
                    return (
                        name,
                        f"Some chats name the user {named!r}, and others have {value[:40]!r} in {name!r}.",
                    )
        return None


@lru_cache(maxsize=4096)
def _names_a_user(name: str) -> bool:
    plain = regex.sub(r"\p{Mn}", "", normalize("NFKD", name[-_LONGEST_NAME:])).replace("ı", "i")
    words = _BETWEEN_WORDS.sub(" ", plain).strip().lower()
    return bool(_NAME.search(words)) and not _FLAG.search(words)


def _is_email(value: object) -> bool:
    return isinstance(value, str) and "@" in value and bool(_EMAIL.fullmatch(value))
