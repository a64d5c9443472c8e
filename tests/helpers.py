"""A scripted engine and small synthetic data."""

import gzip
import json
import math
from pathlib import Path
from types import SimpleNamespace

from memsys import Failure, Memory, Turn
from memsys.environment import Environment
from memsys.models import defaults
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Completion, Likelihoods

TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FAULTY = f"{Path(__file__).with_name('faulty.py')}:Faulty"
MINILM = defaults.SMALL_EMBEDDER

_SIZE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
}
FAMILIES = {
    "llama": _SIZE,
    "qwen3": _SIZE,
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2},
    "mistral": _SIZE | {"sliding_window": 16},
    "gemma3_text": _SIZE | {"sliding_window": 16},
    "lfm2": _SIZE | {"layer_types": ["conv", "full_attention"]},
}


class ScriptedEngine:
    """Says each reply in turn, and then the last one for ever. A reply may be a function of the prompt."""

    def __init__(self, *replies, window=8192):
        self.replies = list(replies) or ['{"memories": [], "profile": []}']
        self.window = window
        self.batches = []

    @property
    def prompts(self):
        return [request.messages[-1].content for batch in self.batches for request in batch]

    def identity(self, adapter):
        return "scripted"

    def count_tokens(self, text):
        return len(text.split())

    def unload(self):
        pass

    def generate(self, requests):
        self.batches.append(requests)
        return [self._reply(request) for request in requests]

    def _reply(self, request):
        tokens = sum(self.count_tokens(message.content) for message in request.messages)
        if tokens + request.max_tokens > self.window:
            return Failure("too_long", "The prompt does not fit.")
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request.messages[-1].content) if callable(reply) else reply
        return Completion(reply, tokens, self.count_tokens(reply)) if isinstance(reply, str) else reply

    def score(self, requests):
        """A continuation is as likely as its last word is frequent in the prompt."""
        self.batches.append(requests)
        return [
            Likelihoods(
                tuple(r.messages[-1].content.count(text.split()[-1].strip(".")) for text in r.continuations),
                tuple(map(self.count_tokens, r.continuations)),
                self.count_tokens(r.messages[-1].content),
            )
            for r in requests
        ]


class ScriptedJudge(ScriptedEngine):
    """`decide(prompt, labels)` gives a label, the labels' probabilities, or a Failure."""

    def __init__(self, decide=lambda prompt, labels: labels[0], *replies, name="judge"):
        super().__init__(*replies or ["Written feedback."])
        self.decide, self.name = decide, name

    def identity(self, adapter):
        return self.name

    def score(self, requests):
        self.batches.append(requests)
        return [self._likelihoods(r.messages[-1].content, r.continuations) for r in requests]

    def _likelihoods(self, prompt, labels):
        verdict = self.decide(prompt, labels)
        if isinstance(verdict, Failure):
            return verdict
        odds = {verdict: 1.0} if isinstance(verdict, str) else verdict
        logprobs = tuple(math.log(odds.get(label) or 1e-30) for label in labels)
        return Likelihoods(logprobs, (1,) * len(labels), self.count_tokens(prompt))


def block(prompt, name):
    """The text of a judge's prompt between the last tags of that name."""
    return prompt.rpartition(f"<{name}>\n")[2].rpartition(f"\n</{name}>")[0]


def results_in(out):
    return [SimpleNamespace(**row) for row in json.loads((out / "summary.json").read_text())["results"]]


_encoders = Environment(cache=False, device="cpu")
_REAL_ENCODING = (Embedder._encode, PairScorer._encode)


def context_for(model=None, **settings):
    """A context with no disk cache. Real encoders are loaded once for all tests.

    Patched ones are not shared, since an encoder remembers its vectors and would hand them to later tests.
    """
    context = Environment(model, cache=False, device="cpu", **settings)
    if (Embedder._encode, PairScorer._encode) == _REAL_ENCODING:
        context.pool.embedder, context.pool.pair_scorer = _encoders.pool.embedder, _encoders.pool.pair_scorer
    return context


def scripted(*replies, **settings):
    return context_for(ScriptedEngine(*replies, **settings))


def session(*texts, name="s", time=None):
    """User turns, and assistant turns where the text starts with "A: "."""
    return [
        Turn(
            f"{name}{i}",
            "assistant" if text.startswith("A: ") else "user",
            text.removeprefix("A: "),
            name,
            time,
        )
        for i, text in enumerate(texts)
    ]


def memories(*texts):
    return [Memory(f"m{i}", text) for i, text in enumerate(texts)]


def values(items):
    return [item.value for item in items]


def extracted(*rows):
    return json.dumps({"memories": rows})


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def result(results, system, metric, group="all"):
    [row] = [r for r in results if (r.system, r.metric, r.group) == (system, metric, group)]
    return row


def item(memory_id, value, label="UNMAPPED"):
    return {
        "memory_id": memory_id,
        "type": "direct",
        "label": label,
        "value": value,
        "confidence": 0.8,
        "time_scope": "long_term",
        "reasoning": "LEAK",
        "evidence": {"session_id": "LEAK", "utterance_index": 0, "text": "LEAK"},
    }


HOBBIES = ("origami", "kayaking", "chess", "pottery", "astronomy", "knitting")


def write_alpsbench(root, split="dev", release="v1", gold=True, suffix=".jsonl"):
    """Synthetic rows in AlpsBench's layout. Every field that must stay hidden holds the word LEAK."""
    tracks = {"task1": [], "task2": [], "task3/d100": []}
    for number, hobby in enumerate(HOBBIES):
        said = [{"role": "user", "text": f"I love {hobby}."}, {"role": "assistant", "text": "How nice."}]
        liking = item("m1", f"Loves {hobby}", "Preferences/Entertainment")
        tracks["task1"].append(({"dialogue": said, "user_id": "LEAK"}, {"memory_items": [liking]}))
        kept, stale = item("m1", "Has two daughters"), item("m2", "Lives in Bergen")
        news = [*said, {"role": "user", "text": "I live in Seville now."}, {"role": "user", "text": "Yes."}]
        answer = [kept, item("m2_updated", "Lives in Seville"), liking | {"memory_id": "m_new_1"}]
        given = {"memory": [kept, stale], "old_dialogue": [], "new_dialogue": news, "query": "LEAK"}
        tracks["task2"].append((given, {"answer": answer}))
        candidates = [{"memory_id": f"m{i % 2 + 1}", "value": f"Owns item {number}-{i}"} for i in range(100)]
        candidates.insert(7, {"memory_id": "m9", "value": f"Loves {hobby}", "label": "Preferences/Sports"})
        if release == "v4":
            candidates = [
                c | {"memory_id": f"c{i:03}", "source_memory_id": "LEAK"} for i, c in enumerate(candidates)
            ]
        given = {"dialogue": [], "candidate_memories": candidates, "query": f"A gift for my {hobby} hobby?"}
        tracks["task3/d100"].append((given, {"selected_memory_id": candidates[7]["memory_id"]}))
        for ability in range(1, 6):
            queries = [
                {"query": f"Question {n} of ability {ability}?"} for n in range(5 if ability == 5 else 1)
            ]
            asked = {"queries": queries, "model_input": {"selected_memory": "LEAK"}, **queries[0]}
            target = {"value": f"Loves {hobby}" + " [ERROR: LEAK]" * (number == 0)}
            answer = {"selected_memory": target, "extracted_memory": [target], "conversation": "LEAK"}
            asked["audit_context"] = {"conversation": said, "source_dataset_file": "LEAK"}
            tracks.setdefault(f"task4_ability{ability}", []).append((asked, answer))
    for track, pairs in tracks.items():
        ids = [f"LEAK_{i}" for i in range(len(pairs))]
        if track.startswith("task4"):
            prefixes = ("english", "chinese") if track.endswith("5") else (track[6:],) * 2
            ids = [f"{prefixes[i % 2]}_{key}" for i, key in enumerate(ids)]
        keys = [{"benchmark_id": key, "session_id": key} for key in ids]
        inputs = [
            key | {"stratum": "LEAK", "input": given | {"metadata": {"selected_memory_id": "LEAK"}}}
            for key, (given, _) in zip(keys, pairs, strict=True)
        ]
        write_jsonl(root / split / track / f"model_input{suffix}", inputs)
        if gold:
            references = [key | {"gold": answer} for key, (_, answer) in zip(keys, pairs, strict=True)]
            write_jsonl(root / split / track / f"reference_output{suffix}", references)
    return root


def chat(*texts, **labels):
    """A row of the user's own file, from texts as `session` takes them."""
    return {"messages": [{"role": turn.role, "content": turn.text} for turn in session(*texts)], **labels}


def labelled_chats():
    """Synthetic: for each hobby and town, a chat that states, one that changes, and one with nothing."""
    towns = ("Bergen", "Seville", "Osaka", "Quito", "Tunis", "Perth")
    for hobby, town, before in zip(HOBBIES, towns, towns[1:] + towns[:1], strict=True):
        liking, home = f"Loves {hobby}", f"Lives in {town}"
        yield chat(
            f"I love {hobby}.",
            "A: How nice.",
            f"How far away is {town}?",
            memories=[{"value": liking, "message": 1, "label": "Preferences/Entertainment"}],
        )
        yield chat(
            f"I have moved to {town}.",
            held=[liking, f"Lives in {before}"],
            memories=[{"value": home, "message": 1, "replaces": f"Lives in {before}"}],
            queries=[
                {"query": f"Is there a bakery near me, away from {before}?", "memory": home},
                {"query": f"What should I buy myself in {town}?", "memory": liking},
            ],
        )
        yield chat(f"Who invented {hobby}?", memories=[])
