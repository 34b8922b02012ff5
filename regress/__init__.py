"""A release gate for NLP models: find what the old model got right and the new one breaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regress.errors import RegressError

if TYPE_CHECKING:
    from regress.comparison import compare
    from regress.patching.api import patch
    from regress.running.api import load
    from regress.tasks.data import Sentence, Tree

__all__ = ["RegressError", "Sentence", "Tree", "compare", "load", "patch"]
__version__ = "0.1.0"

# Imported on first use, so that `regress --help` and the pytest plugin do not pay for numpy.
_HOMES = {
    "compare": "regress.comparison",
    "load": "regress.running.api",
    "patch": "regress.patching.api",
    "Sentence": "regress.tasks.data",
    "Tree": "regress.tasks.data",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regress' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
