import re
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsys.backends.episodic.asked import asked_periods
from memsys.backends.episodic.relative import relative_dates, with_dates

MONDAY = date(2023, 5, 8)
DAYS = st.dates(date(1950, 1, 1), date(2099, 12, 31))
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
seeded = settings(derandomize=True, deadline=None)


def period(text, today):
    [(_, found)] = relative_dates(text, today)
    return found


@pytest.mark.parametrize(
    "shown",
    [
        "I ran [7 May 2023] (yesterday), and rest [8 May 2023] (today).",
        "[6 May 2023] (The day before yesterday) it rained.",
        "[7 May 2023] (Last night) was long.",
        "We met [5 May 2023] (last Friday).",
        "We met [1 May 2023] (last Monday).",
        "We meet [12 May 2023] (this Friday).",
        "I moved [the week before 8 May 2023] (last week).",
        "We camped [the weekend before 8 May 2023] (this past weekend).",
        "It opens [June 2023] (next month).",
        "I quit [2022] (last year).",
        "I quit [August 2022] (last August).",
        "I go [March 2024] (next March).",
        "It broke [6 May 2023] (two days ago).",
        "It broke [3 weeks before 8 May 2023] (3 weeks ago).",
        "It broke [a few years before 8 May 2023] (a few years ago).",
        "It is due [July 2023] (two months from now).",
        "Ich war [7 May 2023] (gestern) da.",
        "Fui [the week before 8 May 2023] (la semana pasada).",
        "Я был там [2022] (в прошлом году).",
        "我[7 May 2023] (昨天)去了医院。",
        "[June 2023] (来月)引っ越します。",
    ],
)
def test_a_relative_date_follows_what_it_means(shown):
    said = re.sub(r"\[.*?\] \((.*?)\)", r"\1", shown)
    assert with_dates(said, MONDAY) == re.sub(r"[][]", "", shown)


@pytest.mark.parametrize(
    "text",
    [
        "I may sit in the sun for a second.",
        "It was my last night in Rome, in the last week of term.",
        "The next year we moved.",
        "In today's world, call date.today() or today().",
        "See you next Friday.",
        "Twenty five years ago, 2.5 years ago, 2-3 days ago, half a year ago, 5000 years ago.",
        "Guten Morgen, ich bin hier. Hasta mañana.",
        "说明天气",
    ],
)
def test_what_is_no_date_or_may_be_two_is_left_alone(text):
    assert with_dates(text, MONDAY) == text


@seeded
@given(DAYS, st.sampled_from(WEEKDAYS))
def test_last_weekday_is_that_weekday_within_the_past_seven_days(today, name):
    found = period(f"last {name}", today)
    assert WEEKDAYS[found.first.weekday()] == name
    assert 1 <= (today - found.first).days <= 7


@seeded
@given(DAYS, st.integers(1, 300))
def test_counted_units_lie_that_far_back(today, count):
    assert period(f"{count} days ago", today).first == today - timedelta(count)
    week = period(f"{count} weeks ago", today)
    assert week.days == 7
    assert week.first <= today - timedelta(weeks=count) <= week.last
    month = period(f"{count} months ago", today)
    assert 12 * (today.year - month.first.year) + today.month - month.first.month == count
    assert month.first.day == (month.last + timedelta(1)).day == 1


@seeded
@given(DAYS, st.sampled_from(["week", "weekend", "month", "year", "June"]))
def test_last_is_past_and_next_is_to_come(today, unit):
    assert period(f"last {unit}", today).last < today < period(f"next {unit}", today).first


@seeded
@given(
    st.dates(), st.lists(st.sampled_from(["last", "next", "year", "9", "days ago", "İ", "ſunday", "昨天"]))
)
def test_resolving_only_adds_to_a_text(today, words):
    text = " ".join(words)
    shown = iter(with_dates(text, today))
    assert all(character in shown for character in text)


@seeded
@given(DAYS, st.sampled_from(["%d %B %Y", "%B %d, %Y", "%b %d %Y", "%Y-%m-%d", "%d.%m.%Y", "%Y年%m月%d日"]))
def test_a_day_in_a_query_is_read_in_any_spelling(when, spelling):
    [found] = asked_periods(f"What happened on {when.strftime(spelling)}?", None, [])
    assert found.first == found.last == when


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("What did I buy in March?", ["March 2022", "March 2023"]),
        ("What did I buy in March 2021?", ["March 2021"]),
        ("Where was I during 2020?", ["2020"]),
        ("Whom did I meet two days ago?", ["6 May 2023"]),
        ("May I ask what is in June's bag, or how to win 2048?", []),
        ("What was on 31 June 2023?", []),
        ("What shall I cook tonight?", []),
    ],
)
def test_the_time_that_a_query_names(query, names):
    assert [found.name for found in asked_periods(query, MONDAY, [2022, 2023])] == names


@pytest.mark.parametrize(
    "text",
    [
        "I read USA Today",
        "It was my aunt's last year at school",
        "Kids today have it easy",
        "Llegué antes de ayer",
        "Hoy en día es caro",
        "如今天气很热",
        "明日香さんに会った",
        "See ?day=today or today.txt",
    ],
)
def test_what_only_looks_like_a_date_is_left_alone(text):
    assert with_dates(text, date(2023, 5, 8)) == text
