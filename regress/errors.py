"""The errors a user can fix. The command line prints them without a traceback and exits with 2."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from os import PathLike


class RegressError(Exception):
    """The gate could not judge. The message gives the fault, its likely cause and the remedy."""


class InputError(RegressError):
    """A fault in one of the user's files."""

    def __init__(self, path: str | PathLike[str], problem: str, remedy: str = "", line: int | None = None) -> None:
        place = f"{path}, line {line}" if line else str(path)
        super().__init__(f"{place}: {problem}\n{remedy}".rstrip())


class ClusterError(RegressError):
    """A fault of the cluster, which says nothing about the models."""


@contextmanager
def writing(path: PathLike[str]) -> Iterator[None]:
    """Turn a failure to write `path` into a message for the user."""
    try:
        yield
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        raise InputError(path, f"cannot be written ({error.strerror or error}).", remedy) from None


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or all of them when none is near."""
    names = list(valid)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean `{by_lower_case[nearest[0]]}`?"
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def quote(text: str, limit: int = 60) -> str:
    """User text for a message, cut short so that a runaway line does not bury the remedy."""
    return f'"{text}"' if len(text) <= limit else f'"{text[:limit]}..."'
