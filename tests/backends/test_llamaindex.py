"""With the real library."""

from datetime import datetime
from importlib.metadata import version

import pytest
from helpers import MINILM, scripted, session, values

from memsys import SetupError
from memsys.backends.outside import llamaindex
from memsys.evaluation.conformance import check
from memsys.hosting import Host
from memsys.models.engine import Completion
from memsys.runtime import usage

SPEC = f"llamaindex:embedder={MINILM}"
MARCH, JUNE = datetime(2021, 3, 1), datetime(2021, 6, 1)
CHAT = ("I study algebra.", "A: Good luck.", " ", "I keep bees.", "A: How nice.")


def facts(*texts):
    return f"<facts>{''.join(f'<fact>{text}</fact>' for text in texts)}</facts>"


@pytest.fixture
def opened(request):
    def open_one(context, options=""):
        backend = Host(context, SPEC + options).open()
        request.addfinalizer(backend.close)
        return backend

    return open_one


def observed(backend, *texts, **settings):
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session(*texts, **settings))
    return spent


def test_facts_are_extracted_dated_and_condensed(opened):
    context = scripted(facts("Keeps bees", "Sails"), facts("Sails", "Rows"), facts("Keeps bees", "Boats"))
    backend = opened(context, ",blocks=facts,max_facts=2")
    observed(backend, "I keep bees and sail.", name="a", time=MARCH)
    spent = observed(backend, "I row.", name="b", time=JUNE)
    assert (spent.model_calls, spent.failed_calls, spent.counts) == (2, [], {})
    assert [(m.value, m.time) for m in backend.recall("?", 512)] == [("Keeps bees", MARCH), ("Boats", JUNE)]
    assert context.model.engine.batches[0][0].messages[0] == ("user", "I keep bees and sail. (1 March 2021)")


def test_a_long_session_is_flushed_in_whole_exchanges(opened):
    observed(opened(context := scripted(facts()), ",blocks=facts,flush_tokens=2"), *CHAT)
    sent = [
        [message.content for message in request.messages[:-1]] for [request] in context.model.engine.batches
    ]
    assert sent == [["I study algebra.", "Good luck."], ["I keep bees.", "How nice."]]


@pytest.mark.parametrize(
    ("reply", "window", "kinds", "held"),
    [
        (facts(), 8192, [], []),
        ("Keeps bees.", 8192, ["invalid_output"], []),
        ("<facts>Keeps bees</facts>", 8192, ["invalid_output"], []),
        (facts("Keeps bees"), 2048, ["too_long"], []),
        (Completion("<fact>Sails</fact><fact>Kee", 1, 1, finished=False), 8192, ["length_limit"], ["Sails"]),
    ],
)
def test_a_failure_is_shown_and_not_taken_for_no_facts(opened, reply, window, kinds, held):
    spent = observed(backend := opened(scripted(reply, window=window), ",blocks=facts"), "I keep bees.")
    assert ([cause.partition(":")[0] for cause in spent.failed_calls], values(backend.memories())) == (
        kinds,
        held,
    )


def test_a_list_that_stays_too_long_is_counted(opened):
    backend = opened(scripted(facts("Sails", "Rows"), facts()), ",blocks=facts,max_facts=1")
    assert observed(backend, "I sail and row.").counts == {"facts_not_condensed": 1}


@pytest.mark.parametrize(("exchanges", "cited"), [(1, ["s3", "s4"]), (2, ["s0", "s1", "s3", "s4"])])
def test_the_vector_block_recalls_the_turns_of_the_nearest_node(opened, exchanges, cited):
    backend = opened(scripted(), f",blocks=vector,top_k=1,exchanges={exchanges}")
    assert observed(backend, *CHAT, time=MARCH).model_calls == 0
    assert [(m.evidence, m.time) for m in backend.recall("honey", 512)] == [((key,), MARCH) for key in cited]
    assert values(backend.memories()) == ["I study algebra.", "I keep bees."]
    assert "top_k=1 (2)" in backend.notes[-1]


def test_both_blocks_alternate_and_the_same_turns_give_the_same_prompts(opened):
    contexts = [scripted(facts("Studies", "Has bees")) for _ in range(2)]
    for context in contexts:
        observed(backend := opened(context, ",flush_tokens=1"), *CHAT)
        assert values(backend.recall("honey", 512))[:4] == [
            "Studies",
            "I keep bees.",
            "Has bees",
            "How nice.",
        ]
    assert contexts[0].model.engine.batches == contexts[1].model.engine.batches


def test_a_real_model_writes_tags_that_the_block_reads(opened, real_context):
    """The test model only copies the prompt's example, so nothing is asked of the facts themselves."""
    backend = opened(real_context, ",blocks=facts,max_tokens=24")
    spent = observed(backend, "I keep a tortoise called Fern.", time=MARCH)
    assert (spent.model_calls, spent.prompt_tokens > 200) == (1, True)
    assert backend.memories()


def test_it_conforms():
    _, problems = check(SPEC, scripted(facts("Has a pet")))
    assert problems
    assert not any(problems.values()), problems


def test_a_missing_extra_is_named(monkeypatch, opened):
    monkeypatch.setattr(llamaindex, "version", lambda name: version("not-installed"))
    with pytest.raises(SetupError, match=r"pip install 'memsys\[llamaindex\]'"):
        opened(scripted())
