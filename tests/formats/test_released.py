"""`released.json` is the public surface of each release. Later ones may add to it, and nothing else."""

import dataclasses
import inspect
import json
import pkgutil
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import typer
from helpers import ScriptedJudge, chat, labelled_chats, results_in, write_alpsbench, write_jsonl
from speeds.standins import random_vectors
from synthetic import write_locomo, write_personamem

from memsys import Context, cli
from memsys.models.encoders import Embedder
from memsys.runtime import registry

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def flags_of(words):
    command = typer.main.get_command(cli.app)
    for word in words.split():
        command = command.commands[word]
    found, arguments = {}, 0
    for parameter in command.params:
        names = [*parameter.opts, *parameter.secondary_opts]
        if parameter.param_type_name == "argument":
            names = [f"argument {(arguments := arguments + 1)}"]
        traits = {
            "required": parameter.required,
            "switch": getattr(parameter, "is_flag", False),
            "many": parameter.multiple or parameter.nargs == -1,
            f"default={parameter.default}": parameter.default not in (None, False),
            f"variable={parameter.envvar}": parameter.envvar,
        }
        found |= dict.fromkeys(names, " ".join(trait for trait, holds in traits.items() if holds))
    return found


def options_of(kind, name):
    parameters = inspect.signature(registry.find(kind, name).factory).parameters.values()
    return {p.name: "required" if p.default is p.empty else repr(p.default) for p in parameters}


def parameters_of(function):
    """`name` or `name=default`, after a `*` if it can only be given by name."""
    return [
        ("*" if p.kind == p.KEYWORD_ONLY else "**" if p.kind == p.VAR_POSITIONAL else "")
        + p.name
        + ("" if p.default is p.empty else f"={getattr(p.default, '__name__', repr(p.default))}")
        for p in inspect.signature(function).parameters.values()
    ]


def members_of(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {*dir(kind), *(field.name for field in fields), *inspect.get_annotations(kind)}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags_and_needs_no_new_ones(command):
    released, now = RELEASED["commands"][command], flags_of(command)
    for flag, traits in released.items():  # A required one may become optional: that breaks no command.
        assert now.get(flag) in (traits, traits.removeprefix("required").strip()), flag
    assert [flag for flag in now.keys() - released.keys() if "required" in now[flag]] == []


@pytest.mark.parametrize("part", RELEASED["specs"])
def test_a_spec_keeps_its_options_and_their_defaults(part):
    released, now = RELEASED["specs"][part], options_of(*part.split())
    assert {option: now.get(option) for option in released} == released
    assert {option for option in now if now[option] == "required"} <= released.keys()


@pytest.mark.parametrize("name", RELEASED["exports"])
def test_an_export_keeps_its_members(name):
    assert name in pkgutil.resolve_name("memsys:__all__")
    assert set(RELEASED["exports"][name]) <= members_of(pkgutil.resolve_name(f"memsys:{name}"))


@pytest.mark.parametrize("path", RELEASED["signatures"])
def test_a_released_call_still_binds(path):
    released, now = RELEASED["signatures"][path], parameters_of(pkgutil.resolve_name(path))
    positional = [parameter for parameter in released if not parameter.startswith("*")]
    assert now[: len(positional)] == positional
    assert set(released) <= set(now)
    assert [new for new in now if new not in released and "=" not in new] == []


def test_the_installed_command_and_the_seed_stay():
    [script] = entry_points(group="console_scripts", name="memsys")
    assert (script.load(), Context(seed=3).seed) == (cli.main, 3)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Synthetic data for every benchmark, and a judge whose ratings vary, so that they have correlations."""

    def decide(prompt, labels):
        return {label: 1 / (1 + (len(prompt) + place) % 5) for place, label in enumerate(labels)}

    monkeypatch.chdir(tmp_path)
    reply = '{"memories": [], "profile": []}'
    monkeypatch.setattr(
        "memsys.models.pool.OnDemandEngine", lambda name, runtime: ScriptedJudge(decide, reply)
    )
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    write_alpsbench(tmp_path / "alpsbench")
    write_personamem(tmp_path / "personamem")
    write_locomo(tmp_path / "locomo")
    pair = {"input": "Greet me.", "output_1": "Hello.", "output_2": "Go away.", "label": 1}
    write_jsonl(tmp_path / "llmbar/natural.json", [[pair]])
    said = [{"speaker": "user_agent", "message": "Hello."}]
    small_talk = {"session_id": 1, "session_type": "no_memory", "date": "2024-01-01", "conversation": said}
    write_jsonl(tmp_path / "memora/ada.jsonl", [small_talk | {"persona": "ada"}])
    asked = {"query": "What do I keep?", "answer": "bees", "evidence": ["1:1"]}
    own_rows = [chat("I keep bees.", memories=["Keeps bees"]), asked, asked | {"options": ["bees", "owls"]}]
    write_jsonl(tmp_path / "mine.jsonl", [*own_rows, *labelled_chats()])
    return tmp_path


def metrics_of(command, memsys, data):
    systems = ["--backend", "embedding:retriever=bm25"] if command.startswith("run") else []
    words = command.split()
    status, _, errors = memsys(words[0], "--data", data, *words[1:], *systems, "--judge", "j", "--out", "run")
    assert status == 0, errors
    metrics = {}
    for row in results_in(data / "run"):
        metrics.setdefault(row.benchmark, set()).add(row.metric)
    return metrics


@pytest.mark.parametrize("command", RELEASED["metrics"])
def test_a_benchmark_keeps_its_metrics(command, memsys, data):
    now = metrics_of(command, memsys, data)
    for benchmark, released in RELEASED["metrics"][command].items():
        assert set(released) <= now[benchmark]
