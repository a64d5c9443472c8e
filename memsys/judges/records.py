"""Keeps what `check-judge` has found out about each judge on this machine."""

import logging

from pydantic import TypeAdapter

from memsys.errors import InputError
from memsys.io.files import cache_folder, read_json, write_atomically
from memsys.logs.judge_record import CheckResult, JudgeRecord

_FOLDER = "judges-1"  # The number is the format's version.


def recorded_checks(identity: str) -> dict[str, CheckResult]:
    path = cache_folder() / _FOLDER / f"{identity}.json"
    try:
        return read_json(path, dict[str, CheckResult]) if path.is_file() else {}
    except InputError as error:
        logging.getLogger("memsys").warning("The judge counts as unchecked: %s", error)
        return {}


def remember(record: JudgeRecord, checks: dict[str, CheckResult]) -> None:
    """Keep them for later runs. A quick trial does not displace a larger check on the same data."""
    kept = dict(record.checks)
    for name, new in checks.items():
        if (old := kept.get(name)) and old.source == new.source and old.size > new.size:
            logging.getLogger("memsys").warning(
                "Later reports will still show the earlier, larger check on %s.", old.data
            )
        else:
            kept[name] = new
    text = TypeAdapter(dict[str, CheckResult]).dump_json(kept, indent=1).decode()
    try:
        write_atomically(cache_folder() / _FOLDER / f"{record.identity}.json", text)
    except OSError as error:
        logging.getLogger("memsys").warning("Later runs will not find this check: %s", error)
