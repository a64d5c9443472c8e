"""Small synthetic files in the layouts of PersonaMem and LoCoMo, and runs made up of given scores."""

import csv
import json

from helpers import HOBBIES, write_jsonl

from memsys.logs.folder import RunLog
from memsys.logs.manifest import BenchmarkInfo, Manifest, SystemInfo
from memsys.logs.samples import Sample, Score

ROLES = {"none": "control", "longest": "shortcut", "oracle": "reference"}


def write_personamem(root, split="32k", **changes):
    """Six personas, who take up a hobby and then leave it for sailing. Questions are not in cut order."""
    contexts, rows = [], []
    for number, hobby in enumerate(HOBBIES):
        biography = ("system", f"Current user persona: Tester {number}")
        said = [biography, ("user", f"User: I love {hobby}."), ("assistant", "Assistant: Good for you.")]
        said += [
            biography,
            ("user", "User: Hello again."),
            ("user", "User: Now it is sailing, only sailing."),
        ]
        said += [("assistant", "Assistant: FUTURE")]
        contexts.append({f"c{number}": [{"role": role, "content": text} for role, text in said]})
        for end, letter, kind in ((6, "b", "suggest_new_ideas"), (5, "c", "recall_user_shared_facts")):
            options = [
                "(a) By far the longest reply isn't about golf",
                "(b) Go on sailing",
                f"(c) Go on {hobby}",
            ]
            rows.append(
                {
                    "persona_id": number,
                    "question_id": f"q{number}-{end}",
                    "question_type": kind,
                    "context_length_in_tokens": 100,
                    "context_length_in_letters": sum(len(text) for _, text in said[:end]),
                    "distance_to_ref_in_blocks": 1 if end == 6 else 3,
                    "distance_to_ref_in_tokens": 35 if end == 6 else 80,
                    "user_question_or_message": 'User: What now; any "ideas",\n\nplease?',
                    "correct_answer": f"({letter})",
                    "all_options": repr([*options, "(d) Go on running"]),
                    "shared_context_id": f"c{number}",
                    "end_index_in_shared_context": end,
                }
                | changes
            )
    write_jsonl(root / f"shared_contexts_{split}.jsonl", contexts)
    with (root / f"questions_{split}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    return root


def locomo_rows():
    def conversation(number, hobby):
        first = [
            {"speaker": "Ada", "dia_id": "D2:1", "text": f"I took up {hobby}."},
            {"speaker": "Bo", "dia_id": "D2:2", "text": "Look!", "blip_caption": "a ferret", "query": "LEAK"},
        ]
        later = [{"speaker": "Ada", "dia_id": "D10:1", "text": "I took up rowing too."}]
        asked = [
            ("What did Ada take up?", f"{hobby}, rowing", 1, ["D2:1; D10:1", "D2:1"]),
            ("When did Bo show a ferret?", 2021, 2, ["D2:2", "D9:9"]),
            ("Is Ada sporty?", "Yes; she rows", 3, []),
        ]
        return {
            "sample_id": f"conv-{number}",
            "conversation": {
                "session_10": later,
                "session_10_date_time": "12:05 am on 2 January, 2022",
                "session_2": first,
                "session_2_date_time": "1:30 pm on 9 March, 2021",
                "session_11_date_time": "1:30 pm on 9 March, 2023",
            },
            "qa": [
                *(
                    dict(zip(("question", "answer", "category", "evidence"), row, strict=True))
                    for row in asked
                ),
                {
                    "question": "What did Bo take up?",
                    "adversarial_answer": "LEAK",
                    "category": 5,
                    "evidence": [],
                },
            ],
            "observation": {"session_2_observation": {"Ada": [[f"Ada took up {hobby}.", "D2:1"]]}},
        }

    return [conversation(number, hobby) for number, hobby in enumerate(HOBBIES)]


def write_locomo(root, rows=None, audit=True):
    root.mkdir(parents=True, exist_ok=True)
    (root / "locomo10.json").write_text(json.dumps(rows or locomo_rows()))
    flags = [
        {"question_id": "locomo_0_qa0", "question": "What did Ada take up?", "error_type": "HALLUCINATION"},
        {"question_id": "locomo_1_qa0", "question": "What did Ada take up?", "error_type": "WRONG_CITATION"},
    ]
    if audit:
        (root / "audit_errors.json").write_text(json.dumps(flags))
    return root


def sample(system, user, number, value, **fields):
    scores = [Score("accuracy", value)]
    given = {"prompt_tokens": 0, "completion_tokens": 0, "seconds": 0.0, "failure": None} | fields
    return Sample("made-up", system, f"{user}/{number}", f"user {user}", "generation", scores, **given)


def run_of(samples):
    systems = {s.system: SystemInfo(spec=s.system, role=ROLES.get(s.system, "backend")) for s in samples}
    infos = {"made-up": BenchmarkInfo(systems=systems)}
    return RunLog(Manifest(settings={}, versions={}, code={}, data={}, benchmarks=infos), samples)


_LONGMEMEVAL = {
    "single-session-user": ("What colour is my kayak?", "My kayak is crimson.", "crimson"),
    "single-session-assistant": ("Which knot did you suggest?", "I suggest the bowline knot.", "the bowline"),
    "single-session-preference": (
        "Any ideas for a snack?",
        "For a snack I only eat salted almonds.",
        "The user would prefer salted almonds. They would not prefer sweets.",
    ),
    "multi-session": ("How many hives do I keep?", "I keep 3 hives.", 3),
    "temporal-reasoning": ("How many days ago was my regatta?", "My regatta was today.", "9 days"),
    "knowledge-update": ("Where is my studio?", "My studio is in Tromsø now.", "Tromsø"),
}


def longmemeval_rows(each=2):
    """Synthetic rows in LongMemEval's layout, ordered by type. All that must stay hidden holds LEAK."""
    filler = [{"role": "user", "content": "Explain tides."}, {"role": "assistant", "content": "The moon."}]
    rows = []
    for kind, (question, said, answer) in _LONGMEMEVAL.items():
        role = "assistant" if kind.endswith("assistant") else "user"
        evidence = [
            {"role": "user", "content": "Good day."},
            {"role": role, "content": said, "has_answer": True},
        ]
        for _ in range(each):
            day = len(rows) % 9 + 1
            rows.append(
                {
                    "question_id": f"leak{len(rows)}",
                    "question_type": kind,
                    "question": question,
                    "answer": answer,
                    "question_date": "2023/05/30 (Tue) 23:40",
                    "answer_session_ids": ["answer_LEAK"],
                    "haystack_session_ids": ["answer_LEAK", "filler_LEAK"],
                    "haystack_dates": ["2023/05/21 (Sun) 09:00", f"2023/05/0{day} (Mon) 18:15"],
                    "haystack_sessions": [evidence, filler],
                }
            )
    unanswerable = {
        "question_id": "leak0_abs",
        "question": "What colour is my van?",
        "answer": "No van LEAK.",
    }
    return [*rows, rows[0] | unanswerable]


def write_longmemeval(folder, rows=None, name="longmemeval_s_cleaned.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(rows or longmemeval_rows()))
    return folder
