"""What a user's own code may need beside the files of its side."""

import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from regress.errors import InputError, RegressError
from regress.running.environment import hash_code
from regress.running.workers import Given

MOST_FILES_NEARBY = 10_000


def packages_of(given: Sequence[Given]) -> set[str]:
    """The top-level package or module of each factory."""
    return {options.factory.partition(":")[0].partition(".")[0] for _, options in given if options.factory}


def code_to_send(packages: Collection[str]) -> list[Path]:
    """If a factory is in the working folder, so may anything be that it imports."""
    is_here = any(Path(f"{package}.py").is_file() or any(_importable(Path(package))) for package in packages)
    return list(_importable(Path())) if is_here else []


def named_files(given: Sequence[Given]) -> list[Path]:
    files: list[Path] = []
    for path in {Path(name).expanduser() for _, options in given for name in options.ray_files}:
        if not path.exists():
            raise InputError(path, "there is no such file or folder to send.", "Check `--ray-file`.")
        files += _walk([path], lambda name: True) if path.is_dir() else [path]
    return files


def named_variables(given: Sequence[Given]) -> dict[str, str]:
    names = {name for _, options in given for name in options.ray_env}
    for name in names - os.environ.keys():
        raise RegressError(f"The environment variable `{name}` is not set, so it cannot be sent.\nCheck `--ray-env`.")
    return {name: os.environ[name] for name in names}


def files_nearby(given: Sequence[Given]) -> list[Path]:
    """Those that a factory might look for, in the working folder or beside its side. The nearest are listed."""
    roots = [Path(), *(location.path.parent for location, _ in given if location.kind == "factory")]
    found = _walk(roots, lambda name: not name.startswith((".", "__pycache__")) and not name.endswith("-info"))
    # Our own loaders take whichever weights they find in a model's folder.
    loaded = [part for location, _ in given if location.kind != "factory" for part in (location, location.base) if part]
    folders = {part.path.absolute() for part in loaded}
    return [file for file in islice(found, MOST_FILES_NEARBY) if file.absolute().parent not in folders]


def hash_packages(modules: Iterable[str], apart_from: Path) -> dict[str, str]:
    """The code of each installed package that these modules belong to."""
    hashes = {}
    for package in {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"regress", "ray"}:
        if (files := _code_of(package)) and not files[0].is_relative_to(apart_from):
            hashes[package] = hash_code(files)
    return hashes


def hash_if_users_own(package: str, factories: Collection[str]) -> str | None:
    """A library may have another build on the cluster, as torch does. Code under development has to be the same."""
    files = _code_of(package)
    is_library = bool(files) and not {"site-packages", "dist-packages"}.isdisjoint(files[0].parts)
    return hash_code(files) if files and (package in factories or not is_library) else None


def _code_of(package: str) -> list[Path]:
    try:
        spec = find_spec(package)
    except ValueError:  # a module that was made at run time
        return []
    if spec is None or not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec and spec.origin and spec.origin.endswith(".py") else []
    return [file for folder in spec.submodule_search_locations for file in _importable(Path(folder))]


def _importable(folder: Path) -> Iterator[Path]:
    """The Python files that an `import` could name, which leaves out hidden folders and virtual environments."""
    return (file for file in _walk([folder], str.isidentifier) if file.suffix == ".py" and file.stem.isidentifier())


def _walk(roots: Sequence[Path], enters: Callable[[str], bool]) -> Iterator[Path]:
    """The files under these folders, the shallowest first. It follows links, and enters each folder once."""
    waiting, seen = deque(roots), set()
    while waiting:
        folder = waiting.popleft()
        if folder.resolve() not in seen:
            seen.add(folder.resolve())
            _, folders, names = next(os.walk(folder), ("", [], []))
            waiting += [folder / name for name in sorted(folders) if enters(name)]
            yield from (folder / name for name in sorted(names) if os.path.isfile(folder / name))  # noqa: PTH113
