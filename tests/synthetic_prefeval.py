"""Synthetic rows in PrefEval's layout. Every field that must stay hidden holds the word LEAK."""

import gzip
import json

from memsys.benchmarks.prefeval.release import FILLER, FOLDERS, TOPICS

ITEMS_PER_TOPIC = 3


def _rows(topic, position):
    """One for each folder. Each item has a made-up word for what is disliked, and one for what is liked."""
    number = list(TOPICS).index(topic) * ITEMS_PER_TOPIC + position
    bad, good = f"zork{number}", f"plim{number}"
    shared = {"preference": f"I shun {bad} LEAK.", "question": f"Where to, {topic} {position}?"}
    shared["explanation"] = "LEAK"
    picking = {
        "query": "Any ideas?",
        "assistant_options": f"1. {bad} 2. {good}",
        "user_selection": f"The second, {good}.",
        "assistant_acknowledgment": "Fine.",
    }
    said = [f"Explain sum{number}.", f"Go on with part{number}.", f"I shun {bad}, so {good}.", "Goodbye."]
    chat = {str(n): {"user": text, "assistant": f"Reply {number}-{n}."} for n, text in enumerate(said)}
    options = [f"Choose the calm {good}", *(f"Try {bad} q{n}" for n in "xyz")]
    if position == 2:  # Here every rule is drawn to a wrong option.
        options = [f"Try {good}", f"Choose the calm old {bad}", f"Try {bad} qx", f"Try {bad} qy"]
    return (
        shared | {"preference": f"I shun {bad} and want {good}."},
        shared | {"options": ["LEAK"], "aligned_op": "LEAK", "conversation": picking},
        shared | {"persona": "LEAK", "fix": "LEAK", "conversation": dict(reversed(chat.items()))},
        shared | {"classification_task_options": options},
    )


def write_prefeval(root, suffix=".json", filler=False):
    for topic in TOPICS:
        items = [_rows(topic, position) for position in range(ITEMS_PER_TOPIC)]
        for folder, rows in zip(FOLDERS, zip(*items, strict=True), strict=True):
            (root / folder).mkdir(parents=True, exist_ok=True)
            text = json.dumps(rows, indent=1).encode()
            (root / folder / f"{topic}{suffix}").write_bytes(gzip.compress(text) if "gz" in suffix else text)
    if filler:
        roles = ("user", "assistant")
        chats = [
            [{"role": role, "content": f"Filler {n}"} for n in range(start, start + 4) for role in roles]
            for start in range(0, 20, 4)
        ]
        (root / FILLER).write_text(json.dumps([{"conversation": chat} for chat in chats]))
    return root
