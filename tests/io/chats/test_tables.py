from datetime import UTC, datetime

import pytest
from exports import SAID, table
from hypothesis import given
from hypothesis import strategies as st

from memsys import InputError
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled
from memsys.io.dates import read_time

HEADER = ["conversation_id", "role", "text", "timestamp"]
ROWS = [["7", role, text, f"2021-03-14 09:0{n}"] for n, (role, text) in enumerate(SAID)]
CLEAN = table([HEADER, *ROWS])


def turns(folder, content):
    (path := folder / "chats.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return [turn for one in sampled([path], None, 0, Skipped()) for turn in one.turns]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        table([HEADER, *ROWS], "\t").encode("utf-16"),
        "sep=;\n" + table([HEADER, *ROWS], ";"),
        table([["My chats", "", "", ""], [], HEADER, ["", "", "", ""], *ROWS, []]),
        CLEAN.replace(",".join(HEADER), "Conversation ID, Sender, Message, Date").replace("user", "User"),
        CLEAN.replace("2021-03-14", "14.03.2021"),
        CLEAN.replace("2021-03-14 09", "3/14/21 9"),
        CLEAN.replace("\n7,assistant", "\n,assistant"),
        table([HEADER, *ROWS[::-1]]),
        table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    ],
    ids=range(10),
)
def test_a_table_as_spreadsheets_save_it_reads_as_the_clean_one(tmp_path, content):
    clean = turns(tmp_path, CLEAN)
    assert [(turn.role, turn.text) for turn in clean] == SAID
    assert turns(tmp_path, content) == clean


@given(
    st.lists(
        st.text(st.characters(categories="LNP", include_characters=' \n,;|\t"'), min_size=1), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(tmp_path_factory, texts, separator):
    content = table([["role", "text"], ["user", "Hi"], *(["user", text] for text in texts)], separator)
    found = turns(tmp_path_factory.getbasetemp(), content)
    assert [turn.text for turn in found] == ["Hi", *filter(None, map(str.strip, texts))]


def test_a_long_table_with_the_newest_first_is_put_in_order_and_keeps_its_ids_as_it_grows(tmp_path):
    rows = [["user", n, 1_700_000_000 + n] for n in reversed(range(2500))]
    earlier, later = (
        turns(tmp_path, table([["role", "text", "date"], *part])) for part in (rows[2:], rows[:-5])
    )
    assert [turn.text for turn in earlier] == list(map(str, range(2498)))
    assert [turn.id for turn in earlier[5:]] == [turn.id for turn in later[:-2]]


@pytest.mark.parametrize("order", ["2301", "3210"])
def test_a_reply_stays_behind_its_question_on_the_same_day(tmp_path, order):
    rows = [[("user", "assistant")[n % 2], n, f"2021-03-0{1 + n // 2}"] for n in map(int, order)]
    assert [turn.text for turn in turns(tmp_path, table([["role", "text", "date"], *rows]))] == list("0123")


def test_dates_that_a_parser_would_misread():
    assert read_time("Mon Jan 15 2024 10:00:00 GMT+0200") == datetime(2024, 1, 15, 8, tzinfo=UTC)
    assert read_time("20240115103000") == read_time("202401151030") == datetime(2024, 1, 15, 10, 30)
    for text in ("24-01-31", "Jan 5 2024 10:00 +2500", "99999999999999"):
        with pytest.raises(ValueError, match="not a full date"):
            read_time(text)


def test_the_order_of_day_and_month_comes_from_the_column_or_is_asked_for(tmp_path):
    first = "role,text,date\nuser,Hi,01/02/2021\n"
    assert turns(tmp_path, first + "user,Ho,13/02/2021")[0].time == datetime(2021, 2, 1)
    assert turns(tmp_path, first + "user,Ho,01/13/2021")[0].time == datetime(2021, 1, 2)
    with pytest.raises(InputError, match=r"line 2: .* may be 2021-01-02 or 2021-02-01"):
        turns(tmp_path, first)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("role,text\nuser,Köln".encode("cp1252"), "line 2: not UTF-8"),
        ("role,text\nuser,One, two", "line 2: 3 cells"),
        ('role,text\nuser,"One\nuser,Two', "line 2: unexpected end"),
        ("role,text,date\nuser,Hi,March", "'March' is not a full date"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        turns(tmp_path, content)


@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)).map(lambda time: time.replace(microsecond=0)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p"]),
)
def test_a_date_reads_the_same_in_any_spelling(time, spelling):
    assert read_time(time.strftime(spelling)) == time
    seconds = time.replace(tzinfo=UTC).timestamp()
    assert read_time(seconds) == read_time(int(seconds * 1000)) == time.replace(tzinfo=UTC)
    assert read_time(seconds / 86400 + 25569) == time
