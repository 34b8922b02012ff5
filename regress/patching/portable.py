"""A model as a set of named files, which is how a patch holds it."""

import os
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from msgspec import structs

from regress.running.gector_files import LABELS, VERBS
from regress.running.needed_files import needed_files
from regress.running.options import ModelOptions
from regress.running.sources import Location, locate


def pack(location: Location, options: ModelOptions, folder: str) -> tuple[str, ModelOptions, dict[str, Path]]:
    """The model's name and options among its files, and where each of those lies now. All names are in `folder`."""
    files: dict[str, Path] = {}
    source = _add_files(location, f"{folder}/model", files)
    # They may come from several folders. Of two with one name, a loader reads the first.
    tags = {file.name: file for file in reversed(location.contents) if file.name in (LABELS, VERBS)}
    vocabulary = f"{folder}/vocabulary" if tags and options.vocabulary else None
    if vocabulary:
        files |= {f"{vocabulary}/{name}": file for name, file in tags.items()}
    base = _add_files(location.base, f"{folder}/base", files) if location.base else None
    return source, structs.replace(options, base=base, vocabulary=vocabulary), files


def unpack(
    source: str, options: ModelOptions, names: Collection[str], path_of: Callable[[str], Path]
) -> tuple[Location, ModelOptions]:
    """Find a packed model, once each of the `names` has been written to its path."""
    paths = {key: str(path_of(name)) for key in ("base", "vocabulary") if (name := getattr(options, key))}
    options = structs.replace(options, **paths)
    is_file = not options.factory or any(f"{name}/".startswith(f"{source}/") for name in names)
    return locate(path_of(source) if is_file else source, options), options


def _add_files(location: Location, folder: str, files: dict[str, Path]) -> str:
    """Add its files under `folder`, laid out as they were. Gives the model's new path."""
    if not location.contents:  # a name that only its factory understands
        return location.name
    needed = needed_files(location)
    folders = [file.parent for file in needed]
    if location.path.is_dir():  # a factory may go by its folder's name
        folders.append(location.path / ".." if location.kind == "factory" else location.path)
    root = os.path.commonpath(list(map(os.path.abspath, folders)))

    def inside(path: Path) -> str:
        return PurePosixPath(folder, *Path(os.path.relpath(path, root)).parts).as_posix()

    files |= {inside(file): file for file in needed}
    return inside(location.path)
