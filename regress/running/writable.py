"""Gold outputs that a generator could never write. It is wrong on them whatever it does, which hides its flips."""

from regress.errors import InputError
from regress.models.protocols import StagedModel
from regress.tasks.data import Suite

TOLERATED_SHARE = 0.01  # these thin out a flip rate by no more than a hundredth of itself


def gold_texts(suite: Suite) -> list[tuple[str, ...]]:
    """For each example, the texts of which any one is a right output."""
    if suite.task == "gec":  # most of a corrected sentence is copied from the source
        return [(" ".join(example.input),) for example in suite.examples]
    return [example.gold if suite.task == "text" else (example.gold,) for example in suite.examples]


def find_unwritable(model: StagedModel, texts: list[tuple[str, ...]]) -> dict[int, str]:
    """The reason for each example none of whose texts the model can write, by its place in the suite."""
    distinct = list(dict.fromkeys(text for choices in texts for text in choices))
    reasons = dict(zip(distinct, model.unwritable(distinct), strict=True))
    return {place: str(reasons[choices[0]]) for place, choices in enumerate(texts) if all(map(reasons.get, choices))}


def refuse_or_note(name: str, suite: Suite, reasons: dict[int, str], allowed: bool) -> list[str]:
    if not reasons:
        return []
    place, reason = next(iter(reasons.items()))
    problem = (
        f"cannot write the gold output of {len(reasons):,} of {len(suite.examples):,} examples "
        f"(in {suite.examples[place].id}, {reason})"
    )
    if not allowed and len(reasons) > TOLERATED_SHARE * len(suite.examples):
        raise InputError(
            name,
            f"this model {problem}.",
            "If your own code repairs its outputs, run that with `--factory`. "
            "To count them all as wrong, pass `--allow-unwritable`.",
        )
    return [f"It {problem}."]
