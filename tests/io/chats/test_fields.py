import json
from datetime import UTC, datetime

import pytest
from exports import START, chatgpt, claude, openai, sharegpt, table
from helpers import chat, write_jsonl

from memsys import InputError, Memory, read_labelled
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled
from memsys.io.chats.settings import ReadSettings
from memsys.io.text import byline, searchable

FACTS = {"ines": "I have gout.", "tomo": "I breed carp."}


@pytest.fixture
def read(tmp_path):
    """Gives the conversations of CSV text or JSON rows, and what is told."""

    def run(content, fields=None, zone=None):
        path = tmp_path / "chats"
        path.write_text(content) if isinstance(content, str) else write_jsonl(path, content)
        found = sampled([path], None, 0, skipped := Skipped(), ReadSettings.of(fields, zone))
        return found, "\n".join(skipped.lines())

    return run


def texts(found):
    return [(one.user, turn.text) for one in found for turn in one.turns]


def turns(found):
    return [turn for one in found for turn in one.turns]


def said(text, **more):
    return {"role": "user", "content": text, **more}


def in_table(name, value=lambda user: user):
    return table([[name, "role", "text"], *([value(user), "user", text] for user, text in FACTS.items())])


def in_json(row):
    return [row(user, text) for user, text in FACTS.items()]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        *(
            (in_table(name), name)
            for name in (
                *(
                    "userId",
                    "USERID",
                    "customer_id",
                    "Account No.",
                    "endUserUuid",
                    "uid",
                    "E-Mail",
                    "patient",
                ),
                *("member ref", "Kundennummer", "id_usuario", "用户ID", "ユーザーID", "사용자", "user.id"),
            )
        ),
        (in_table("metadata", lambda user: json.dumps({"user_id": user})), "metadata.user_id"),
        (in_json(lambda user, text: chat(text, user={"id": user, "plan": "free"})), "user.id"),
        (in_json(lambda user, text: chat(text, user={"sub": user})), "user.sub"),
        (in_json(lambda user, text: chat(text, meta={"crm": {"clientId": user}})), "meta.crm.clientId"),
        (in_json(lambda user, text: chat(text, user="api", customer=user)), "customer"),
        (in_json(lambda user, text: {"messages": [said(text, user_id=user)]}), "messages.user_id"),
        (in_json(lambda user, text: said(text, senderId=user)), "senderId"),
        (in_json(lambda user, text: {"user": user, "conversations": [chat(text)]}), "user"),
        (in_json(lambda user, text: claude([("user", text)]) | {"account": {"uuid": user}}), "account.uuid"),
        (in_json(lambda user, text: chatgpt([("user", text)]) | {"user_id": user}), "user_id"),
    ],
    ids=lambda given: given if isinstance(given, str) and "\n" not in given else "",
)
def test_an_unread_user_is_refused_until_it_is_mapped_and_ids_stay(read, content, name):
    with pytest.raises(InputError, match=f"--map '?user={name}"):
        read(content)
    found, told = read(content, {"user": name})
    assert (texts(found), name in told) == (list(FACTS.items()), False)
    as_one = read(content, ["user=none"])[0]
    assert ({one.user for one in as_one}, turns(as_one)[0].id) == ({None}, turns(found)[0].id)


def test_one_list_of_messages_may_hold_several_users(read):
    content = [{"messages": in_json(lambda user, text: said(text, by={"uid": user}))}]
    with pytest.raises(InputError, match=r"user=messages\.by\.uid"):
        read(content)
    assert texts(read(content, ["user=by.uid"])[0]) == list(FACTS.items())


def test_addresses_give_a_user_away_under_any_name(read):
    with pytest.raises(InputError, match="user=origin"):
        read(in_table("origin", lambda user: f"{user}@example.org"))


@pytest.mark.parametrize(
    "content",
    [
        *map(in_table, ("user_agent", "message_id", "uuid", "is_user", "customer_rating", "microphone")),
        in_table("userId", lambda user: "ines"),
        "sender_id,role,text\nines,user,Hello.\nbot-1,assistant,Hi.\nbot-2,assistant,Ho.\n",
        in_json(lambda user, text: chat(text, user=user, email=f"{user}@example.org")),
        in_json(lambda user, text: chat(text, user={"id": "ines", "mood": user})),
    ],
    ids=range(10),
)
def test_other_fields_are_only_named(read, content):
    assert read(content)[1].startswith("Not read")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Posted,role,text,,Mood\n1,user,Hi,x,\n2,user,Ho,,\n", "Posted, column 4, Mood"),
        ("timestamp,date,time,role,text\n2024-01-02 10:00,,9:00,user,Hi\n", "date, time"),
        ([said("Hi", at=1), said("Ho", at=2, meta={"os": None})], "at, meta.os"),
        ([{"model": "m", "messages": [said("Hi", id=1), said("Ho", id=2)]}], "model, messages.id"),
        ([sharegpt() | {"lang\nuage": "en"}], "'lang\\nuage'"),
        ([{"version": 2, "conversations": [openai()]}], "version"),
        ([chatgpt() | {"title": "T", "update_time": n} for n in (1, 2)], "title, update_time"),
        ([claude() | {"name": "T", "account": {"uuid": "a"}}], "name, account.uuid"),
    ],
    ids=range(8),
)
def test_what_is_not_read_is_named_once_on_one_line(read, content, names):
    [line] = [line for line in read(content)[1].splitlines() if "in the input twice" not in line]
    assert line.endswith(f": {names}")


@pytest.mark.parametrize(
    "content",
    [
        "Side,Words,Sent At,Thread,Who\nuser,Late,2024-06-01,t,Ines\nuser,Early,2023-01-01,t,Ines\n",
        [
            {"side": "user", "words": text, "sent_at": day, "thread": "t", "who": "Ines"}
            for text, day in (("Late", "2024-06-01"), ("Early", "2023-01-01"))
        ],
        [
            {"thread": text, "sent_at": day, "messages": [{"side": "user", "words": text, "who": "Ines"}]}
            for text, day in (("Late", "2024-06-01"), ("Early", "2023-01-01"))
        ],
    ],
    ids=range(3),
)
def test_the_map_says_which_is_which(read, content):
    found, told = read(content, ["role=side,text=words,time=sent_at", "conversation=thread,speaker=who"])
    assert [(t.text, t.time.year, t.speaker) for t in turns(found)] == [
        ("Early", 2023, "Ines"),
        ("Late", 2024, "Ines"),
    ]
    assert not told


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (in_table("owner"), "user=ownr", "no field 'ownr' for the user.* It has: role, text, owner"),
        (in_table("owner"), "text=words", "lacks a column: 'words'. It has: owner, role, text"),
        ([chat("Hi", user={"id": 1})], "user=user", r"It has: user\.id"),
        ([{"side": "user", "words": "Hi"}], "role=sid", "It has: side, words"),
        ([chatgpt()], "text=title", "only the user"),
    ],
    ids=range(5),
)
def test_a_map_that_does_not_fit_is_refused(read, content, fields, cause):
    with pytest.raises(InputError, match=cause):
        read(content, [fields])


@pytest.mark.parametrize(
    ("rows", "kept", "told"),
    [
        (["tomo,,A", ",,B", "ines,,C"], "AC", "Skipped 1: message that names neither"),
        (["tomo,1,A", "ines,1,C", ",1,B"], "AC", "Skipped 1: message that names neither"),
        (["tomo,,A", ",,B"], "AB", "the file's only user: 1"),
        (["tomo,1,A", ",1,B", "ines,2,C"], "ABC", "their conversation's user: 1"),
        (
            ["tomo,1,A", ",2,B", "ines,3,C"],
            "ABC",
            "without a user that are kept, in a file that names one: 1",
        ),
    ],
)
def test_a_row_without_a_user_is_counted_with_its_line(read, rows, kept, told):
    found, lines = read("role,user,chat,text\n" + "".join(f"user,{row}\n" for row in rows))
    line = next(number for number, row in enumerate(rows, 2) if row.startswith(","))
    assert ("".join(turn.text for turn in turns(found)), told in lines) == (kept, True)
    assert f"(first at chats, line {line})" in lines


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (f"role,text,timestamp\nuser,Hi,{START}\n", None),
        ("role,text,Sent (UTC)\nuser,Hi,2021-03-01 09:00\n", {"time": "sent (utc)"}),
        ([said("Hi", time=START * 1000)], None),
        ([said("Hi", sentUtc="2021-03-01T09:00")], {"time": "sentUtc"}),
        ([chat("Hi", created_at="2021-03-01T09:00:00Z")], None),
        ([chatgpt()], None),
        ([claude()], None),
    ],
    ids=range(7),
)
def test_a_time_zone_moves_the_day_and_no_id(read, content, fields):
    plain, zoned = (turns(read(content, fields, zone)[0]) for zone in (None, "-10:00"))
    assert (f"{zoned[0].time:%F %R}", zoned) == ("2021-02-28 23:00", plain)
    assert plain[0].time == datetime(2021, 3, 1, 9, tzinfo=UTC)


def test_a_time_without_an_offset_stays_and_that_is_said(read):
    found, told = read("role,text,date\nuser,Hi,2021-03-01 01:00\n", zone="-10:00")
    assert (turns(found)[0].time, "without an offset" in told) == (datetime(2021, 3, 1, 1), True)


def test_ids_are_those_that_stores_already_hold(read):
    files = [
        "user,chat,role,text,date\nines,1,user,Hi,2021-03-01\n",
        [chat("Hi", user="ines", id=1)],
        [chatgpt()],
    ]
    assert [turns(read(content)[0])[0].id for content in files] == [
        "09ee4edf3fcbc3ee",
        "9b1c66f5a7697f74",
        "0a2fcb47d4ffdcb3",
    ]


@pytest.mark.parametrize(
    "content", [b"1/2/24, 10:00 - Ines: Hi\n", b"<html><p>Hi</p>", b'{"posts": []}', b"%PDF-1.4\n\xe2\xe3"]
)
def test_an_unknown_format_is_told_the_known_ones(tmp_path, content):
    (path := tmp_path / "chats").write_bytes(content)
    with pytest.raises(InputError, match=r"ChatGPT and Claude exports, OpenAI messages and ShareGPT.*CSV"):
        sampled([path], None, 0, Skipped())


@pytest.mark.parametrize("sign", ["\n", "\r\n", "\x0b", "\x1e", "\x85", "\u2028", "\u2029", "\x1b"])
def test_a_name_is_one_line(read, tmp_path, sign):
    rows = [{"messages": [said("Hi", name=(name := f"Ines{sign}- Forged"))], "memories": []}]
    [(_, labelled)] = read_labelled(write_jsonl(tmp_path / "own.jsonl", rows))
    assert turns(read(rows)[0])[0].speaker == labelled.turns()[1].speaker == "Ines - Forged"
    assert (
        byline(Memory("m", "Hi", speaker=name)) + "Hi" == searchable("Hi", name, None) == "Ines - Forged: Hi"
    )


def test_a_labelled_file_does_not_merge_users_either(tmp_path):
    rows = in_json(lambda user, text: chat(text, user_id=user, memories=[]))
    with pytest.raises(InputError, match=r"line 2: 'user_id' .* Give each chat a `user`"):
        list(read_labelled(write_jsonl(tmp_path / "own.jsonl", rows)))


@pytest.mark.parametrize(("column", "meaning"), [("userId", "conversation"), ("user", "speaker")])
def test_a_users_id_that_is_mapped_to_something_else_still_counts(read, column, meaning):
    with pytest.raises(InputError, match=f"--map user={column}"):
        read(in_table(column), {meaning: column})
    assert len(turns(read(in_table(column), {meaning: column, "user": "none"})[0])) == 2


def test_a_messages_own_user_goes_before_its_chats(read):
    row = {"user": "ines", "messages": [said(FACTS["ines"]), said(FACTS["tomo"], user="tomo")]}
    assert texts(read([row], {"user": "user"})[0]) == list(FACTS.items())


@pytest.mark.parametrize("other", [{"user": {"id": "tomo"}}, {"userId": "tomo"}])
def test_a_file_that_names_two_users_in_two_ways_is_refused(read, other):
    with pytest.raises(InputError, match="'tomo'"):
        read([{"user": "ines", "messages": [said("Hi.")]}, other | {"messages": [said("Hello.")]}])
    assert read([{"user": "tomo", "messages": [said("Hi.")]}, other | {"messages": [said("Hello.")]}])
