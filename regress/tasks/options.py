"""How a user's files are read and scored."""

from typing import Literal, get_args

from msgspec import Struct, field, structs

from regress.errors import RegressError, suggest

TaskName = Literal["dependency", "semantic", "tagging", "gec", "classification", "text"]
Role = Literal["id", "text", "text_pair", "label", "reference", "prediction", "relations", "confidence"]


class ReadOptions(Struct, frozen=True, kw_only=True):
    task: TaskName | None = None
    references: tuple[str, ...] = ()  # gec: corrected texts, line by line with the suite's sources
    columns: dict[str, str] = field(default_factory=dict)  # role -> the name or number of its column
    match: Literal["text", "position"] = "text"
    punctuation: Literal["exclude", "include"] = "exclude"

    def __post_init__(self) -> None:
        for role in self.columns.keys() - set(get_args(Role)):
            raise RegressError(f"Unknown column role `{role}`. {suggest(role, get_args(Role))}")

    def by_position(self) -> "ReadOptions":
        return structs.replace(self, match="position")
