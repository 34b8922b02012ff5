"""The page's script and styles, joined from their source files."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent

_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def styles() -> str:
    """Each file names its cascade layer, so their order does not matter."""
    files = sorted((FOLDER / "styles").glob("*.css"))
    return "@layer theme, base, parts, print;\n" + "\n".join(file.read_text(encoding="utf-8") for file in files)


@cache
def script(start: str = "main.js") -> str:
    """The modules as one, each after those it imports. They share a scope, so their top-level names must differ."""
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add((path.parent / imported).resolve())
            sources[path] = _EXPORT.sub("", _IMPORT.sub("", source))

    add(FOLDER / "script" / start)
    return "\n".join(sources.values())


def policy_hash(source: str) -> str:
    """How a content security policy names the one script that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
