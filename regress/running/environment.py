"""What decides a model's predictions apart from its files and options: the device, the libraries and our own code."""

from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from msgspec import Struct

from regress import files
from regress.running.devices import expected_device

_LIBRARIES = ("torch", "transformers", "tokenizers", "peft", "onnxruntime", "onnxruntime-gpu", "lemminflect")
_CODE_THAT_PREDICTS = ("models", "running", "decoding", "patching", "tasks")


class Environment(Struct, frozen=True):
    device: str
    versions: dict[str, str]
    code: str

    def __str__(self) -> str:
        return ", ".join([self.device, *(f"{name} {version}" for name, version in self.versions.items())])


def environment_here(device: str) -> Environment:
    """Found without importing a model library."""
    return Environment(expected_device(device), library_versions(), own_code())


@cache
def library_versions() -> dict[str, str]:
    return {name: found.version for name in _LIBRARIES if (found := next(iter(distributions(name=name)), None))}


@cache
def own_code() -> str:
    """Installs from two commits share a version number, so the code is hashed instead."""
    package = Path(files.__file__).parent
    return hash_code([file for part in _CODE_THAT_PREDICTS for file in (package / part).rglob("*.py")])


def hash_code(modules: list[Path]) -> str:
    """The same wherever they lie, and whichever line ends git gave them."""
    hashes = sorted(files.hash_bytes(module.read_bytes().replace(b"\r\n", b"\n")) for module in modules)
    return files.hash_bytes("".join(hashes).encode())
