"""What a worker is sent, since it may share no file with us.

Each file gets the path that it has here, under the worker's own folder. So a name leads to the same file on both.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import structs

from regress.running.cluster import factories
from regress.running.needed_files import needed_files
from regress.running.options import ModelOptions
from regress.running.sources import Kind, Location
from regress.running.workers import Given, Held


class _Sent(NamedTuple):
    """A `Location`, with its paths as they are under a worker's folder."""

    name: str
    kind: Kind
    path: str
    contents: list[str]
    base: "_Sent | None"

    def located_in(self, root: Path) -> Location:
        # A factory is handed the name, so that has to lead to its files. A relative one does as it is.
        is_moved = self.kind == "factory" and self.contents and not _is_relative(self.name)
        name, base = str(root / self.path) if is_moved else self.name, self.base and self.base.located_in(root)
        return Location(name, self.kind, root / self.path, tuple(root / file for file in self.contents), base)


class Shipment(NamedTuple):
    task: str
    models: list[tuple[_Sent, ModelOptions]]
    working_folder: str
    # The rest is for factories.
    packages: set[str]
    variables: dict[str, str]
    unsent_files: list[str]
    unsent_variables: set[str]

    def lay_out(self, root: Path, has_gpu: bool) -> Held:
        """On a worker, which has stored the files under `root`."""
        (root / self.working_folder).mkdir(parents=True, exist_ok=True)
        os.chdir(root / self.working_folder)
        sys.path.insert(0, str(root / self.working_folder))
        os.environ.update(self.variables)
        return Held(
            [
                Given(sent.located_in(root), options if has_gpu else structs.replace(options, device="cpu"))
                for sent, options in self.models
            ],
            self.task,
        )


def ship(given: Sequence[Given], task: str) -> tuple[Shipment, dict[str, Path]]:
    """Also gives where each of its files lies here."""
    files: list[Path] = []

    def sent(location: Location) -> _Sent:
        needed = set(needed_files(location))
        contents = [file for file in location.contents if file in needed]
        files.extend(contents)
        base = sent(location.base) if location.base else None
        return _Sent(location.name, location.kind, _moved(location.path), list(map(_moved, contents)), base)

    models = [(sent(location), options.without_cluster()) for location, options in given]
    packages = factories.packages_of(given)
    variables, unsent_files, unsent_variables = {}, set(), set()
    if packages:
        files += factories.code_to_send(packages) + factories.named_files(given)
        variables = factories.named_variables(given)
        unsent_files = set(map(_moved, factories.files_nearby(given))) - set(map(_moved, files))
        unsent_variables = os.environ.keys() - variables.keys()
    shipment = Shipment(task, models, _moved(Path()), packages, variables, sorted(unsent_files), unsent_variables)
    return shipment, {_moved(file): file for file in files}


def _moved(path: Path) -> str:
    return str(PurePosixPath(*Path(os.path.abspath(path)).parts[1:]))  # noqa: PTH100  # links keep their names


def _is_relative(name: str) -> bool:
    return not name.startswith(("/", "~")) and "\\" not in name and ":" not in name
