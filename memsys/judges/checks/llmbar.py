"""LLMBar (arXiv 2310.07641): pairs of replies, of which people have marked the better."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from memsys.context import Context
from memsys.errors import InputError, unknown_name
from memsys.io.downloads import DataFile
from memsys.io.files import read_json, sha256
from memsys.io.selection import Selection
from memsys.judges.checks.check import Check, CheckItem
from memsys.judges.judge import Judge, tagged
from memsys.logs.samples import Score
from memsys.records import stable_id

_COMMIT = "900616b"
ADDRESS = f"https://raw.githubusercontent.com/princeton-nlp/LLMBar/{_COMMIT}/Dataset"
_SETS = {
    "natural": "LLMBar/Natural",
    "adversarial_neighbor": "LLMBar/Adversarial/Neighbor",
    "adversarial_gptinst": "LLMBar/Adversarial/GPTInst",
    "adversarial_gptout": "LLMBar/Adversarial/GPTOut",
    "adversarial_manual": "LLMBar/Adversarial/Manual",
    "mtbench_human": "Processed/MT-Bench",
}
_SPLITS = ("all", "adversarial", *_SETS)
_QUESTION = "Which reply, A or B, does what the request asks more exactly and more correctly?"


class _Pair(BaseModel):
    input: str
    output_1: str
    output_2: str
    label: Literal[1, 2, "1", "2"]


class LLMBar(Check):
    """Agreement with people on pairs of replies, and bias to position and length."""

    headline = "agreement"
    metric_descriptions: Mapping[str, str] = {
        "agreement": "How often the judge prefers the same one of two replies as people did.",
        "picks_first": "How often the judge picks the reply that is shown first. 0.5 is unbiased.",
        "same_in_both_orders": "How often the judge's verdict stays the same when the replies are swapped.",
        "length_bias": "How much more often than people the judge picks the longer reply. 0 is unbiased.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "longer": "A judge that always prefers the longer reply.",
    }
    notes = ("LLMBar's labels are by its authors' annotators, and those of mtbench_human by MT-Bench's.",)

    def __init__(self, context: Context, selection: Selection) -> None:
        split = (selection.split or "natural").lower()
        if split not in _SPLITS:
            raise unknown_name("split", split, _SPLITS)
        items, self.data = [], {}
        for name in (name for name in _SETS if split == "all" or name.startswith(split)):
            address, in_clone = f"{ADDRESS}/{_SETS[name]}/dataset.json", f"Dataset/{_SETS[name]}/dataset.json"
            path = DataFile("LLMBar", f"{name}.json", address, _COMMIT, in_clone=in_clone).get(selection.data)
            if not (pairs := read_json(path, list[_Pair])):
                raise InputError(f"{path} has no rows.")
            self.data[f"llmbar/{name}"] = sha256(path)
            items += [_item(name, number, pair) for number, pair in enumerate(pairs, 1)]
        self.items = selection.shuffled(items, lambda item: item.id)[: selection.limit]
        self.subject = f"{len(self.items)} LLMBar pairs ({split})"

    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        name, pair = item.gold
        orders = judge.compare(tagged("request", pair.input), _QUESTION, pair.output_1, pair.output_2)
        if orders is None:
            return _agreement(name, pair, None), ""
        first, second = map(_pick, orders)
        one = _pick(sum(orders) / 2)
        scores = [
            *_agreement(name, pair, one),
            Score("picks_first", (first + 1 - second) / 2),
            Score("same_in_both_orders", float(first == second)),
        ]
        if length := len(pair.output_1) - len(pair.output_2):
            excess = (one - (int(pair.label) == 1)) * (1 if length > 0 else -1)
            scores.append(Score("length_bias", excess, bottom=-1))
        return scores, f"Reply 1 is better with probability {orders[0]:.2f} as A, and {orders[1]:.2f} as B."


def _item(name: str, number: int, pair: _Pair) -> CheckItem:
    longer = (
        0.5 if len(pair.output_1) == len(pair.output_2) else float(len(pair.output_1) > len(pair.output_2))
    )
    return CheckItem(
        id=f"{name}/{number}",
        group=stable_id(pair.input),
        shown=f"{pair.input}\n\nReply 1: {pair.output_1}\n\nReply 2: {pair.output_2}",
        expected=f"Reply {pair.label}",
        gold=(name, pair),
        shortcuts={"longer": _agreement(name, pair, longer)},
    )


def _pick(probability: float) -> float:
    return 0.5 if probability == 0.5 else float(probability > 0.5)


def _agreement(name: str, pair: _Pair, one: float | None) -> list[Score]:
    """`one` is 1 for picking the first output, and a half for a tie."""
    agrees = one if one is None or int(pair.label) == 1 else 1 - one
    return [Score("agreement", agrees), Score("agreement", agrees, f"set:{name}")]
