"""`regress.patch`."""

from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

from regress.config import load_config
from regress.gate.patch_record import PatchRecord
from regress.patching.request import PatchOptions
from regress.tasks.suite import load_suite


def patch(
    old: object = None, new: object = None, *, dev: str | PathLike[str], output: str | PathLike[str], **options: Any
) -> PatchRecord:
    """Build a patch, as `regress patch` does. `options` are its flags, and `old_options` and `new_options`.

    If no setting meets the goal, nothing is written, and the record's `chosen` is None.
    """
    wanted = PatchOptions.parse({field.name: options.pop(field.name, None) for field in fields(PatchOptions)})
    config = load_config(old=options.pop("old_options", None), new=options.pop("new_options", None), **options)
    old, new = config.model("old") if old is None else old, config.model("new") if new is None else new
    suite = load_suite(config.suite, config.read_options()) if config.suite is not None else None
    from regress.patching.build import build_patch  # it imports torch, so a mistake above is told at once

    return build_patch(old, new, Path(dev), Path(output), config, wanted, suite).record
