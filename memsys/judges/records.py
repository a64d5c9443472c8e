"""Keeps what `check-judge` has found out about each judge on this machine."""

import logging

from pydantic import TypeAdapter

from memsys.errors import InputError
from memsys.io.files import cache_folder, read_json, write_atomically
from memsys.judges.judge import VERSION
from memsys.logs.judge_record import CheckResult, JudgeRecord
from memsys.models.language import LanguageModel
from memsys.records import stable_id

_FOLDER = "judges-1"  # The number is the format's version.


def record_of(name: str, model: LanguageModel) -> JudgeRecord:
    """With the checks that this machine has made of the same judge."""
    record = JudgeRecord(model=name, identity=stable_id(model.engine.identity(None), VERSION))
    path = cache_folder() / _FOLDER / f"{record.identity}.json"
    if path.is_file():
        try:
            record.checks = read_json(path, dict[str, CheckResult])
        except InputError as error:
            logging.getLogger("memsys").warning("The judge counts as unchecked: %s", error)
    return record


def remember(record: JudgeRecord, checks: dict[str, CheckResult]) -> None:
    """Keep them for later runs. A quick trial does not displace a larger check on the same data."""
    kept = dict(record.checks)
    for name, new in checks.items():
        if (old := kept.get(name)) and old.source == new.source and old.size > new.size:
            logging.getLogger("memsys").warning("Later runs keep quoting the check on %s.", old.data)
        else:
            kept[name] = new
    text = TypeAdapter(dict[str, CheckResult]).dump_json(kept, indent=1).decode()
    try:
        write_atomically(cache_folder() / _FOLDER / f"{record.identity}.json", text)
    except OSError as error:
        logging.getLogger("memsys").warning("Later runs will not find this check: %s", error)
