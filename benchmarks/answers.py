"""Files of answers by question id."""

from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from memsys import InputError, Sample, read_csv, read_jsonl


class _Answer(BaseModel, coerce_numbers_to_str=True):
    question_id: str
    # Not `answer`: in published files, that is the gold.
    prediction: str | None = Field(
        validation_alias=AliasChoices("prediction", "hypothesis", "predicted_answer", "p")
    )


def read_answers(path: Path, known: Collection[str]) -> dict[str, str]:
    """From JSON Lines or, by any other ending, CSV."""
    is_json = {".json", ".jsonl", ".ndjson"} & set(map(str.lower, path.suffixes))
    answers: dict[str, str] = {}
    for line, row in (read_jsonl if is_json else read_csv)(path, _Answer):
        key = row.question_id.strip().lower()
        if key in answers or key not in known:
            problem = "appears twice" if key in answers else "is not in the data"
            raise InputError(f"{path}, line {line}: question_id '{row.question_id}' {problem}.")
        answers[key] = row.prediction or ""
    if not answers:
        raise InputError(f"{path} has no rows.")
    return answers


def answer_rows(answers: Iterable[tuple[Sample, str]]) -> dict[str, list[dict[str, str]]]:
    rows = [{"question_id": sample.id, "prediction": answer} for sample, answer in answers]
    return {"answers.jsonl": rows} if rows else {}
