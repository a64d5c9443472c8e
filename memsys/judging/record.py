"""Who judged a run, and what `check-judge` has found out about that judge."""

import logging

from pydantic import BaseModel, TypeAdapter

from memsys.errors import InputError
from memsys.files import read_json, write_atomically
from memsys.judging.judge import VERSION
from memsys.models.cache import cache_folder
from memsys.models.language import LanguageModel
from memsys.records import fresh_id

_FOLDER = "judges-1"  # The number is the format's version.


class Figure(BaseModel):
    value: float
    low: float
    high: float
    n: int
    unscored: int = 0

    def __str__(self) -> str:
        return f"{self.value:.2f} [{self.low:.2f}, {self.high:.2f}]"


class Finding(BaseModel):
    """The outcome of one check."""

    data: str
    source: str
    """The same for checks that draw on the same data, however many items they take."""
    figures: dict[str, Figure]

    @property
    def size(self) -> int:
        return max((figure.n + figure.unscored for figure in self.figures.values()), default=0)


class JudgeRecord(BaseModel):
    model: str
    identity: str
    """Covers the weights, dtype, kind of device and the way in which verdicts are read."""
    is_reader: bool = False
    checks: dict[str, Finding] = {}

    @classmethod
    def of(cls, name: str, model: LanguageModel) -> "JudgeRecord":
        """With the checks that this machine has made of the same judge."""
        record = cls(model=name, identity=fresh_id(model.engine.identity(None), VERSION))
        path = cache_folder() / _FOLDER / f"{record.identity}.json"
        if path.is_file():
            try:
                record.checks = read_json(path, dict[str, Finding])
            except InputError as error:
                logging.getLogger("memsys").warning("The judge counts as unchecked: %s", error)
        return record

    def remember(self, checks: dict[str, Finding]) -> None:
        """Keep them for later runs. A quick trial does not displace a larger check on the same data."""
        kept = dict(self.checks)
        for name, new in checks.items():
            if (old := kept.get(name)) and old.source == new.source and old.size > new.size:
                logging.getLogger("memsys").warning("Later runs keep quoting the check on %s.", old.data)
            else:
                kept[name] = new
        text = TypeAdapter(dict[str, Finding]).dump_json(kept, indent=1).decode()
        try:
            write_atomically(cache_folder() / _FOLDER / f"{self.identity}.json", text)
        except OSError as error:
            logging.getLogger("memsys").warning("Later runs will not find this check: %s", error)
