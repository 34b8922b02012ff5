"""The data that a patch is tuned on. It must not be what the patch is judged on."""

import random

from regress.errors import InputError
from regress.tasks.data import Suite
from regress.tasks.overlap import input_digest

MOST_OVERLAP = 0.25  # of dev; short inputs, such as "Thanks .", recur in any two samples of real text
MOST_EXAMPLES = 20_000  # tuning keeps both models' scores in memory, and gains little from more


def usable_dev(dev: Suite, suite: Suite | None) -> tuple[Suite, int, list[str]]:
    """The examples to tune on, how many were left out for being in the suite, and notices."""
    in_suite = set(map(input_digest, suite.examples.column("input"))) if suite else set()
    examples = [example for example in dev.examples if input_digest(example.input) not in in_suite]
    overlap, notices = len(dev.examples) - len(examples), []
    if suite is None:
        notices.append("No suite was named, so dev was not checked against it. Pass --suite.")
    elif overlap > MOST_OVERLAP * len(dev.examples):
        problem = f"{overlap:,} of its {len(dev.examples):,} examples are in the suite {suite.path}."
        remedy = "A patch tuned on the suite would pass it without being any good. Give --dev other data."
        raise InputError(dev.path, problem, remedy)
    elif overlap:
        notices.append(f"{overlap:,} of the dev examples are in the suite too, and were left out of the tuning.")
    if len(examples) > MOST_EXAMPLES:
        notices.append(f"It was tuned on {MOST_EXAMPLES:,} of the {len(examples):,} dev examples, drawn at random.")
        examples = random.Random(0).sample(examples, MOST_EXAMPLES)
    return dev.with_examples(examples), overlap, notices
