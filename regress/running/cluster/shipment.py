"""What a worker is sent, since it may share no file with us: the models, and the code of their factories."""

import os
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from regress.errors import RegressError
from regress.running.environment import hash_code
from regress.running.options import ModelOptions
from regress.running.portable import pack, unpack
from regress.running.workers import Given, Held

CODE = "code"


class Shipment(NamedTuple):
    task: str
    models: list[tuple[str, str, ModelOptions]]  # the user's name for each, its name among the files, and its options
    files: list[str]
    installed: dict[str, str]  # the hash of each package that has a factory and is not sent

    def lay_out(self, folder: Path, device: str) -> Held:
        """On a worker, which has stored the files in `folder`."""
        os.chdir(folder / CODE)
        sys.path.insert(0, str(folder / CODE))
        for package, expected in self.installed.items():
            if _hash_installed(package) != expected:
                raise RegressError(
                    f"The factory's package `{package}` is missing on a worker, or is another version there.\n"
                    "Install the same on every node, or run from the folder that holds it, so that it is sent."
                )
        given = []
        for _, source, options in self.models:
            options = structs.replace(options, device=device if options.device == "auto" else options.device)
            given.append(Given(*unpack(source, options, self.files, folder.joinpath)))
        return Held(given, self.task)


def ship(given: Sequence[Given], task: str) -> tuple[Shipment, dict[str, Path]]:
    """Also gives where each of its files lies here."""
    models = []
    files: dict[str, Path] = {}
    for number, (location, options) in enumerate(given):
        source, packed_options, own_files = pack(location, options.without_cluster(), str(number))
        models.append((location.name, source, packed_options))
        files |= own_files
    packages = {options.factory.partition(":")[0].partition(".")[0] for _, options in given if options.factory}
    own = {package for package in packages if Path(f"{package}.py").is_file() or any(_importable(Path(package)))}
    if own:
        folders = [Path(), *map(Path, own)]  # a package may be a link, which a walk does not follow
        files |= {f"{CODE}/{file.as_posix()}": file for folder in folders for file in _importable(folder)}
    installed = {package: found for package in packages - own if (found := _hash_installed(package))}
    return Shipment(task, models, list(files), installed), files


def _importable(folder: Path) -> Iterator[Path]:
    """The Python files that an `import` could name, which leaves out hidden folders and virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(str.isidentifier, folders))
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".py") and name[:-3].isidentifier())


def _hash_installed(package: str) -> str | None:
    spec = find_spec(package) if package.isidentifier() and package != "__main__" else None
    if spec is None:
        return None
    modules = [file for folder in spec.submodule_search_locations or () for file in _importable(Path(folder))]
    return hash_code(modules or ([Path(str(spec.origin))] if spec.has_location else []))
