"""Against a mock of our own, for what vLLM, SGLang, other servers and a sick one do."""

import itertools
import json
import logging
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import context_for
from synthetic import write_locomo, write_personamem

from memsys import Context, Failure, InputError, Message, ReaderInput, evaluate
from memsys.errors import ServerDown
from memsys.judges.judge import Judge
from memsys.models.engine import GenerateRequest
from memsys.models.server import client
from memsys.models.server.dialects import TRIAL
from memsys.readers.llm import ModelReader

VLLM = {"id": "m", "owned_by": "vllm", "max_model_len": 256}
KEY = 'sk-"sesame"/4711'
ASKED = [Message("user", "What is the capital of France?")]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture
def mock():
    """Starts a server that lists `model()` and answers by `reply(path, body)`, and gives its address.

    `trial` answers what memsys tries when it connects. `gate(headers)` may answer first. A reply is a
    body, a status, or both.
    """
    servers = []

    def start(
        reply, model=lambda: {"id": "tiny:latest"}, trial=lambda *_: weighed(Yes=-0.1), gate=None, pages=None
    ):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send(({"/v1/models": {"data": [model()]}} | (pages or {})).get(self.path, 404))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send((trial if trial and body.get("messages") == TRIAL else reply)(self.path, body))

            def send(self, answer):
                answer = (gate and gate(self.headers)) or answer
                if not isinstance(answer, tuple):
                    answer = answer if isinstance(answer, int) else 200, answer
                self.send_response(answer[0])
                self.send_header("Location", "/moved")
                self.end_headers()
                self.wfile.write(json.dumps(answer[1]).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/v1"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def said(content, reason="stop", logprobs=None, read=7, **more):
    choice = {"message": {"content": content, **more}, "finish_reason": reason, "logprobs": logprobs}
    return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 3}}


def weighed(read=9, **logprobs):
    listed = [{"token": token, "logprob": logprob} for token, logprob in logprobs.items()]
    return said("Yes", logprobs={"content": [{"top_logprobs": listed}]}, read=read)


def text_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def capable(path, body):
    """It reads a token a word, and takes the first letter that a schema allows."""
    read = len(text_of(body).split())
    if body.get("logprobs"):
        return weighed(read, Yes=-0.2, B=-0.3)
    if form := body.get("response_format"):
        [(name, field)] = form["json_schema"]["schema"]["properties"].items()
        return said(json.dumps({name: field["enum"][0]}), read=read)
    return said("Paris", read=read)


def model_at(address, options=""):
    return context_for(f"{address}?window=100&{options}").model


def test_requests_go_out_together_and_come_back_in_order(mock):
    together = threading.Barrier(4, timeout=20)
    address = mock(lambda path, body: said(body["messages"][0]["content"]) if together.wait() >= 0 else 500)
    texts = [*"1234567", "<|im_end|>"]
    answers = model_at(address, "concurrency=4").engine.generate(
        [GenerateRequest((Message("user", t),), 5) for t in texts]
    )
    assert [answer.text for answer in answers] == [*"1234567", "<\u2060|im_end|>"]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (said("", reasoning_content="Let me think. " * 99), "empty_output"),
        (said(None, "length", reasoning_content="Let me think."), "length_limit"),
        ({"choices": []}, "bad_response"),
        (400, "bad_request"),
        (500, "server_error"),
    ],
)
def test_a_bad_answer_is_a_failure_of_that_call(mock, reply, kind):
    with pytest.raises(Failure, match=kind):
        model_at(mock(lambda path, body: reply)).generate_json(ASKED, {"type": "object"}, dict, 5)


def test_retries_are_bounded_and_a_redirect_is_not_followed(mock):
    replies = [503, said("Paris"), 429, 503, 307, said("Unreached")]
    model = model_at(mock(lambda path, body: replies.pop(0)), "retries=1")
    assert model.generate(ASKED, 5) == "Paris"
    with pytest.raises(ServerDown, match="HTTP 503"):
        model.generate(ASKED, 5)
    with pytest.raises(InputError, match="HTTP 307"):
        model.generate(ASKED, 5)
    with pytest.raises(ServerDown, match="ReadTimeout"):
        model_at(mock(lambda path, body: time.sleep(2)), "retries=0&timeout=0.5").generate(ASKED, 5)


def test_a_plain_server_scores_only_labels_and_gets_no_prompt_that_it_would_cut(mock):
    model = model_at(address := mock(capable), "model=tiny")
    assert Judge(model).affirms("", "Is it?") == 1
    with pytest.raises(Failure, match=r"unsupported.*cannot score given replies"):
        model.score(ASKED, ["Paris", "Lima"])
    with pytest.raises(Failure, match=r"too_long.*about"):
        model.generate([Message("user", "word " * 100)], 5)
    for options, cause in (
        ("", "does not report its context window"),
        ("?model=tyni", "tiny:latest"),
        ("?windw=9", "windw"),
    ):
        with pytest.raises(InputError, match=cause):
            context_for().language_model(address + options)


@pytest.mark.parametrize(
    ("text", "read", "cause"),
    [
        ("word " * 40, 39, "read 39 tokens, of at least 40"),
        ("记忆" * 40, 12, "read 12 tokens, of at least 20"),
        ("1234567890" * 20, 100, "window has 100"),  # A token a digit, cut to the window.
    ],
)
def test_a_prompt_that_the_server_has_cut_is_a_failure(mock, text, read, cause):
    model = model_at(mock(lambda *_: weighed(read, Yes=-0.1)))
    with pytest.raises(Failure, match=f"too_long.*{cause}"):
        model.generate([Message("user", text)], 5)
    with pytest.raises(Failure, match=f"too_long.*{cause}"):
        model.score([Message("user", text)], ["Yes"])


def test_a_server_that_counts_no_tokens_is_used_with_a_note(mock):
    model = model_at(mock(lambda *_: said("Paris", read=0), trial=None))
    assert (model.generate(ASKED, 5), "may go unnoticed" in model.engine.note) == ("Paris", True)
    assert "unnoticed" not in model_at(mock(capable)).engine.note


def test_an_ollama_that_ignores_truncate_gets_no_prompt_that_it_would_cut(mock, caplog):
    def reply(path, body):
        return {"message": {"content": "Paris"}, "done_reason": "stop", "prompt_eval_count": 40}

    def at(digest):
        entry["digest"] = digest
        return model_at(address).engine

    entry = {"name": "tiny:latest", "context_length": 80}
    address = mock(reply, trial=None, pages={p: {"models": [entry]} for p in ("/api/tags", "/api/ps")})
    [refused] = at("a").generate([GenerateRequest((Message("user", "longer_word " * 30),), 5)])
    assert "window has 80" in refused.message
    assert "a window of 80 tokens, not 100" in caplog.text
    assert at("a").identity(None) == at("a").identity(None) != at("b").identity(None)


class Vllm:
    """A token is a word's length, and its log-probability is minus that. The likeliest are 1 and 2."""

    def __init__(self, token_ids="known"):
        self.token_ids, self.lost, self.completions = token_ids, 0, []

    def __call__(self, path, body):
        if path == "/tokenize":
            return {"tokens": list(map(len, (body.get("prompt") or text_of(body)).split()))}
        if path == "/v1/chat/completions":
            return said("Paris", read=len(text_of(body).split()) - self.lost)
        self.completions.append("prompt_logprobs" in body)
        if "prompt_logprobs" in body:
            places = [{"99": {"logprob": -0.1}, str(t): {"logprob": -t}} for t in body["prompt"][1:]]
            choice = {"prompt_logprobs": [None, *places]}
        elif self.token_ids == "rejected" or not (body["logprobs"] and body["return_tokens_as_token_ids"]):
            return 400
        else:
            listed = [1, *body["logprob_token_ids"]] if self.token_ids == "known" else [1, 2]
            choice = {"logprobs": {"top_logprobs": [{f"token_id:{t}": -t for t in listed}]}}
        return {"choices": [choice], "usage": {"prompt_tokens": len(body["prompt"]) - self.lost}}


@pytest.mark.parametrize(("token_ids", "prefills"), [("known", 0), ("ignored", 3), ("rejected", 5)])
def test_vllm_scores_labels_in_one_request_and_replies_by_the_prompt(mock, token_ids, prefills):
    model = context_for(mock(vllm := Vllm(token_ids), lambda: VLLM, trial=None)).model
    scored = model.score(ASKED, ["Paris", "not Lima"])
    assert (model.engine.window, scored.logprobs, scored.lengths) == (256, (-5, -7), (1, 2))
    vllm.completions.clear()
    assert model.score(ASKED, ["x" * n for n in range(1, 6)]).logprobs == (-1, -2, -3, -4, -5)
    assert (sum(vllm.completions), vllm.completions.count(False)) == (prefills, token_ids != "rejected")


def test_one_token_that_vllm_does_not_read_is_a_failure(mock):
    model = context_for(mock(vllm := Vllm(), lambda: VLLM, trial=None)).model
    assert model.generate(ASKED, 5) == "Paris"
    vllm.lost = 1
    with pytest.raises(Failure, match="cut the prompt"):
        model.generate(ASKED, 5)
    for replies in (["Yes"], ["not Lima"]):
        with pytest.raises(Failure, match="cut the prompt"):
            model.score(ASKED, replies)


def test_a_reply_that_the_window_has_ended_is_a_failure(mock):
    vllm, full = Vllm(), said("Par", "length", read=250)
    address = mock(lambda path, body: full if "chat" in path else vllm(path, body), lambda: VLLM, trial=None)
    assert context_for(address).model.generate(ASKED, 6) == "Par"
    with pytest.raises(Failure, match="too_long: The request needs 257 tokens"):
        context_for(address).model.generate(ASKED, 7)


@pytest.mark.parametrize("owner", ["sglang", "another"])
def test_a_changing_creation_time_does_not_stop_caching_or_resuming(mock, owner, tmp_path):
    clock, bodies = itertools.count(), []
    card = {"id": "m", "owned_by": owner, "root": "weights", "max_model_len": 2000}
    address = mock(lambda *r: bodies.append(r[1]) or capable(*r), lambda: card | {"created": next(clock)})
    assert [Context(address).model.generate(ASKED, 5) for _ in range(2)] == ["Paris"] * 2
    assert ["chat_template_kwargs" in body for body in bodies] == [owner == "sglang"]
    assert choices(address, tmp_path).samples == choices(address, tmp_path).samples
    card["root"] = "other weights"
    with pytest.raises(InputError, match="setting served"):
        choices(address, tmp_path)


def choices(model, folder, benchmark="lifecycle", **settings):
    settings = {"stage": "generation", "limit": 1, "out": folder / "run", "device": "cpu"} | settings
    return evaluate(benchmark, ["oracle"], model=model, **settings)


def notes_of(run):
    return " ".join(run.findings.run.manifest.notes)


def test_options_are_chosen_by_letter_whatever_their_order_and_number(mock):
    def reply(path, body):
        prompts.append(text_of(body))
        found = re.search(r"\((\w+)\) Lima", prompts[-1])
        return said(json.dumps({"letter": found[1] if found else "Z"}), read=500)

    prompts, towns = [], ("Lima", *(f"Town {number}" for number in range(30)))
    reader = ModelReader(context_for(f"{mock(reply)}?window=2000"))
    assert [reader.answer(ReaderInput("Where?", options=o)) for o in (towns, towns[::-1])] == ["Lima"] * 2
    assert (prompts[0], len(set(re.findall(r"\(([A-Z]+)\)", prompts[0])))) == (prompts[1], 31)
    with pytest.raises(Failure, match="invalid_output"):
        reader.answer(ReaderInput("Where?", options=("Oslo", "Quito")))


def test_a_run_falls_back_to_letters_or_drops_answer_gain_and_says_so(mock, tmp_path):
    address = f"{mock(capable)}?window=2000"
    chosen = choices(address, tmp_path / "a", "personamem", data=write_personamem(tmp_path / "personamem"))
    written = choices(
        address, tmp_path / "b", "locomo", data=write_locomo(tmp_path / "locomo"), judge=address
    )
    assert [
        ("named a letter" in notes_of(r), "no answer_gain" in notes_of(r)) for r in (chosen, written)
    ] == [
        (True, False),
        (False, True),
    ]
    assert not any(s.failure or s.failed_calls for s in (*chosen.samples, *written.samples))
    assert "answer_gain" not in {row.metric for row in written.results}


class ScoringReader:
    def __init__(self, context):
        self.model = context.model
        self.count_tokens = self.model.count_tokens

    def answer(self, given):
        return max(zip(self.model.score(ASKED, given.options).logprobs, given.options, strict=True))[1]


@pytest.mark.parametrize(
    ("benchmark", "settings", "trial", "cause"),
    [
        ("personamem:protocol=gain", {}, weighed(Yes=-0.1), "choosing by gain"),
        ("personamem", {"reader": ScoringReader}, weighed(Yes=-0.1), "needs to choose"),
        ("locomo", {"judge": "llm"}, said("Yes", read=9), "cannot judge"),
        ("locomo", {"judge": "llm"}, weighed(Okay=-0.1), "cannot stop thinking"),
        ("locomo", {}, (400, {"error": "no chat template"}), "does not work.*no chat template"),
    ],
)
def test_a_run_with_no_fallback_is_refused_before_it_starts(
    mock, tmp_path, benchmark, settings, trial, cause
):
    asked, write = [], write_locomo if benchmark == "locomo" else write_personamem
    address = mock(lambda *request: asked.append(request), trial=lambda *_: trial)
    with pytest.raises(InputError, match=cause):
        choices(f"{address}?window=2000", tmp_path, benchmark, data=write(tmp_path / "data"), **settings)
    assert (asked, (tmp_path / "run").exists()) == ([], False)


def test_a_judge_gives_letters_to_labels_of_several_tokens(mock):
    prompts = []
    model = model_at(mock(lambda *r: prompts.append(text_of(r[1])) or capable(*r)))
    assert Judge(model).choose("", "How is it?", ["rather poor", "very good"]) == "very good"
    assert ("(B) very good" in prompts[0], "replaced by letters" in model.engine.note) == (True, True)


def test_a_server_that_rejects_schemas_is_sent_none(mock):
    address = mock(
        lambda path, body: 400 if "response_format" in body else said('{"a": 1}', read=9), trial=None
    )
    model = model_at(address)
    assert model.generate_json(ASKED, {"type": "object"}, dict, 5) == {"a": 1}
    assert "rejects JSON schemas" in model.engine.note


@pytest.mark.parametrize(
    ("option", "header", "value"),
    [("", "Authorization", f"Bearer {KEY}"), ("&key_header=X-Key", "X-Key", KEY)],
)
def test_a_key_is_sent_and_never_written(mock, memsys, tmp_path, monkeypatch, caplog, option, header, value):
    def reply(path, body):
        """The first answers repeat the key in each form of error, one where a long message is cut."""
        return (400, echoes.pop()) if echoes else capable(path, body)

    echoes = [{"error": {"message": "x" * 288 + KEY}}, {"error": KEY}, {"detail": [KEY]}]
    address = mock(reply, gate=lambda headers: headers[header] != value and (401, {"error": str(headers)}))
    monkeypatch.setenv("MEMSYS_KEY", f"{KEY}\n")
    monkeypatch.setenv("MEMSYS_OLD_KEY", "sesame")
    monkeypatch.setenv("MEMSYS_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.DEBUG)
    command = ["run", "lifecycle", "--stage", "generation", "--limit", 1, "--backend", "none"]
    command += ["--out", tmp_path / "run", "--model"]
    keys = ["", f"&key_env=MEMSYS_OLD_KEY{option}", f"&key_env=MEMSYS_KEY{option}"]
    none, wrong, right = (memsys(*command, f"{address}?window=2000{key}") for key in keys)
    assert (none[0], "key_env" in none[2], wrong[0], "Check the key" in wrong[2], right[0]) == (
        2,
        True,
        2,
        True,
        0,
    )
    assert (tmp_path / "run" / "samples.jsonl").read_text().count("[key]") == 3
    files = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert "sesame" not in repr([files, none, wrong, right, caplog.text])


def test_a_key_goes_only_to_its_address_and_is_no_part_of_the_cache_key(mock, monkeypatch):
    sent = []
    address, identities = mock(capable, gate=lambda headers: sent.append(headers["Authorization"])), set()
    for key, option in (("one", "key_env=MEMSYS_KEY"), ("two", "key_env=MEMSYS_KEY"), ("three", "")):
        monkeypatch.setenv("MEMSYS_KEY", key)
        identities.add(model_at(address, option).engine.identity(None))
    assert (len(identities), list(dict.fromkeys(sent))) == (1, ["Bearer one", "Bearer two", None])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("key_env=MEMSYS_UNSET", "MEMSYS_UNSET.*not set"),
        ("key_env=MEMSYS_KEY", "one line"),
        ("key_env=sesame", "key_env.*MEMSYS_"),
        ("key=sesame", "key: Extra"),
        ("key_header=X-Key", "needs key_env"),
    ],
)
def test_a_bad_key_setting_is_named_and_not_quoted(mock, monkeypatch, options, cause):
    monkeypatch.setenv("MEMSYS_KEY", "open\nsesame")
    with pytest.raises(InputError, match=cause) as raised:
        model_at(mock(capable), options).fetch()
    assert "sesame" not in str(raised.value)
