"""One synthetic conversation in each layout that memsys reads."""

import csv
import io
import json
import zipfile

SAID = [("user", "I moved to Köln, 我很好."), ("assistant", 'Good; "very"\ngood.'), ("user", "I keep bees.")]
START = 1614589200  # 2021-03-01 09:00 UTC


def node(parent, role, *parts, time=None, **more):
    content = {"content_type": more.pop("kind", "text"), "parts": list(parts)}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": content, "create_time": time, **more},
    }


def chatgpt(said=SAID, name="c", start=START):
    mapping = {"0": {"parent": None, "message": None}}
    mapping |= {str(n + 1): node(str(n), role, text) for n, (role, text) in enumerate(said)}
    return {"id": name, "create_time": start, "current_node": str(len(said)), "mapping": mapping}


def claude(said=SAID):
    messages = [
        {
            "uuid": f"m{n}",
            "sender": role.replace("user", "human"),
            "content": [{"type": "text", "text": text}],
        }
        for n, (role, text) in enumerate(said)
    ]
    return {"uuid": "c", "created_at": "2021-03-01T09:00:00.000000Z", "chat_messages": messages}


def openai(said=SAID, **more):
    return {"messages": [{"role": role, "content": text} for role, text in said], **more}


def sharegpt(said=SAID):
    names = {"user": "human", "assistant": "gpt"}
    return {"id": "c", "conversations": [{"from": names[role], "value": text} for role, text in said]}


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, json.dumps(value))
    return path
