"""Several models of one family as one: their arc scores, or their scores at each step, are averaged."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from torch import nn

from regress.models.parsers.biaffine import BiaffineParser
from regress.models.parsers.family import Family, Parser
from regress.models.parsers.seq2seq import Seq2SeqParser
from regress.models.parsers.stack_pointer import StackPointerParser

FAMILIES: dict[str, type[Family]] = {
    BiaffineParser.arch: BiaffineParser,
    StackPointerParser.arch: StackPointerParser,
    Seq2SeqParser.arch: Seq2SeqParser,
}


class EnsembleConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    family: str
    members: tuple[Any, ...]  # their configs


class Ensemble(Parser):
    arch = "ensemble"
    config_type = EnsembleConfig

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__()
        if config.family not in FAMILIES:
            raise ValueError(f"there is no family `{config.family}`")
        family: Any = FAMILIES[config.family]
        self.config = config
        self.task = family.task
        self._members = [family(msgspec.convert(member, family.config_type)) for member in config.members]
        if len({member.config.labels for member in self._members}) != 1:
            raise ValueError("the members do not share one set of labels")
        self.networks = nn.ModuleList(self._members)

    def members(self) -> Sequence[Family]:
        return self._members
