"""A patch as a model like any other."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from regress.models.protocols import Answer, StagedModel
from regress.patching import bcr, risk
from regress.patching.members import Members
from regress.patching.risk_candidates import CandidateEvidence
from regress.patching.settings import Bcr, Setting


class PatchedModel(StagedModel):
    """It takes the new model's place: it has the same inputs, outputs and names for its labels."""

    def __init__(self, members: Members, setting: Setting, folder: object = None) -> None:
        self.folder = folder  # a temporary one with the models' files, which lasts as long as this does
        self.members, self.setting = members, setting
        new = members.new.model
        notes = dict.fromkeys(note for member in members.everyone for note in member.model.profile.notes)
        self.profile = structs.replace(new.profile, kind="patched", tasks=(members.new.task,), notes=list(notes))
        self.batch_tokens = members.batch_tokens

    def length(self, item: Any) -> int:
        return self.members.new.model.length(item)

    def run(self, prepared: Sequence[Any]) -> list[Answer[Any]]:
        cut = [member.model.too_long(prepared) for member in self.members.everyone]
        if isinstance(self.setting, Bcr):
            outputs = bcr.decode(self.members, prepared, self.setting.proposal)
        else:
            evidence = risk.gather(self.members, prepared)
            outputs = evidence.decode(self.setting)
            cut += [evidence.was_cut] if isinstance(evidence, CandidateEvidence) else []
        return [Answer(output, None, any(flags)) for output, *flags in zip(outputs, *cut, strict=True)]

    def unwritable(self, texts: Sequence[str]) -> list[str | None]:
        return self.members.new.model.unwritable(texts)
