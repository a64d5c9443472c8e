"""Measures memsys beside its peers on this machine's CPU. The exit status is 1 if their outputs disagree."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memsys import InputError
from memsys.models import defaults
from memsys.models.hardware import hardware

from . import embedding, extraction, meter, rerun, scale, scoring, served, work
from .models import new_engine


def measure_all(name: str, data: Path | None, scratch: Path) -> dict[str, Any]:
    chat = new_engine(name).chat
    questions, dialogues = work.questions(chat, data), work.dialogues(chat, data)
    scored, scores = scoring.compare(name, questions)
    prefill = meter.in_own_process(scoring.prefill, name, questions).figures
    products = meter.in_own_process(meter.product_gflops)
    extracted, extractions = extraction.compare(name, dialogues)
    embeddings = embedding.compare(data)
    reruns = rerun.compare(name, data, scratch)
    return {
        "score_vs_lm_eval": scores.pop("ratio"),
        "extract_vs_generate": extractions.pop("ratio"),
        "extract_vs_batched_generate": extractions.pop("ratio_to_batched"),
        "extract_vs_generate_batch": extractions.pop("ratio_to_continuous"),
        "embed_vs_sentence_transformers": embeddings.pop("ratio"),
        "rerun_vs_first": reruns.pop("ratio"),
        "outputs_agree": all(part["agree"] for part in (scores, extractions, embeddings, reruns)),
        "model": name,
        "hardware": hardware("cpu"),
        "prefill": {
            "tokens_per_second": prefill["tokens_computed"] / prefill["seconds"],
            "gflops": prefill["gflops"],
            "matrix_product_gflops": products,
            "share_of_matrix_product_rate": prefill["gflops"] / products,
        },
        "scoring": scores,
        "int8": scoring.in_int8(name, questions, scored),
        "extraction": extractions,
        "embedding": embeddings,
        "rerun": reruns,
        "llama_cpp": served.compare(name, (questions, scored), (dialogues, extracted), scratch),
    }


def lines(report: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in report.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from lines(value, indent + "  ")
        else:
            yield f"{indent}{key}: {value:.4g}" if isinstance(value, float) else f"{indent}{key}: {value}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/speed", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MEMSYS_DATA") or None, metavar="DIR")
    parser.add_argument("--model", default=defaults.DEMO_MODEL, metavar="ID")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parser.add_argument("--scale", action="store_true", help="Measure growth with users and history instead.")
    given = parser.parse_args()
    try:
        with TemporaryDirectory(prefix="memsys-") as scratch:
            folder = Path(scratch)
            report = (
                scale.measure_all(folder) if given.scale else measure_all(given.model, given.data, folder)
            )
    except InputError as error:
        parser.exit(2, f"{error}\n")
    print(json.dumps(report, indent=2) if given.json else "\n".join(lines(report)))
    sys.exit(not (given.scale or report["outputs_agree"]))
