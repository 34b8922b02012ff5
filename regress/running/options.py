"""How one side's model is loaded and run."""

from msgspec import Struct


class ModelOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each field is a flag, a key of `regress.yaml` (also under `old:` and `new:`) and an argument of `compare()`."""

    device: str = "auto"
    cache: bool = True
    label_map: dict[str, str] = {}  # the model's label -> gold's
