"""One file per task: read gold, read and write predictions, and say which units exist and which are right."""

from regress.tasks.base import Task
from regress.tasks.classification import Classification
from regress.tasks.dependency import Dependency
from regress.tasks.gec import Gec
from regress.tasks.semantic import Semantic
from regress.tasks.tagging import Tagging
from regress.tasks.text import Text

TASKS: dict[str, Task] = {
    task.name: task for task in (Dependency(), Semantic(), Tagging(), Gec(), Classification(), Text())
}
