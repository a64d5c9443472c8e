"""The HTML report in headless Chromium, opened from a file."""

import os
import re
import shutil
from dataclasses import replace
from itertools import combinations

import pytest
from helpers import FAULTY, scripted
from playwright.sync_api import expect, sync_playwright
from synthetic import run_of, sample

from memsys import Memory, Score
from memsys.analysis.findings import analyse
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.logs.judge_record import JudgeRecord
from memsys.reporting import browser as browser_module
from memsys.reporting.html import html_report

HOSTILE = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!-- \u2028"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
GOLD = Memory("g", "Plays the violin", evidence=("t1",))
TEA = Memory("m", "Likes tea", evidence=("t2",))
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((one) => {
  const box = one.getBoundingClientRect();
  const edge = one.parentElement.closest(".card")?.getBoundingClientRect().right ?? innerWidth;
  return box.width && (box.left < -1 || box.right > edge + 1);
}).map((one) => one.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def tab():
    if not (chromium := os.environ.get("MEMSYS_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs Chromium: put `chromium` on the PATH, or name it in MEMSYS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(offline=True)


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a report, offline and away from its folder. It must raise no error and ask for nothing."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: "/alone.html" in request.url or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_report(html, view=""):
        (file := tmp_path / "alone.html").write_text(html)
        tab.goto("about:blank")
        tab.emulate_media(media="screen")
        tab.set_viewport_size({"width": 1100, "height": 800})
        tab.goto(file.as_uri() + view)
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


def report_of(samples):
    return html_report(analyse(run_of(samples)))


@pytest.fixture(scope="module")
def mixed():
    """Two benchmarks: one with gold evidence, many groups and a failure, and one that a judge rates."""

    def answered(system, user):
        is_right = {"a": user < 9, "b": user < 3 or user > 9, "oracle": True, "none": False}[system]
        return replace(
            sample(
                system, user, 0, 0.0, query=f"Question {user}?", answer="Yes", gold=[GOLD], episode=str(user)
            ),
            scores=[
                Score("accuracy", float(is_right), group) for group in ("all", f"d{user % 3}", f"u:{user}")
            ],
            memories=[TEA, replace(GOLD, value="Fiddles")] if is_right else [TEA],
            stored=[TEA, Memory("s", "Owns a kayak", evidence=("t1",))],
            failure="MemoryError: full" if (system, user) == ("b", 5) else None,
            counts={"reply_cut_at_limit": 1} if system == "a" else {},
            prompt_tokens=10,
        )

    def rated(system, user):
        rating = None if user == 0 else 4.5 if system == "a" else 2.0
        return replace(
            sample(system, user, 0, 0.0, feedback={"tone": "Too curt."}),
            benchmark="rated",
            scores=[Score("warmth", rating, top=5, bottom=1, judged=True)],
            judge_failures=["too_long: It did not fit."] if user == 0 else [],
        )

    both = run_of(
        [make(s, u) for make in (answered, rated) for s in ("a", "b", "oracle", "none") for u in range(12)]
    )
    first = both.manifest.benchmarks["made-up"]
    first.axes = {"distractors": {"d0": 100, "d1": 300, "d2": 500}}
    both.manifest.benchmarks["rated"] = first.model_copy(
        update={"judge": JudgeRecord(model="j", identity="j"), "metric_descriptions": {"warmth": "How kind."}}
    )
    return html_report(analyse(both))


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnosed")
    long_name = shutil.copy(FAULTY.removesuffix(":Faulty"), folder / f"{'unbroken' * 10}.py")
    plan = Plan("lifecycle", [f"{long_name}:Faulty:fault=update"], Selection(limit=6), diagnose=True)
    run(plan, scripted(), folder / "run")
    return (folder / "run/report.html").read_text()


def ids_in(page):
    return page.locator(".question .topic a").all_text_contents()


def test_markup_in_a_memory_or_anywhere_else_stays_text(opened):
    memories = [Memory("m", HOSTILE, speaker=HOSTILE)]
    texts = {"query": HOSTILE, "expected": HOSTILE, "answer": HOSTILE, "failure": HOSTILE}
    hostile = run_of([sample(HOSTILE, HOSTILE, 0, 1.0, memories=memories, stored=memories, **texts)])
    hostile.samples[0].scores.append(Score("accuracy", 1.0, HOSTILE))
    info = hostile.manifest.benchmarks["made-up"]
    info.metric_descriptions, info.system_descriptions = {"accuracy": HOSTILE}, {HOSTILE: HOSTILE}
    page = opened(html_report(analyse(hostile)), "#samples?search=<script>&stored=on&group=<img src=x>")
    page.select_option("#group", HOSTILE)
    assert page.locator(".stored li").text_content().endswith(f": {HOSTILE}")
    assert page.locator("mark").first.text_content() == "<script>"
    assert HOSTILE in page.locator("#verdict").text_content()
    page.click(".question .topic a")
    expect(page.locator(".single .question")).to_have_count(1)
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_the_store_is_shown_as_it_was_at_each_question(opened, monkeypatch):
    monkeypatch.setattr(browser_module, "MAX_STORED", 3)
    old, kept, new, unlisted = (Memory(text, text) for text in ("Oslo", "cat", "Lima", "extra"))
    steps = [{"stored": [old, kept]}, {}, {"stored": [new, unlisted], "dropped": ["Oslo"]}]
    page = opened(report_of([sample("a", 0, number, 1.0, **step) for number, step in enumerate(steps)]))
    shown = []
    for store in page.locator(".stored").all():
        store.locator("summary").click()
        store.locator("ol").wait_for()
        shown.append(store.locator("li").all_text_contents())
    assert shown == [["Oslo", "cat"], ["Oslo", "cat"], ["cat", "Lima"]]
    assert "1 more are in samples.jsonl" in store.text_content()


def test_20000_samples_can_be_searched_filtered_and_paged_in_a_small_page(opened):
    def made(system, user, number):
        value = float(system != "c" or number > 0)
        query = f"needle-{user}-{number}?"
        return sample(system, user, number, value, query=query, memories=recalled[user], answer="Yes")

    recalled = [
        [Memory("m", f"Memory {n} of user {user}, some words") for n in range(10)] for user in range(100)
    ]
    systems = ("a", "b", "c", "none")
    html = report_of([made(s, user, number) for s in systems for user in range(100) for number in range(50)])
    page = opened(html)
    assert len(html) < 5_000_000
    assert page.text_content("#count") == "1 to 10 of 5,000"
    assert page.locator("*").count() < 3000
    page.click("#next")
    assert "needle-0-10?" in page.locator(".question").first.text_content()
    page.fill("#search", "NEEDLE-99-49? yes")
    assert (page.locator(".question").count(), page.locator(".outcome").count()) == (1, 4)
    page.fill("#search", "(")
    assert page.text_content("#count") == "No sample matches."
    page.fill("#search", "")
    page.select_option("#show", "differ")
    assert page.text_content("#count") == "1 to 10 of 100"
    page.uncheck("#shown input[value=c]")
    assert page.text_content("#count") == "No sample matches."


def test_backends_come_first_and_each_row_and_metric_is_explained(opened, mixed):
    page = opened(mixed)
    assert page.locator(".verdict.main .topic").all_text_contents() == [
        "made-up: generation, by accuracy",
        "rated: generation, by warmth",
    ]
    first, judged = page.locator("#scores .card").all()
    assert first.locator(".ranking .name").all_text_contents() == ["a", "b", "none", "oracle"]
    assert re.search("do not compete.*oracle.*gold memories", first.locator(".references").inner_text(), re.S)
    assert judged.locator(".meaning").text_content() == "warmth†: How kind."
    assert "The judge, j, is unchecked" in judged.inner_text()
    assert "(1 not scored)" in judged.text_content()
    assert "a: A model's reply was cut off at its token limit." in page.inner_text("#failures")


def test_failed_and_judged_samples_show_their_causes_and_feedback(opened, mixed):
    page = opened(mixed)
    page.click("text=See the samples in which something failed")
    expect(page.locator("#count")).to_have_text("1 to 2 of 2")
    expect(page.locator("#filters")).to_be_in_viewport()
    failed, unjudged = (card.inner_text() for card in page.locator(".question").all())
    assert "Failed: MemoryError: full" in failed
    assert ("The judge: too_long" in unjudged, "not scored" in unjudged) == (True, True)
    page.select_option("#show", "")
    page.select_option("#part", "rated: generation")
    page.select_option("#right", "a")
    assert page.text_content("#count") == "1 to 10 of 11"
    assert "warmth† = 4.5\ntone: Too curt." in page.locator(".question").first.inner_text()


def test_filters_find_where_one_system_lost_and_back_keeps_them_in_step(opened, mixed):
    def state():
        return [page.input_value(f"#{name}") for name in ("right", "wrong", "group")], ids_in(page)

    page = opened(mixed, "#samples?part=made-up%3A+generation&right=a")
    page.select_option("#wrong", "b")
    lost = state()
    assert lost == (["a", "b", ""], [f"{user}/0" for user in range(3, 9)])
    a, b, *_ = page.locator(".question").first.locator(".outcome").all()
    assert (a.locator("li.gold").inner_text(), b.locator("li.gold").count()) == ("gold evidence Fiddles", 0)
    assert "gold evidence only in its store" in b.inner_text()
    b.locator(".stored summary").click()
    expect(b.locator(".stored li.gold")).to_have_text("gold evidence Owns a kayak")
    page.select_option("#group", "d0")
    narrowed = state()
    assert narrowed == (["a", "b", "d0"], ["3/0", "6/0"])
    page.click(".question .topic a")
    expect(page.locator("#count")).to_have_text("1 to 1 of 1")  # The other benchmark has this id too.
    page.reload()
    assert state() == (["", "", ""], ["3/0"])
    for earlier in (narrowed, lost):
        page.go_back()
        expect(page.locator(".question")).to_have_count(len(earlier[1]))
        assert state() == earlier


def test_each_sample_that_a_search_finds_shows_the_word(opened, mixed):
    def cards_with_a_mark():
        return page.locator(".question:has(mark:visible)").count()

    page = opened(mixed)
    page.locator("#search").press_sequentially("kayak")
    assert page.text_content("#count") == "No sample matches."
    page.check("#stored")
    assert cards_with_a_mark() == 10
    page.fill("#search", "fiddles")
    assert cards_with_a_mark() == 10
    page.fill("#search", "1")  # Each sample has a score of 1, and these have it in their own texts.
    assert ids_in(page)[:3] == ["1/0", "4/0", "7/0"]
    for _ in range(3):  # A search is one step, however many letters it has.
        page.go_back()
    expect(page.locator("#count")).to_have_text("1 to 10 of 24")
    assert (page.input_value("#search"), page.is_checked("#stored")) == ("", False)


def test_no_point_of_a_chart_hides_another_and_its_values_are_on_the_page(opened, mixed):
    page = opened(mixed)
    for title, labels, points in [
        ("accuracy against distractors", ["distractors", "accuracy"], 12),
        ("accuracy against model tokens", ["language-model tokens per sample", "accuracy"], 4),
    ]:
        chart = page.get_by_label(title)
        boxes = chart.locator(".point").evaluate_all(
            "all => all.map(one => one.getBoundingClientRect().toJSON())"
        )
        assert (chart.locator(".axis").all_text_contents(), len(boxes)) == (labels, points)
        for one, other in combinations(boxes, 2):
            assert max(abs(one["x"] - other["x"]), abs(one["y"] - other["y"])) > 0.8 * one["width"]
    assert re.search(r"distractors 100.*\na\s+0\.750", page.locator(".values").first.inner_text(), re.S)


def test_a_diagnosis_shows_what_was_stored_and_links_to_the_sample(opened, diagnosed):
    page = opened(diagnosed)
    sections = page.locator("main > section").evaluate_all("all => all.map(section => section.id)")
    assert sections == ["verdict", "systems", "scores", "diagnosis", "failures", "method", "samples"]
    views = page.locator("a:not([href*='?'])").evaluate_all("all => all.map(link => link.hash.slice(1))")
    assert page.evaluate("ids => ids.filter(id => !document.getElementById(id))", views) == []
    assert "+ gold update" in page.inner_text("#systems")
    assert "+ gold" not in page.locator("#scores .card").last.text_content()  # The steps are n/a there.
    example = page.locator(".example").first
    assert "The gold evidence is not in its store." in example.inner_text()
    assert example.locator("h5").all_text_contents()[:2] == ["Stored, closest to the query first", "Recalled"]
    assert [side.locator(".gold").count() for side in example.locator(".sides > div").all()] == [0, 1]
    query = example.locator("dd").first.text_content()
    example.locator("a").click()
    expect(page.locator(".query")).to_have_text(query)
    expect(page.locator(".query")).to_be_in_viewport()


@pytest.mark.parametrize("report", ["mixed", "diagnosed"])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(opened, request, report):
    page = opened(request.getfixturevalue(report))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#scores td:not(:empty):not(:visible)").count() == 0
    for media, width in [("screen", 390), ("screen", 925), ("print", 688)]:  # The last is A4.
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
    if report == "mixed":  # Twelve groups take several tables.
        columns = page.locator("details", has_text="accuracy by u").locator("thead th").all_text_contents()
        assert [column for column in map(str.strip, columns) if column != "system"] == list(
            map(str, range(12))
        )
