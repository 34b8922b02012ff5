"""How a user's files are read."""

from typing import Literal

from msgspec import Struct

TaskName = Literal["dependency", "semantic", "tagging", "gec", "classification", "text"]


class ReadOptions(Struct, frozen=True, kw_only=True):
    task: TaskName | None = None
    references: tuple[str, ...] = ()  # gec: corrected texts, line by line with the suite's sources
    columns: dict[str, str] = {}  # role -> the name or number of its column
    match: Literal["text", "position"] = "text"
