"""Open a suite: a frozen folder or a plain gold file."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from regress.errors import InputError
from regress.tasks import TASKS
from regress.tasks.data import Suite
from regress.tasks.frozen import EXAMPLES, MANIFEST, read_frozen
from regress.tasks.identity import assign_ids, suite_hash
from regress.tasks.inference import infer_task
from regress.tasks.lines import first_lines
from regress.tasks.options import ReadOptions


def load_suite(path: str | Path, options: ReadOptions = ReadOptions()) -> Suite:  # noqa: B008
    path = Path(path)
    if path.name in (MANIFEST, EXAMPLES) and path.with_name(MANIFEST).is_file():
        path = path.parent
    if path.is_dir():
        suite = read_frozen(path)
        if options.task not in (None, suite.task):
            raise InputError(path, f"this is a {suite.task} suite, not {options.task}.", "Leave out --task.")
        return suite
    examples = []
    if first_lines(path, 1):
        task = options.task or infer_task(path, options)
        examples = TASKS[task].read_gold(path, options)
    if not examples:
        raise InputError(path, "the suite has no examples.", "An empty suite is no evidence. Check the path.")
    assign_ids(path, examples)
    return Suite(task, examples, path, suite_hash(task, examples))


def without_labels(suite: Suite, patterns: Sequence[str]) -> Suite:
    """Leave out each example whose gold has a label that matches one of the glob patterns."""
    examples, task = suite.with_excluded(), TASKS[suite.task]
    excluded = dict(suite.excluded)
    for pattern in patterns:
        matches = {
            place: example
            for place, example in enumerate(examples)
            if any(fnmatchcase(label, pattern) for label in task.labels_of(example.gold))
        }
        if not matches:
            raise InputError(suite.path, f"no label matches `{pattern}`.", "Check its spelling and letter case.")
        excluded |= matches
    kept = [example for place, example in enumerate(examples) if place not in excluded]
    if not kept:
        raise InputError(suite.path, "every example would be left out.", "Use a narrower pattern.")
    return Suite(suite.task, kept, suite.path, suite_hash(suite.task, kept), excluded=dict(sorted(excluded.items())))
