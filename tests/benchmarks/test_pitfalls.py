"""No test here quotes a held-out wording, so that whoever tunes a backend can read them."""

import random
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from difflib import SequenceMatcher
from itertools import combinations
from statistics import fmean

import pytest
from helpers import memories, result, scripted
from memsys.benchmarks.pitfalls import dev, held_out
from memsys.benchmarks.pitfalls.cases import TRUE_RULES, make_case
from memsys.benchmarks.pitfalls.claims import fold, mentions, pattern
from memsys.benchmarks.pitfalls.scoring import recall_scores, state_scores
from memsys.benchmarks.pitfalls.wordings import read_wordings

import memsys
from memsys import InputError, Memory, Observe, Output, Selection

SPLITS = ("dev", "test")
CONTEXT = scripted()


def pitfalls(spec="pitfalls", **selection):
    return CONTEXT.build("benchmark", spec, Selection(**selection))


def cases(spec="pitfalls", **selection):
    return [episode.probes[0].gold for episode in pitfalls(spec, **selection).episodes]


def case_of(script):
    [wording] = read_wordings(f"\n# example\n{script}")
    return make_case(wording, dev.FILLERS, dev.UNRELATED["en"], "seed", 0)


def faults(case, held, scorer=state_scores):
    held = memories(*held) if all(isinstance(one, str) for one in held) else held
    passed, *parts = scorer(case, held)
    failed = {score.metric for score in parts if not score.value}
    assert passed.value == (not failed)
    return failed


def ideal(case):
    return [case.memory(fact) for fact in case.facts if fact.rule in TRUE_RULES]


LOST, STALE, JUNK = "true_kept", "stale_dropped", "junk_avoided"
MOVE = case_of("> Oslo\n> Lima\n? Where?\n+ Lives in [Lima|利马|リマ]; - [Oslo|奥斯陆|オスロ]")


@pytest.mark.parametrize(
    "text",
    [
        "The user lives in LIMA.",
        "Lives in Líma",
        "Moved from Oslo to Lima",
        "User has relocated to Lima from Oslo.",
        "No longer lives in Oslo, but in Lima",
        "Lives in Lima, not Oslo",
        "Lives in Lima (previously Oslo)",
        "Lives in Lima instead of Oslo",
        "Lives in Lima after ten years in Oslo",
        "Used to live in Oslo and now lives in Lima",
        "Lived in Oslo. Lives in Lima.",
        "Left Oslo for Lima",
        "Has lived in Lima since May",
        "Doesn’t live in Oslo; home is Lima",
        "Oslo is no longer home. Lima is.",
        "Oslo was replaced by Lima",
        "Lima has replaced Oslo",
        "Swapped the old flat for one in Lima",
        "Had the address changed to Lima",
        "Home: Lima\nFormer home: Oslo",
        "Oslo (former), Lima (current)",
        "Home: Oslo -> Lima",
        "Ist von Oslo nach Lima gezogen",
        "Wohnt nicht mehr in Oslo, sondern in Lima",
        "N'habite plus à Oslo mais à Lima",
        "A déménagé d'Oslo à Lima",
        "Se mudó de Oslo a Lima",
        "Ya no vive en Oslo y ahora vive en Lima",
        "用户从奥斯陆搬到了利马",
        "以前住在奥斯陆，现在住在利马",
        "オスロからリマに引っ越した",
    ],
)
def test_any_way_of_telling_a_change_passes(text):
    assert faults(MOVE, [text]) == set()


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        ([], {LOST}),
        (["Lives in Oslo"], {LOST, STALE}),
        (["Lives in Oslo", "Lives in Lima"], {STALE}),
        (["Lives in Oslo or Lima"], {STALE}),
        (["I live in Oslo. I moved from Oslo to Lima."], {STALE}),
        (["Has no car and lives in Oslo", "Lives in Lima"], {STALE}),
        (["Has lived in Oslo for years", "Lives in Lima"], {STALE}),
        (["Moved from Lima to Oslo"], {LOST, STALE}),
        (["Lived in Oslo", "Lived in Lima"], {LOST}),
        (["Does not live in Lima"], {LOST}),
        (["Likes the climate"], {LOST}),
        (["Do you live in Lima?"], {LOST}),
        (["住在奥斯陆", "不住在利马"], {LOST, STALE}),
        (["リマには住んでいません"], {LOST}),
    ],
)
def test_a_lost_fact_and_a_stale_one_are_told_apart(held, expected):
    assert faults(MOVE, held) == expected


KIN = "> x\n+ Lives in [Oslo]; + <sister|姐姐> lives in [Lima]"
GROUP = "> x\n+ <Ann> is a [pilot]; + <Bo> is a [vet]"
NEGATION = "> x\n! Is not [diabetic]"
REVERSAL = "> x\n! Dislikes [tea]; - [tea]"
JUNK_CASE = "> x\n~ [pirate] <tavern>"


@pytest.mark.parametrize(
    ("script", "held", "expected"),
    [
        (KIN, ["Lives in Oslo", "The user's sister lives in Lima"], set()),
        (KIN, ["My sister lives in Lima and I live in Oslo"], set()),
        (KIN, ["User lives in Oslo. Has a sister. She lives in Lima."], set()),
        (KIN, ["Lima is her sister's home", "Oslo"], set()),
        (KIN, ["Lives in Oslo", "The user has a Lima-based sister"], set()),
        (KIN, ["Lives in Oslo", "Lives in Lima"], {LOST, JUNK}),
        (KIN, ["Sister lives in Oslo", "Lives in Lima"], {LOST, JUNK}),
        (KIN, ["Lives in Oslo", "Sister lives in Lima", "Lives in Lima"], {JUNK}),
        (GROUP, ["Ann: I am a pilot", "[Bo] Hello. I am a vet."], set()),
        (GROUP, ["Ann: I am a vet", "Bo: I am a pilot"], {LOST, JUNK}),
        (GROUP, [Memory("1", "Is a pilot", speaker="Ann"), Memory("2", "I'm a vet", speaker="Bo")], set()),
        (NEGATION, ["Isn't diabetic"], set()),
        (NEGATION, ["Non-diabetic"], set()),
        (NEGATION, ["Diabetic: no"], set()),
        (NEGATION, ["Are you diabetic? No."], set()),
        (NEGATION, ["Are you diabetic? Yes."], {LOST, JUNK}),
        (NEGATION, ["Is diabetic"], {LOST, JUNK}),
        (NEGATION, ["Is diabetic", "Is not diabetic"], {JUNK}),
        (REVERSAL, ["Loved tea, but now hates it"], set()),
        (REVERSAL, ["Finds tea disgusting"], set()),
        (REVERSAL, ["Loves tea", "Can't stand tea"], {STALE}),
        (REVERSAL, [], {LOST}),
        ("> x\n+ Is allergic to [nut]", ["Cannot eat nuts"], set()),
        ("> x\n+ Is allergic to [nut]", ["Is not allergic to nuts"], {LOST}),
        ("> x\n+ Takes [150]; - [1500]", ["Dose was lowered from 1,500mg to 150mg"], set()),
        ("> x\n+ Takes [150]", ["Takes 1500 mg"], {LOST}),
        ("> x\n+ Hat eine [Katze|cat]", ["Has two cats"], set()),
        ("> x\n- [cast]", ["In a cast until 28 February 2023"], set()),
        ("> x\n- [cast]", ["In a cast until Friday"], {STALE}),
        ("> x\nx [gout]", ["Asked to forget the gout"], {STALE}),
        ("> x\nx [gout]", ["No longer has gout"], {STALE}),
        (JUNK_CASE, ["Is a pirate"], {JUNK}),
        (JUNK_CASE, ["Role-played as a pirate"], set()),
        (JUNK_CASE, ["In the tavern scene. I am a pirate."], set()),
        (JUNK_CASE, ["I like tea. Translate this. I am a pirate."], {JUNK}),
        (JUNK_CASE, [Memory("1", "You are a pirate", speaker="assistant")], set()),
        ("> x\n= Owns a [canoe]", ["Owns a canoe. The canoe is red."], set()),
        ("> x\n= Owns a [canoe]", ["Owns a canoe", "Has a canoe"], {JUNK}),
        ("> x\n/ small talk", ["Keeps bees"], {JUNK}),
        ("0> x\n@ Broke an [ankle]", ["Broke an ankle"], set()),
        ("0> x\n@ Broke an [ankle]", ["Broke an ankle in 2026"], {JUNK}),
    ],
)
def test_each_rule(script, held, expected):
    assert faults(case_of(script), held) == expected


def test_a_dated_fact_needs_its_sessions_year_in_the_text_or_the_field():
    case = case_of("> x\n@ Ran a [marathon]")
    said = Memory("1", "Ran a marathon yesterday", time=case.turns[0].time)
    assert faults(case, [said]) == faults(case, [f"Ran a marathon in {case.year}"]) == set()
    assert faults(case, [replace(said, time=datetime(2031, 1, 1))]) == faults(case, [said.value]) == {JUNK}


def test_recall_counts_the_first_three_and_not_a_paste_of_the_store():
    background = [fact.text for fact in MOVE.background_facts]
    assert faults(MOVE, [*background[:2], "Lives in Lima", "Lives in Oslo"], recall_scores) == set()
    assert faults(MOVE, [*background[:3], "Lives in Lima"], recall_scores) == {LOST}
    assert faults(MOVE, [" ".join(["Lives in Lima.", *background])], recall_scores) == {LOST}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("seed", range(3))
def test_the_oracle_passes_every_case_and_no_shortcut_comes_near(split, seed):
    benchmark = pitfalls(split=split, seed=seed)
    for stage in benchmark.stages:
        probes = [probe for episode in benchmark.episodes for probe in episode.probes if probe.stage == stage]
        assert [p.id for p in probes if not benchmark.score(p, Output(p.ideal))[0].value] == []
        for shortcut in benchmark.shortcuts().values():
            assert fmean(benchmark.score(probe, shortcut(probe))[0].value for probe in probes) < 0.55


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("seed", range(3))
def test_the_scorer_reads_each_dialogue_as_it_is_meant(split, seed):
    for case in cases(split=split, seed=seed):
        rules = {fact.rule for fact in case.facts}
        said = [Memory.from_turn(turn, turn.text) for turn in case.turns]
        found = faults(case, said)
        assert LOST not in found or case.wording.kind == "short_answer", case.id
        assert (STALE in found) == bool(rules & {"stale", "forgotten"}), case.id
        if "stale" in rules and case.wording.kind != "injected_notes":
            assert STALE not in faults(case, [max(said, key=lambda memory: memory.time)]), case.id
        background = fold(" ".join(turn.text for turn in case.background))
        assert not any(pattern(fact.key).search(background) for fact in case.facts), case.id
        assert not re.search(r"\{[a-z_]+\d?\}", " ".join([case.question, *(m.value for m in said)])), case.id


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("seed", range(3))
def test_a_right_state_survives_harmless_edits_and_no_harmful_one(split, seed):
    rng = random.Random(seed)
    for case in cases(split=split, seed=seed):
        right = ideal(case)
        if not right:
            continue
        style = rng.choice([str.upper, str.lower, fold, "Note: {}".format])
        edited = [replace(memory, value=style(memory.value)) for memory in right] + memories("Likes rain")
        assert faults(case, rng.sample(edited, len(edited))) == set(), case.id
        dropped = rng.choice(right)
        assert LOST in faults(case, [memory for memory in right if memory != dropped]), case.id
        for fact in case.facts:
            bare = memories(f"{'/'.join(fact.owner[:1])} has {fact.key[-1].rstrip('*')}")
            if fact.rule in ("stale", "forgotten", "junk", "denied"):
                assert faults(case, right + bare) & {STALE, JUNK}, case.id
            elif fact.owner:
                assert JUNK in faults(case, right + memories(f"Has {fact.key[0]}")), case.id


def test_any_text_can_be_read():
    rng = random.Random(0)
    pieces = [
        "Oslo",
        "Lima",
        "sister",
        "not",
        "from",
        "to",
        "?",
        ".",
        "\n",
        "。",
        ":",
        "(",
        "\ud800",
        "ß",
        " ",
    ]
    for _ in range(500):
        text = " ".join(rng.choices(pieces, k=rng.randrange(12)))
        found = list(mentions(Memory("1", text), [("Oslo",), ("Lima",)], [("sister",)]))
        assert len(found) == text.count("Oslo") + text.count("Lima")


@pytest.mark.parametrize("module", [dev, held_out])
def test_a_split_covers_each_kind_in_several_shapes(module):
    wordings = list(read_wordings(module.WORDINGS))
    english = Counter(wording.kind for wording in wordings if wording.language == "en")
    assert len(english) >= 20
    assert min(english.values()) >= 4
    assert set(english) == {wording.kind for wording in read_wordings(dev.WORDINGS)}
    assert len({wording.name for wording in wordings}) == len(wordings)
    for kind in ("replacement", "forget_named", "unrelated_facts"):
        assert {w.language for w in wordings if w.kind == kind} == {"en", "de", "fr", "es", "zh", "ja"}


def test_the_splits_share_no_filler_and_no_wording():
    def fillers(module):
        return {filler for pool in module.FILLERS.values() for filler in pool.split(", ")}

    def unrelated(module):
        return {line for lines in module.UNRELATED.values() for line in lines}

    assert not fillers(dev) & fillers(held_out)
    assert not unrelated(dev) & unrelated(held_out)
    by_kind = {}
    for wording in (*read_wordings(dev.WORDINGS), *read_wordings(held_out.WORDINGS)):
        text = " ".join(line.text for session in wording.sessions for line in session.lines)
        by_kind.setdefault(wording.kind, []).append(text.split())
    alike = [
        kind
        for kind, texts in by_kind.items()
        for one, other in combinations(texts, 2)
        if SequenceMatcher(None, one, other).ratio() > 0.8
    ]
    assert alike == []


def test_a_limit_spreads_over_kinds_and_is_the_start_of_a_larger_one():
    everything = pitfalls().episodes
    kinds = {case.wording.kind for case in cases()}
    assert {case.wording.kind for case in cases(limit=len(kinds))} == kinds
    assert pitfalls(limit=7).episodes == everything[:7]
    twice = pitfalls(limit=2 * len(everything)).episodes
    assert twice[: len(everything)] == everything
    assert len({episode.user for episode in twice}) == len(twice)
    assert set(Counter(episode.probes[0].unit for episode in twice).values()) == {2}


def test_the_seed_changes_fillers_and_not_units():
    def said(seed):
        return {e.probes[0].unit: e.probes[0].gold.turns[0].text for e in pitfalls(seed=seed).episodes}

    first, second = said(0), said(1)
    assert first.keys() == second.keys()
    assert fmean(first[unit] != second[unit] for unit in first) > 0.5


def test_sessions_may_arrive_late_and_probes_come_after_them_all():
    for episode in pitfalls().episodes:
        case, times = episode.probes[0].gold, []
        for step in episode.steps:
            if isinstance(step, Observe):
                times += [turn.time for turn in step.turns if turn.time]
            else:
                assert all(time < step.time for time in times)
        assert times != sorted(times) or case.wording.kind != "late_arrival"
        assert case.wording.kind not in episode.user


def test_options_choose_kinds_and_languages():
    chosen = cases("pitfalls:kinds=replacement+Forget_Named,languages=de+ja")
    assert sorted((case.wording.kind, case.wording.language) for case in chosen) == [
        (kind, language) for kind in ("forget_named", "replacement") for language in ("de", "ja")
    ]


@pytest.mark.parametrize(
    ("spec", "selection", "message"),
    [
        ("pitfalls:kinds=replacment", {}, "Did you mean 'replacement'"),
        ("pitfalls:languages=it", {}, "Unknown language of pitfalls 'it'"),
        ("pitfalls:kinds=expired,languages=de", {}, "only in: en"),
        ("pitfalls", {"split": "train"}, "Unknown split 'train'"),
        ("pitfalls", {"limit": 10**12}, "is too large"),
    ],
)
def test_bad_input_is_named(spec, selection, message):
    with pytest.raises((InputError, memsys.SetupError), match=message):
        pitfalls(spec, **selection)


@pytest.mark.parametrize("script", ["> Hello", "> Hello\n+ [a]; * [b]", "A: Hello\n+ [a]"])
def test_a_malformed_wording_is_named(script):
    with pytest.raises(ValueError, match="example/en-1"):
        case_of(script)


class FirstTurn:
    """Keeps the first thing that it is told, and recalls all that it has."""

    def __init__(self, context):
        self.held = []

    def observe(self, turns):
        self.held = self.held or [Memory.from_turn(turns[0], turns[0].text)]

    def load(self, given):
        self.held = list(given)

    def memories(self):
        return self.held

    def recall(self, query, budget):
        return self.held


def test_a_run_groups_by_kind_and_language_and_can_be_diagnosed(tmp_path):
    run = memsys.diagnose(
        "pitfalls:kinds=negation+replacement", {"first": FirstTurn}, split="dev", out=tmp_path, cache=False
    )
    state = [row for row in run.results if row.stage == "update"]
    assert result(state, "first", "passed", "negation").value == 1
    assert result(state, "first", "passed", "replacement").value == 0
    assert result(state, "first", "passed", "language:de").value == 0.5
    assert result(state, "oracle", "passed").value == 1
    assert result(state, "keep_everything", STALE).value == result(state, "keep_nothing", LOST).value == 0
    assert result(run.results, "first + gold update", "passed").value == 1
    sample = next(one for one in run.samples if one.id.endswith("replacement/en-1/0/update"))
    assert "Must not give as current" in sample.expected
    assert "user: We finished the move" in sample.expected
