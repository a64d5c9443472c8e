import shutil
import socket
from dataclasses import replace

from helpers import TINY_MODEL, results_in
from memsys.benchmarks.locomo import benchmark as locomo
from synthetic import write_locomo


def test_after_a_download_a_run_needs_no_network(tmp_path, memsys, monkeypatch):
    site = write_locomo(tmp_path / "site")
    for name, file in (("DATA", "locomo10.json"), ("AUDIT", "audit_errors.json")):
        moved = replace(getattr(locomo, name), address=(site / file).as_uri(), sha256=None)
        monkeypatch.setattr(locomo, name, moved)
    status, shown, errors = memsys("download", "personamem", "locomo", "--model", TINY_MODEL)
    assert (status, "No PersonaMem data" in errors) == (2, True)
    assert {"missing  personamem", "ready    locomo", f"ready    {TINY_MODEL}"} < set(shown.splitlines())

    shutil.rmtree(site)
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("The network is off.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    command = ["run", "locomo", "--limit", 1, "--backend", "embedding", "--model", TINY_MODEL]
    assert (memsys(*command, "--out", tmp_path / "run")[0], tried) == (0, [])
    assert {"f1", "recall@10"} <= {row.metric for row in results_in(tmp_path / "run")}


def test_an_experiment_names_its_models_and_data(tmp_path, memsys):
    (file := tmp_path / "grid.toml").write_text('benchmarks = ["lifecycle"]\nmodels = ["./absent"]\n')
    status, shown, errors = memsys("download", file, "--model", TINY_MODEL)
    assert (status, "No such model folder: ./absent" in errors) == (2, True)
    assert {"missing  ./absent", "ready    lifecycle"} < set(shown.splitlines())
