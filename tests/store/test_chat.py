import io

from helpers import TINY_MODEL, ScriptedEngine, session, values

from memsys import Chat, Failure, Store

KEYWORDS = "embedding:retriever=bm25"


def test_a_real_model_streams_its_reply_which_is_then_remembered(path, real_context):
    store = Store(path, KEYWORDS)
    store.observe("ann", session("My tortoise is called Fern."))
    pieces = []
    engine = real_context.model.engine
    reply = Chat(store, "ann", engine, max_tokens=16).say("What is my tortoise called?", pieces.append)
    assert len(pieces) > 3
    assert "".join(pieces) == reply.text
    assert values(reply.memories) == ["My tortoise is called Fern."]
    assert reply.text in values(Store(path).recall("ann", reply.text))


def test_what_is_recalled_is_not_stored_again(reopen):
    (store := reopen()).observe("ann", session("I keep bees."))
    engine = ScriptedEngine("You keep bees.")
    for _ in range(10):
        Chat(store, "ann", engine).say("Any advice?")
    assert "bees" in engine.prompts[0]
    assert sum("bees" in value for value in values(store.memories("ann"))) == 1


def test_the_command_shows_its_memories_and_goes_on_after_a_failure(path, memsys, scripted_cli, monkeypatch):
    Store(path, KEYWORDS).observe("ann", session("I keep bees."))
    scripted_cli[TINY_MODEL] = ScriptedEngine(Failure("too_long", "No room."), "Honey.\x1b[2J")
    monkeypatch.setattr("sys.stdin", io.StringIO("Lost\n\nWhat do bees make?\n"))
    status, output, errors = memsys(
        "chat", "--store", path, "--user", "ann", "--model", TINY_MODEL, "--show-memories"
    )
    assert (status, "not stored: too_long" in errors, "\x1b" in output) == (0, True, False)
    assert output.startswith("Honey.")
    assert "I keep bees." in output
    assert values(Store(path).memories("ann")) == ["I keep bees.", "What do bees make?"]
