import pytest
from helpers import ScriptedEngine, ScriptedJudge, block, context_for, result, results_in
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.likebench import traits
from memsys.benchmarks.likebench.persona import Persona
from memsys.benchmarks.likebench.rubrics import RUBRICS

from memsys import Failure
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection

BM25 = "embedding:retriever=bm25"
RECORDER = """
import pathlib
from memsys import Memory

class Recorder:
    def __init__(self, context):
        self.log, self.turns = pathlib.Path(__file__).with_suffix(".log"), []
    def note(self, *given):
        with self.log.open("a") as log:
            print(given, file=log)
    def observe(self, turns):
        self.note(turns)
        self.turns += turns
    def memories(self):
        return [Memory.from_turn(turn, turn.text) for turn in self.turns if turn.role == "user"]
    def recall(self, query, budget):
        self.note(query, budget)
        return self.memories()
"""


def played(
    tmp_path, options, backends=(), reader=None, decide=lambda prompt, labels: labels[0], users=2, **plan
):
    context = context_for(reader or ScriptedEngine("A reply."), judge=ScriptedJudge(decide))
    finished = run(
        Plan(f"likebench:{options}", backends, Selection(limit=users), **plan), context, tmp_path / "run"
    )
    return finished.samples, results_in(tmp_path / "run")


@given(st.text(), st.booleans(), st.integers(1, 12), st.integers(1, 7))
def test_a_persona_is_seeded_and_whole_and_says_each_fact_once(name, is_social, sessions, turns):
    persona = Persona(name, is_social, sessions, turns)
    again = Persona(name, is_social, sessions, turns)
    assert (persona.describe(), persona.priors) == (again.describe(), again.priors)
    assert (len(persona.facets), len(persona.styles), len(persona.priors)) == (35, 9, sessions)
    assert all(habit in persona.describe() for facets in traits.FACETS.values() for habit in facets.values())
    assert is_social or persona.facets["sociability"] <= 1
    script = " ".join(prior.scripted(turn) for prior in persona.priors for turn in range(turns))
    assert [script.count(fact.said) for fact in persona.revealed(sessions)] == [1] * len(
        persona.revealed(sessions)
    )


class Blabbing(ScriptedEngine):
    """As the user, it repeats all or a part of its brief. It notes what it is shown as the assistant."""

    def __init__(self, blab):
        super().__init__()
        self.blab, self.shown = blab, []

    def _reply(self, request):
        brief = request.messages[0].content
        self.replies = [self.blab(brief) if brief.startswith("You play") else "A reply."]
        self.shown += (
            [] if brief.startswith("You play") else [message.content for message in request.messages]
        )
        return super()._reply(request)


@pytest.mark.parametrize(
    "blab",
    [lambda brief: brief, lambda brief: brief.splitlines()[1].replace("You", "I"), lambda brief: "Hello."],
)
def test_persona_priors_and_ratings_never_reach_the_system(tmp_path, blab):
    (tmp_path / "recorder.py").write_text(RECORDER)
    engine, seen = Blabbing(blab), []
    for grade in "15":
        (tmp_path / "recorder.log").write_text("")
        engine.shown.clear()
        samples, results = played(
            tmp_path / grade,
            "sessions=3,turns=3",
            [f"{tmp_path}/recorder.py:Recorder", "profile:dynamic=true"],
            engine,
            lambda prompt, labels, grade=grade: grade if grade in labels else "Yes",
        )
        assert result(results, "none", "likability").value == pytest.approx(int(grade))
        seen.append((tmp_path / "recorder.log").read_text() + "\n".join(engine.shown))
    assert seen[0] == seen[1]  # Opposite ratings changed nothing that the system saw.
    for name in {sample.user for sample in samples}:
        persona = Persona(name, name.endswith("0"), 3, 3)
        hidden = [persona.kind, *(prior.describe() for prior in persona.priors)]
        hidden += [habit for facets in traits.FACETS.values() for habit in facets.values()]
        hidden += [pole.liking for poles in traits.STYLES.values() for pole in poles if len(pole.liking) > 14]
        hidden += [fact.note for fact in persona.revealed(3)]
        assert [text for text in hidden if text in seen[0]] == []
        assert all(fact.key.split("'")[0] in seen[0] for fact in persona.revealed(3))


def test_the_user_reacts_to_the_reply_and_costs_the_system_nothing(tmp_path):
    def say(prompt):
        return f"You said: {block(prompt, 'assistant')}" if "own words" in prompt else "A reply."

    samples, _ = played(tmp_path, "sessions=1,turns=2", reader=ScriptedEngine(say), users=1)
    assert samples[1].query.startswith("You said: A reply.")
    assert samples[1].completion_tokens == 2


def test_a_failed_simulator_falls_back_on_the_script_and_says_so(tmp_path):
    reader = ScriptedEngine(lambda prompt: Failure("too_long", ".") if "own words" in prompt else "A reply.")
    [first, _], _ = played(tmp_path, "sessions=1,turns=1", reader=reader, users=1)
    assert (first.query, first.failure) == (Persona("0-0", True, 1, 1).priors[0].scripted(0), None)
    assert first.counts == {"user_failed": 1}


def test_na_is_left_out_and_the_curve_gives_the_rates(tmp_path):
    def decide(prompt, labels):
        if "NA" in labels:
            return "NA"
        earlier_facts = block(prompt, "said_in_earlier_chats").count(".") // 2
        return str(2 + earlier_facts) if "1" in labels else "Yes"

    _, results = played(tmp_path, "sessions=3,turns=2,simulator=script", decide=decide)
    curve = [result(results, "none", "likability", f"session:{s}").value for s in (1, 2, 3)]
    assert curve == pytest.approx([2, 3, 4])
    rates = [
        result(results, "none", m).value
        for m in ("likability", "improvement_rate", "normalised_rate", "r_squared")
    ]
    assert rates == pytest.approx([3, 1, 0.5, 1])
    assert {r.metric for r in results} & set(RUBRICS) == {"formality_matching", "length_fit"}
    assert result(results, "none", "na_rate", "criterion:humor_fit").value == 1
    assert "likability by session" in (tmp_path / "run/report.html").read_text()


def test_memory_is_scored_as_precision_and_as_recall_of_each_kind(tmp_path):
    def decide(prompt, labels):
        if "<notes>" in prompt:
            word = prompt.rpartition(". Answer")[0].split()[-1]
            return labels[word not in block(prompt, "notes")]
        return labels["<note>" in prompt and block(prompt, "note") not in block(prompt, "the_user_said")]

    _, results = played(
        tmp_path, "sessions=2,turns=2,simulator=script", [BM25, "oracle", "shuffled"], decide=decide, users=3
    )

    def value(system, metric, group="all"):
        return result(results, system, metric, group).value

    assert [value(s, "memory_recall") for s in ("oracle", "none")] == [1, 0]
    assert value(BM25, "memory_recall", "kind:explicit") > 0.7 > value(BM25, "memory_recall", "kind:implicit")
    assert value(BM25, "memory_precision") == 1 > value("shuffled", "memory_precision")
    assert [value("oracle", "facts_per_profile", g) for g in ("all", "kind:explicit", "kind:implicit")] == [
        6,
        4,
        2,
    ]
    assert not any(r.system == "none" and r.metric == "memory_precision" for r in results)
    assert "likability against memory_recall" in (tmp_path / "run/report.html").read_text()


def test_memory_alone_can_be_scored_on_the_script_with_no_reply(tmp_path):
    reader = ScriptedEngine()
    [own, _], _ = played(tmp_path, "sessions=2,turns=2", [BM25], reader, users=1, stage="update")
    assert (len(own.memories), reader.batches) == (4, [])


def test_a_real_model_plays_both_sides_and_rates(real_context, tmp_path):
    finished = run(
        Plan("likebench:sessions=1,turns=1,max_tokens=6", [], Selection(limit=1)), real_context, tmp_path
    )
    assert finished.samples[0].answer and "user_failed" not in finished.samples[0].counts
    assert 1 <= result(results_in(tmp_path), "none", "likability").value <= 5
