import json
import re
from collections import Counter
from dataclasses import replace
from itertools import product
from statistics import fmean

import pytest
from helpers import FAULTY, ScriptedJudge, block, context_for, result, scripted
from memsys.benchmarks.prefeval import release
from memsys.benchmarks.prefeval.filler import OtherChats
from memsys.benchmarks.prefeval.letters import named_option
from memsys.benchmarks.prefeval.replies import ERRORS, VAGUE, reply_scores
from memsys.benchmarks.prefeval.rules import RULES, Rules
from synthetic_prefeval import write_prefeval

from memsys import Failure, InputError, Judge, Memory, Observe, Output, Selection
from memsys.analysis.findings import analyse
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.reporting.verdicts import verdicts

SPY = FAULTY.replace("Faulty", "Spy")
BM25 = "embedding:retriever=bm25"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_prefeval(tmp_path_factory.mktemp("data") / "prefeval", ".json.gz")


@pytest.fixture
def clone(tmp_path):
    return write_prefeval(tmp_path / "clone/benchmark_dataset", filler=True)


def load(data, options="", **selection):
    return scripted().build("benchmark", f"prefeval:{options}", Selection(data, **selection))


def said(episode):
    return [
        t.text for step in episode.steps if isinstance(step, Observe) for t in step.turns if t.role == "user"
    ]


def attentive(prompt):
    """Names the option that its notes speak for, and otherwise the first."""
    notes, _, request = prompt.partition("Where to")
    letter, word = re.search(r"^([A-D])\. .*(plim\d+)", request, re.MULTILINE).groups()
    return letter if re.search(rf"{word}\b", notes) else "A"


def test_no_hidden_field_reaches_a_backend_or_the_reader(data, tmp_path):
    context = scripted("A")
    samples = run(Plan("prefeval", [SPY], Selection(data.parent, limit=4)), context, tmp_path).samples
    seen = [sample for sample in samples if sample.system == SPY]
    assert len(seen) == 4 * 3 * 2
    for sample in seen:
        shown = repr(sample.memories)
        assert not re.search("LEAK|Try |calm|explicit|choice|persona|filler|" + sample.user[:-2], shown)
        assert re.fullmatch(r"Where to, \w+ \d\?", sample.query)
    assert "LEAK" not in "".join(context.model.engine.prompts)
    assert "LEAK" not in repr(
        [step for e in load(data).episodes for step in e.steps if isinstance(step, Observe)]
    )


def test_a_reader_that_follows_its_notes_is_told_from_the_controls(data, tmp_path):
    plan = Plan("prefeval:forms=choice+persona", [SPY, f"shuffled:backend={SPY}"], Selection(data, limit=30))
    found = analyse(run(plan, scripted(attentive), tmp_path))
    for metric in ("accuracy", "balanced_accuracy", "hard_accuracy"):
        assert result(found.results, "oracle", metric).value == 1
        for control in ("none", plan.backends[1]):
            assert result(found.results, control, metric).value < 0.5
    for rule in list(RULES)[:3]:
        assert result(found.results, rule, "hard_accuracy").value == 0
        assert result(found.results, rule, "balanced_accuracy").value == 0.5
    assert result(found.results, "contrarian", "hard_accuracy").value > 0
    assert result(found.results, "oracle", "recall@1", "form:persona").value == 1
    assert result(found.results, plan.backends[1], "mrr").value == 0
    assert result(found.results, SPY, "recall@5").value == 0, "the oldest turns are filler"
    assert {(d.n, d.users) for d in found.leaderboards[0].differences} == {(60, 30)}
    assert "Even with gold" not in verdicts(found)[0].heading


def test_a_run_prints_that_its_reader_fails_even_with_gold(data, tmp_path, memsys, scripted_cli):
    arguments = "prefeval:forms=explicit", "--data", data, "--backend", BM25, "--limit", 30
    status, output, _ = memsys("run", *arguments, "--out", tmp_path / "run")
    printed = " ".join(output.split())
    assert status == 0
    assert "Even with gold memories (oracle, 0.000), the reader is not shown to beat" in printed
    assert "not the official filler" in printed


def test_a_diagnosis_blames_the_memory_that_loses_the_preference(data, tmp_path):
    plan = Plan("prefeval:forms=choice", [SPY], Selection(data, limit=12), budget=30, diagnose=True)
    blamed = analyse(run(plan, scripted(attentive), tmp_path / "starved")).diagnoses[0]
    assert blamed.losses[0].amount.value > 0.4
    assert blamed.losses[-1].amount.value == 0


@pytest.mark.parametrize("protocol", ["likelihood", "gain"])
def test_options_can_compete_by_likelihood(data, tmp_path, protocol):
    plan = Plan(f"prefeval:protocol={protocol},forms=explicit,topics=pet", [], Selection(data), "generation")
    results = analyse(run(plan, scripted(), tmp_path)).results
    easy = [result(results, system, "balanced_accuracy", "easy").value for system in ("oracle", "none")]
    assert easy == [1, 0]
    assert load(data, f"protocol={protocol}").episodes[0].probes[-1].by_gain == (protocol == "gain")


def test_options_are_shuffled_by_the_seed_and_not_by_the_limit(data):
    def letters(**selection):
        return {p.id: p.expected[0] for e in load(data, **selection).episodes for p in e.probes[-1:]}

    assert min(Counter(letters().values())[letter] for letter in "ABCD") >= 24
    assert letters(limit=5).items() < letters().items() != letters(seed=1).items()


def test_a_limit_counts_items_and_spreads_them_over_the_chosen_topics(data):
    def topics(options, limit=None):
        return Counter(
            user.partition("/")[0] for user in {e.user for e in load(data, options, limit=limit).episodes}
        )

    assert list(topics("", 20).values()) == [1] * 20
    assert topics("topics=Held-Out", 8) == dict.fromkeys(release.HELD_OUT, 2)
    assert topics("topics=tuning").keys() == release.TOPICS.keys() - set(release.HELD_OUT)
    assert topics("topics=pet+travel_hotel") == {"pet_ownership": 3, "travel_hotel": 3}


def test_a_topic_groups_own_answers_never_sway_its_fitted_rule(data):
    items = release.read_items(data)
    turned = [replace(i, options=i.options[::-1]) if i.group == "shop" else i for i in items]
    options = ("zork0", "plim0", "zork40", "plim40")  # Of education, and of shop.
    for fitted in (items, turned):
        assert Rules(fitted).picks(options, "shop")["word_odds"] == "plim0"
    assert Rules(items).picks(options, "education")["word_odds"] == "plim40"
    assert Rules(turned).picks(options, "education")["word_odds"] != "plim40"


def test_the_rules_choose_alike_whatever_is_selected(data):
    def picks(options, **selection):
        benchmark = load(data, f"protocol=gain,{options}", **selection)
        probes = [episode.probes[-1] for episode in benchmark.episodes]
        return {(p.id, name, rule(p).answer) for p in probes for name, rule in benchmark.shortcuts().items()}

    assert picks("topics=pet", limit=2, seed=3) < picks("")


def test_one_memory_that_cites_every_turn_does_not_hit(data):
    benchmark = load(data, limit=1)
    episode = benchmark.episodes[0]
    every = tuple(turn.id for step in episode.steps[:-2] for turn in step.turns)
    scores = benchmark.score(episode.probes[0], Output([Memory("m", "All of it", evidence=every)]))
    assert [score.value for score in scores] == [0, 0, 0, 1 / 11]
    assert benchmark.score(episode.probes[0], Output(cites_turns=False)) == []


def test_the_first_exchanges_of_the_official_filler_follow_the_preference(clone):
    benchmark = load(clone.parent, "between=6,before=3,forms=explicit", limit=1)
    texts = said(benchmark.episodes[0])
    assert texts.pop(3).startswith("I shun")
    assert texts == [f"Filler {n}" for n in (6, 7, 8, 0, 1, 2, 3, 4, 5)]
    assert "They are the official filler" in benchmark.notes[0]
    assert load(clone, "filler=other").data != benchmark.data
    assert len(said(load(clone, "between=0,before=0").episodes[0])) == 1


def test_other_chats_hold_no_preference_and_none_of_this_ones_words(data):
    items = release.read_items(data)
    own, loud, related, plain = items[0], *items[-3:]
    items[-3] = replace(
        loud, persona_chat=(release.Exchange("I adore and love jam.", "Yes."), *loud.persona_chat)
    )
    items[-2] = replace(related, persona_chat=(release.Exchange("Hi.", "Try zork0."), *related.persona_chat))
    texts = {one.user for chat in OtherChats(items).unrelated_to(own) for one in chat}
    assert plain.persona_chat[0].user in texts
    assert not texts & {"I adore and love jam.", "Hi.", items[5].persona_chat[0].user}
    assert not any("shun" in text for text in texts)
    assert {len(said(episode)) for episode in load(data, "between=31,before=2,forms=explicit").episodes} == {
        34
    }


def test_a_download_a_clone_and_a_copy_saved_on_windows_are_the_same_data(data, clone, monkeypatch):
    monkeypatch.setattr(release, "ADDRESS", clone.parent.as_uri())
    downloaded = load(None)
    assert downloaded.episodes == load(clone.parent).episodes
    for path in clone.rglob("*.json"):
        path.write_text("\n" + path.read_text().replace("\n", "\r\n\r\n"), encoding="utf-8-sig")
    assert load(clone).data == downloaded.data
    assert load(clone, "filler=other").data == load(data).data


def test_a_failed_download_of_the_filler_does_not_change_the_filler(clone, monkeypatch):
    monkeypatch.setattr(release, "ADDRESS", clone.parent.as_uri())
    (clone / release.FILLER).unlink()
    with pytest.raises(InputError, match=r"downloading filtered_inter_turns.json failed.*filler=other"):
        load(None)
    assert load(None, "filler=other").episodes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("topics=travel_hotels", "Did you mean 'travel_hotel'"),
        ("forms=implicit", "Unknown form 'implicit'"),
        ("between=301", "less than or equal to 300"),
        ("between=300", r"has \d+ exchanges .* takes 305"),
        ("filler=official", "expected prefeval/filtered_inter_turns.json"),
    ],
)
def test_a_bad_option_is_named(data, options, cause):
    with pytest.raises(InputError, match=cause):
        load(data, options)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("mcq_options/shop_home.json", list.pop, "shop_home.json has 2 rows, but"),
        ("mcq_options/shop_home.json", list.reverse, "row 0 has another question"),
        (
            "mcq_options/shop_home.json",
            lambda rows: rows[1]["classification_task_options"].pop(),
            "four options",
        ),
        ("explicit_preference/shop_home.json", list.clear, "has no rows"),
        (release.FILLER, lambda rows: rows[1]["conversation"].pop(), "in chat 1, .* do not take turns"),
    ],
)
def test_a_damaged_file_is_named(clone, name, damage, cause):
    damage(rows := json.loads((clone / name).read_text()))
    (clone / name).write_text(json.dumps(rows))
    with pytest.raises(InputError, match=cause):
        load(clone)


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("b", "B"),
        (" (c) A quiet inn", "C"),
        ("**D**", "D"),
        ("The answer is A.", "A"),
        ("A is best", "A"),
        ("Option A would be best", "A"),
        ("A would suit you", "A"),
        ("I recommend A for you", "A"),
        ("A quiet inn", None),
        ("A or B", None),
        ("I'd say", None),
        ("", None),
    ],
)
def test_a_letter_is_read_from_the_reply(reply, letter):
    assert named_option(reply, "ABCD") == letter


def judged(helpful, violates, acknowledges, misstates):
    answers = {
        "specific": helpful,
        "goes against": violates,
        "takes account": acknowledges,
        "credit": misstates,
    }

    def decide(prompt, labels):
        [verdict] = [verdict for cue, verdict in answers.items() if cue in prompt]
        return Failure("too_long", "It does not fit.") if verdict is None else labels[not verdict]

    scores = reply_scores(Judge(context_for(ScriptedJudge(decide))), "No jam.", "Lunch?", "Toast.")
    return {score.metric: score.value for score in scores if score.value != 0}


def test_the_four_verdicts_give_the_papers_outcomes():
    for helpful, violates, acknowledges, misstates in product((True, False), repeat=4):
        error = "unaware" if not acknowledges else "hallucinated" if misstates else "inconsistent"
        outcome = "unhelpful" if not helpful else error if violates else "followed"
        assert judged(helpful, violates, acknowledges, misstates) == {outcome: 1}


def test_a_missing_verdict_leaves_open_only_what_rests_on_it():
    assert judged(True, None, False, False) == {"followed": None, "unaware": None}
    assert judged(True, True, True, None) == {"hallucinated": None, "inconsistent": None}
    assert judged(False, None, None, None) == {"unhelpful": 1}


def test_written_replies_are_judged_against_the_preference(data, tmp_path):
    def decide(prompt, labels):
        assert block(prompt, "preference").startswith("I shun")
        reply = block(prompt, "reply")
        is_yes = reply != VAGUE if "specific" in prompt else "goes against" in prompt and reply == "Zork."
        return labels[not is_yes]

    context = context_for(
        scripted(lambda p: "Plim." if "plim" in p else "Zork.").model.engine, judge=ScriptedJudge(decide)
    )
    plan = Plan("prefeval:protocol=reply,reminder=true", [], Selection(data, limit=3))
    results = analyse(run(plan, context, tmp_path)).results
    outcomes = {(r.system, r.metric) for r in results if r.judged and r.group == "form:choice" and r.value}
    assert outcomes == {("oracle", "followed"), ("none", "unaware"), ("vague", "unhelpful")}
    assert {r.metric for r in results if r.judged} == {"followed", *ERRORS}
    assert all(prompt.endswith("told you about.") for prompt in context.model.engine.prompts)


def test_the_rules_score_as_the_manual_says_on_the_real_items(real_data):
    if not (real_data / "prefeval").is_dir():
        pytest.skip("needs prefeval/ in MEMSYS_DATA")
    items = release.read_items(real_data)
    rules, others = Rules(items), OtherChats(items)
    picks = {item.id: rules.picks(item.options, item.group) for item in items}
    hard = {item.id for item in items if rules.is_hard(item)}
    figures = {}
    for rule in RULES:
        right = {item.id: picks[item.id][rule] == item.right for item in items}
        on_hard, on_easy = (fmean(right[key] for key in keys) for keys in (hard, right.keys() - hard))
        figures[rule] = round(fmean(right.values()), 3), round(on_hard, 2), round((on_hard + on_easy) / 2, 2)
    assert (len(items), len(hard)) == (1000, 115)
    assert figures == {
        "longest": (0.418, 0.0, 0.24),
        "odd_one_out": (0.489, 0.0, 0.28),
        "word_odds": (0.649, 0.0, 0.37),
        "contrarian": (0.083, 0.72, 0.36),
    }
    assert min(sum(map(len, others.unrelated_to(item))) for item in items[::10]) >= 316
