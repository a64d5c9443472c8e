import json

import pytest
from helpers import chat, scripted, write_jsonl

from memsys import InputError
from memsys.labelling.drafting import draft_probes

QUESTIONS = {
    "Cork": "Where do I live?",
    "Lima": "Which city is my home?",
    "ferret": "What pet do I keep?",
    "Elm Street": "What is my address?",
    "Oak Road": "What is my address?",
    "Volvo": "What car do I drive?",
    "Teo": "What is my son called?",
    "oboe": "What instrument do I play?",
}


def ask(statement):
    """About the first thing that it knows of."""
    answer = next((answer for answer in QUESTIONS if answer in statement), "nothing")
    return json.dumps({"answer": answer, "question": QUESTIONS.get(answer, "What is it?")})


def drafted(tmp_path, rows):
    out = tmp_path / "out.jsonl"
    draft_probes([write_jsonl(tmp_path / "c.jsonl", rows)], scripted(ask), out, 10, None)
    return [row for row in map(json.loads, out.read_text().splitlines()) if "query" in row]


@pytest.mark.parametrize(
    ("said", "answers"),
    [
        (["I live in Cork.", "We have moved to Lima."], ["Lima"]),
        (["I live in Cork.", "Just got the keys to our flat in Lima!"], ["Lima"]),
        (["I live in Cork.", "I am based in Cork.", "We have moved to Lima."], ["Lima"]),
        (["I live in Cork.", "I live in Lima now.", "I live in Cork."], ["Cork"]),
        (["I moved from Cork to Lima."], []),
        (["I lived in Cork until 2019."], []),
        (["My address is 12 Elm Street.", "Send parcels to 4 Oak Road from now on."], []),
        (["I keep a ferret.", "I gave my ferret away."], []),
        (["I keep a ferret.", "Please forget about my ferret."], []),
        (["I drive a Volvo.", "The garage scrapped the Volvo."], []),
        (["I drive a Volvo.", "I ride a horse on Sundays."], ["Volvo"]),
        (["I live in Cork.", "I grew up in Leeds."], ["Cork"]),
        (["I keep a ferret.", "I also have a dog."], ["ferret"]),
        (["My son is called Teo.", "My daughter is called Mia."], ["Teo"]),
        (["I live in Cork.", "My sister lives in Oslo."], ["Cork"]),
    ],
)
def test_only_what_still_holds_is_an_answer(tmp_path, said, answers):
    probes = drafted(tmp_path, [chat(text, id=n) for n, text in enumerate([*said, "I play the oboe."])])
    assert [probe["answer"] for probe in probes] == [*answers, "oboe"]


def test_time_decides_what_is_later_and_users_do_not_change_each_others_facts(tmp_path):
    resumed = chat("Hello.", "Please forget about my ferret.", user="ann", time="2024-01-01")
    resumed["messages"][1]["time"] = "2024-09-01"
    rows = [
        chat("We have moved to Lima.", user="ann", time="2024-06-01"),
        chat("I live in Cork.", user="bo", time="2024-02-01"),
        chat("I live in Cork.", "I keep a ferret.", user="ann", time="2024-03-01"),
        chat("I have a Volvo until Friday.", user="ann", time="2024-04-01"),
        resumed,
    ]
    assert [(p["user"], p["answer"]) for p in drafted(tmp_path, rows)] == [("bo", "Cork"), ("ann", "Lima")]


def test_chats_in_which_everything_was_taken_back_are_refused_with_that_reason(tmp_path):
    with pytest.raises(InputError, match="taken back"):
        drafted(tmp_path, [chat("I keep a ferret."), chat("Forget everything about me.")])
