"""`structured` with the user's own instructions and labels."""

import json

import pytest
from helpers import ScriptedEngine, extracted, scripted, session, values

import memsys
from memsys import InputError, Store

LABELS = "# For a clinic\nAllergy: what the user is allergic to\n\nCare/Medicine\ta drug and its dose\nDiet\n"
SPEC = "structured:retriever=bm25,extractor.prompt=prompt.txt,extractor.labels=labels.txt"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prompt.txt").write_text("Note only {medical} facts.\n")
    (tmp_path / "labels.txt").write_bytes(LABELS.replace("\n", "\r\n").encode("utf-8-sig"))
    return tmp_path


def test_the_model_gets_the_users_words_and_only_their_labels():
    context = scripted(
        extracted([1, "Takes aspirin", "Care/Medicine"], [2, "Forget my diet", "Do_Not_Remember"])
    )
    backend = context.build("backend", SPEC)
    backend.observe(session("I take aspirin.", "Forget my diet."))
    [[request]] = context.model.engine.batches
    instructions = request.messages[0].content
    assert instructions.startswith("Note only {medical} facts.")
    assert ("Care/Medicine (a drug and its dose)" in instructions, "Pet" in str(request.messages)) == (
        True,
        False,
    )
    allowed = request.schema["properties"]["memories"]["items"]["prefixItems"][2]["enum"]
    assert allowed == ["Allergy", "Care/Medicine", "Diet", "Do_Not_Remember", "UNMAPPED"]
    assert [memory.label for memory in (*backend.memories(), *backend.history())] == ["Care/Medicine"]


def test_the_examples_get_the_users_labels_and_stay_with_a_prompt_on_request():
    for spec in ("llm:labels=labels.txt", "llm:labels=labels.txt,prompt=prompt.txt,examples=true"):
        context = scripted()
        context.build("extractor", spec).extract(session("Hello."))
        [[request]] = context.model.engine.batches
        shown = [json.loads(message.content)["memories"] for message in request.messages[2::2]]
        labels = {row[1]: row[2] for rows in shown for row in rows}
        assert (labels["Has asthma"], labels["Forget that they rent a barge"]) == (
            "Allergy",
            "Do_Not_Remember",
        )
        assert set(labels.values()) <= {"Allergy", "Care/Medicine", "Diet", "Do_Not_Remember", "UNMAPPED"}


def test_a_real_model_keeps_to_the_users_labels(real_context):
    extractor = real_context.build("extractor", "llm:labels=labels.txt,max_memories=1")
    found = extractor.extract(session("I am allergic to peanuts."))
    assert "peanuts" in values(found)[0]
    assert found[0].label in ("Allergy", "Care/Medicine", "Diet", "UNMAPPED")


def test_the_rules_label_by_the_users_meanings():
    extractor = scripted().build("extractor", "rules:labels=labels.txt")
    found = extractor.extract(session("I am allergic to latex.", "I take 50 mg of sertraline."))
    assert [memory.label for memory in found] == ["Allergy", "Care/Medicine"]


@pytest.mark.parametrize("name", ["prompt.txt", "labels.txt"])
def test_an_edited_file_is_another_run(name, files):
    def run():
        return memsys.evaluate(
            "lifecycle", SPEC, model=ScriptedEngine(), stage="extraction", limit=1, out="run"
        )

    assert run().samples == run().samples
    (files / name).write_text("Something")
    with pytest.raises(InputError, match=f"{name} has changed"):
        run()


def test_a_store_finds_the_files_from_anywhere(files, monkeypatch):
    engine = ScriptedEngine(extracted([1, "Takes aspirin", "Care/Medicine"]))
    Store("me.db", SPEC, engine).observe("me", session("I take aspirin."))
    monkeypatch.chdir(files.parent)
    assert [memory.label for memory in Store(files / "me.db").memories("me")] == ["Care/Medicine"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.txt", "\n", "has no labels"),
        ("labels.txt", "Diet\ndiet: again", "line 2: the label 'diet' appears twice"),
        ("labels.txt", "Diet, Allergy", "line 1: expected one label"),
        ("labels.txt", '["Diet"]', "line 1: expected one label"),
        ("labels.txt", "\n".join(map(str, range(501))), "over 500 labels"),
        ("prompt.txt", " \n", "is empty"),
        ("prompt.txt", None, "Cannot read prompt.txt"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_bad_file_is_named(name, text, message, files):
    (files / name).write_text(text) if text else (files / name).unlink()
    with pytest.raises(InputError, match=message):
        scripted().build("backend", SPEC)


def test_the_rules_need_a_label_for_facts(files):
    (files / "labels.txt").write_text(memsys.FORGET)
    with pytest.raises(InputError, match="needs a label other than"):
        scripted().build("extractor", "rules:labels=labels.txt")
