"""BESPOKE's seven tables, and the JSON in their cells."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from pydantic import BaseModel, Field, ValidationError

from memsys import InputError, first_problem

Shape = TypeVar("Shape", bound=BaseModel)
Key = tuple[str, str]
"""A user and a query's number, which alone is not unique."""

MAX_TABLE_BYTES = 2**30


class Table(NamedTuple):
    file: str
    columns: tuple[str, ...]
    """The last one is its content."""


def _per_query(name: str, stem: str) -> Table:
    return Table(f"{name}/{stem}.parquet", ("user", "query-id", f"{stem}_value"))


TABLES = {
    "queries": Table("queries/query_table.parquet", ("user", "query-id", "gold_information_need", "query")),
    **{
        name: _per_query(name, name)
        for name in ("gold_information", "personalized_rubric", "evaluation_shot")
    },
    "meta_test": _per_query("meta_test", "meta_test_set"),
    **{
        name: Table(f"{name}/{name}.parquet", ("user", "history"))
        for name in ("chat_history", "search_history")
    },
}


class Opinion(BaseModel):
    score: Annotated[int, Field(ge=1, le=5)]
    feedback: str


class Response(BaseModel):
    contents: str
    need_alignment: Opinion
    content_depth: Opinion
    tone: Opinion
    explanation_style: Opinion


class Rated(BaseModel):
    """Responses to one query, with the user's own scores."""

    query: str
    gold_information_need: str
    response_list: list[Response]


class Claims(BaseModel):
    gold_information: list[str]


@dataclass(frozen=True)
class Cell:
    place: str
    text: str
    row: Mapping[str, str]

    @property
    def user(self) -> str:
        return self.row["user"].strip().lower()

    @property
    def key(self) -> Key:
        if not (number := re.search(r"[0-9]{1,18}", self.row["query-id"])):
            raise InputError(f"{self.place}: the query id '{self.row['query-id']}' holds no number.")
        return self.user, str(int(number[0]))


def parsed(cell: Cell, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate_json(cell.text.removeprefix("\ufeff"))
    except ValidationError as error:
        raise InputError(f"{cell.place}: {first_problem(error)}") from None


def read_table(path: Path, table: Table) -> Iterator[Cell]:
    for number, row in enumerate(_rows(path, table), 1):
        for column, value in row.items():
            is_number = column == "query-id" and isinstance(value, int)
            if not (is_number or isinstance(value, str)) or (
                column in ("user", "query") and not str(value).strip()
            ):
                raise InputError(f"{path}, row {number}: {column} must be text, not {value!r:.60}.")
        texts = {column: str(value) for column, value in row.items()}
        yield Cell(f"{path}, row {number}", texts[table.columns[-1]], texts)


def _rows(path: Path, table: Table) -> list[dict[str, object]]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        names = {
            name.strip().lower().replace("query_id", "query-id"): name for name in file.schema_arrow.names
        }
        if missing := [column for column in table.columns if column not in names]:
            raise InputError(f"{path} lacks the column '{missing[0]}'. It has: {', '.join(names)}.")
        if (
            sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
            > MAX_TABLE_BYTES
        ):
            raise InputError(f"{path} holds more than {MAX_TABLE_BYTES:,} bytes.")
        rows = file.read([names[column] for column in table.columns]).to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"{path} is not a readable parquet file (is it a Git LFS pointer?): {error}"
        ) from None
    return [{column: row[names[column]] for column in table.columns} for row in rows]
