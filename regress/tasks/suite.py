"""Open a suite: a frozen folder or a plain gold file."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from regress.errors import InputError
from regress.tasks import TASKS
from regress.tasks.data import Suite
from regress.tasks.frozen import EXAMPLES, MANIFEST, read_frozen
from regress.tasks.identity import with_ids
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
    if first_lines(path, 1):
        task = TASKS[options.task or infer_task(path, options)]
        suite = task.suite(with_ids(path, task.read_gold(path, options)), path)
        if suite.examples:
            return suite
    raise InputError(path, "the suite has no examples.", "An empty suite is no evidence. Check the path.")


def without_labels(suite: Suite, patterns: Sequence[str]) -> Suite:
    """Leave out each example whose gold has a label that matches one of the glob patterns."""
    examples, task = suite.with_excluded(), TASKS[suite.task]
    labels = task.labels_in(examples.column("gold"))
    unwanted: set[str] = set()
    for pattern in patterns:
        if not (matches := [label for label in labels if fnmatchcase(label, pattern)]):
            raise InputError(suite.path, f"no label matches `{pattern}`.", "Check its spelling and letter case.")
        unwanted.update(matches)
    left_out = {example.id for example in suite.excluded}
    left_out.update(example.id for example in examples if not unwanted.isdisjoint(task.labels_of(example.gold)))
    if len(left_out) == len(examples):
        raise InputError(suite.path, "every example would be left out.", "Use a narrower pattern.")
    return task.suite(examples, suite.path, left_out)
