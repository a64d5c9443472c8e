"""The HTML report in headless Chromium."""

import os
import shutil
from dataclasses import replace

import pytest
from helpers import FAULTY, scripted, write_alpsbench
from playwright.sync_api import sync_playwright
from synthetic import run_of, sample

from memsys import Memory
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.reporting import browser as browser_module
from memsys.reporting.writing import write_reports

HOSTILE = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!-- \u2028"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("MEMSYS_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs Chromium: put `chromium` on the PATH, or name it in MEMSYS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report, offline and away from its folder. It must raise no error and ask for nothing."""
    problems = []
    page = browser.new_page(offline=True)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.endswith("/alone.html") or problems.append(request.url))

    def open_report(samples=None):
        if samples:
            write_reports(run_of(samples), tmp_path / "run")
        page.goto(shutil.copy(tmp_path / "run" / "report.html", tmp_path / "alone.html").as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def test_markup_in_a_memory_or_anywhere_else_stays_text(opened):
    memories = [Memory("m", HOSTILE, speaker=HOSTILE)]
    texts = {"query": HOSTILE, "expected": HOSTILE, "answer": HOSTILE, "failure": HOSTILE}
    page = opened([sample(HOSTILE, HOSTILE, 0, 1.0, memories=memories, stored=memories, **texts)])
    page.fill("#search", "<script>")
    page.click(".stored summary")
    assert page.locator(".stored li").text_content() == f"{HOSTILE}: {HOSTILE}"
    assert page.locator(".outcome > ol li").text_content() == f"{HOSTILE}: {HOSTILE}"
    assert page.locator("mark").first.text_content() == "<script>"
    assert HOSTILE in page.locator("#verdict").text_content()
    assert (page.evaluate("window.ran"), page.locator("img").count(), page.locator("script").count()) == (
        None,
        0,
        2,
    )


def test_the_store_is_shown_as_it_was_at_each_question(opened, monkeypatch):
    monkeypatch.setattr(browser_module, "MAX_STORED", 3)
    old, kept, new, unlisted = (Memory(text, text) for text in ("Oslo", "cat", "Lima", "extra"))
    steps = [{"stored": [old, kept]}, {}, {"stored": [new, unlisted], "dropped": ["Oslo"]}]
    page = opened([sample("a", 0, number, 1.0, **step) for number, step in enumerate(steps)])
    shown = []
    for store in page.locator(".stored").all():
        store.locator("summary").click()
        store.locator("ol").wait_for()
        shown.append(store.locator("li").all_text_contents())
    assert shown == [["Oslo", "cat"], ["Oslo", "cat"], ["cat", "Lima"]]
    assert "1 more are in samples.jsonl" in store.text_content()
    page.fill("#search", "oslo")
    assert page.text_content("#count") == "1 to 2 of 2"


def test_20000_samples_can_be_searched_filtered_and_paged_in_a_small_page(opened, tmp_path):
    def made(system, user, number):
        recalled = [Memory("m", f"Memory {rank} of user {user}, some words long") for rank in range(10)]
        value = float(system != "none" or number > 0)
        return sample(
            system, user, number, value, query=f"needle-{user}-{number}?", memories=recalled, answer="Yes"
        )

    samples = [
        made(s, user, number) for s in ("a", "b", "c", "none") for user in range(100) for number in range(50)
    ]
    samples[7] = replace(samples[7], failure="too_long: It did not fit.")
    page = opened(samples)
    assert (tmp_path / "alone.html").stat().st_size < 5_000_000
    assert page.text_content("#count") == "1 to 10 of 5,000"
    assert page.locator("*").count() < 3000
    page.click("#next")
    assert "needle-0-10?" in page.locator(".question").first.text_content()
    page.fill("#search", "NEEDLE-99-49? yes")
    assert (page.locator(".question").count(), page.locator(".outcome").count()) == (1, 4)
    page.fill("#search", "(")
    assert page.text_content("#count") == "No sample matches."
    page.fill("#search", "")
    page.select_option("#show", "failed")
    assert "It did not fit." in page.locator(".question").text_content()
    page.select_option("#show", "differ")
    assert page.text_content("#count") == "1 to 10 of 100"
    page.locator("#systems input").last.uncheck()
    assert page.text_content("#count") == "No sample matches."


def test_the_verdict_comes_first_and_the_page_fits_a_phone(opened, tmp_path):
    long_name = shutil.copy(FAULTY.removesuffix(":Faulty"), tmp_path / f"{'unbroken' * 10}.py")
    plan = Plan("lifecycle", [f"{long_name}:Faulty:fault=update"], Selection(limit=6), diagnose=True)
    run(plan, scripted(), tmp_path / "run")
    page = opened()
    sections = page.locator("main > section").evaluate_all("sections => sections.map(section => section.id)")
    assert sections == ["verdict", "scores", "failures", "diagnosis", "samples", "method"]
    assert {"accuracy against context tokens", "accuracy against compute"} < set(
        page.locator("figcaption").all_text_contents()
    )
    page.select_option("#part", "lifecycle: update")
    assert page.text_content("#count") == "1 to 6 of 6"
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_recall_is_drawn_against_distractors(opened, tmp_path):
    selection = Selection(write_alpsbench(tmp_path / "data"))
    run(Plan("alpsbench/retrieval", ["embedding:retriever=bm25"], selection), scripted(), tmp_path / "run")
    page = opened()
    chart = page.get_by_label("recall@1 against distractors")
    backend, control = (chart.locator(f".point.{colour}").all() for colour in ("c0", "plain"))
    assert (len(backend), len(control)) == (5, 10)
    assert max(point.bounding_box()["y"] for point in backend) < max(
        point.bounding_box()["y"] for point in control
    )
    assert "is best" in page.locator(".verdict h2").text_content()  # The id leak is no control to beat.
