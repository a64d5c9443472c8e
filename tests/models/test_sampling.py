from helpers import TINY_MODEL, ScriptedEngine, context_for, session, values

import memsys
from memsys import Memory, Message, Store

PROMPT = [Message("user", "Invent a name for a boat.")]


class Dice(ScriptedEngine):
    def _reply(self, request):
        self.replies = [str(request.seed)]
        return super()._reply(request)


class Dreamer:
    def __init__(self, context):
        self.model, self.held = context.model, []

    def observe(self, turns):
        for turn in turns[:2]:
            self.held.append(Memory.from_turn(turn, self.model.generate(PROMPT, 8, temperature=1)))

    def memories(self):
        return self.held

    def recall(self, query, budget):
        return self.held


def test_a_real_model_draws_anew_each_time_and_the_same_again_under_the_same_seed():
    def draws(**settings):
        model = memsys.Context(TINY_MODEL, device="cpu", **settings).model
        return [model.generate(PROMPT, 12, temperature=1) for _ in range(3)]

    first = draws()
    assert len(set(first)) == 3
    assert draws() == draws(cache=False) == first


def test_greedy_calls_stay_the_same_and_another_seed_draws_otherwise():
    one, other = (context_for(Dice(), seed=seed).model for seed in (0, 1))
    assert one.generate(PROMPT, 8) == one.generate(PROMPT, 8) == other.generate(PROMPT, 8)
    assert one.generate(PROMPT, 8, temperature=1) != other.generate(PROMPT, 8, temperature=1)


def test_a_users_draws_differ_from_others_and_do_not_depend_on_who_else_is_in_the_run(tmp_path):
    def drawn(limit):
        settings = {"stage": "extraction", "limit": limit, "out": tmp_path / str(limit), "cache": False}
        run = memsys.evaluate("lifecycle", Dreamer, model=Dice(), **settings)
        return [value for sample in run.samples for value in values(sample.memories)]

    few, many = drawn(1), drawn(3)
    assert (len(set(many)), many[:4]) == (12, few)


def test_a_store_replays_the_draws_that_it_made(tmp_path):
    spec = f"{__file__}:Dreamer"
    with Store(tmp_path / "me.db", spec, Dice()) as store:
        store.context.model.generate(PROMPT, 8, temperature=1)
        for name in ("a", "b"):
            store.observe("me", session("Hello.", "Again.", name=name))
        held = values(store.memories("me"))
    assert len(set(held)) == 4
    assert values(Store(tmp_path / "me.db", spec, Dice()).memories("me")) == held
