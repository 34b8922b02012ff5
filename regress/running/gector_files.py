"""What a GECToR model from elsewhere needs beside its weights: its tags, its verb forms and its encoder's name."""

import re
from pathlib import Path
from typing import Any

from regress.errors import InputError
from regress.files import read_text

LABELS, VERBS = "labels.txt", "verb-form-vocab.txt"
OFFICIAL_HEAD = "tag_labels_projection_layer._module."
_ENCODERS = {
    "bert": "google-bert/bert-base-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlnet": "xlnet/xlnet-base-cased",
    "bert-large": "google-bert/bert-large-cased",
    "roberta-large": "FacebookAI/roberta-large",
    "xlnet-large": "xlnet/xlnet-large-cased",
}


def is_package_config(saved: dict[str, Any]) -> bool:
    """Whether the `gector` package wrote this config.json."""
    return "model_id" in saved and "keep_label" in saved


def is_official(state: dict[str, Any]) -> bool:
    return any(name.startswith(OFFICIAL_HEAD) for name in state)


def encoder_in_name(path: Path) -> str | None:
    """The official files have names such as `roberta_1_gectorv2.th`."""
    found = re.fullmatch(r"([a-z-]+)_[01]_.*\.th", path.name)
    return _ENCODERS.get(found[1]) if found else None


def vocabulary_files(beside: Path, given: str | None) -> tuple[Path, ...]:
    """Those that are there. The official repository has the verbs in `data` and the tags in a folder inside it."""
    folder = Path(given).expanduser() if given else beside
    if not folder.is_dir():
        raise InputError(folder, "there is no such folder.", f"Give --vocabulary the folder with {LABELS} or {VERBS}.")
    own, named = _labels_in(beside), _labels_in(folder)
    # Lists of tags are mostly of one length, so the wrong one would load, and make a good model seem a bad one.
    if own and named and "$KEEP" in (tags := read_text(own).split()) and tags != read_text(named).split():
        remedy = f"If the first is its own, copy {VERBS} beside the model and leave out --vocabulary. If not, move it."
        raise InputError(own, f"these tags lie beside the model, and --vocabulary gives others in {named}.", remedy)
    above = [folder.resolve().parent] if given else []
    return tuple(filter(None, [named or own, _first_file(VERBS, [folder, *above, beside])]))


def _labels_in(folder: Path) -> Path | None:
    """The official training writes them into `vocabulary`, beside its checkpoints."""
    return _first_file(LABELS, [folder, folder / "vocabulary", folder / "output_vocabulary"])


def _first_file(name: str, folders: list[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def read_verbs(path: Path) -> dict[str, str]:
    """From lines such as `go_goes:VB_VBZ`. Of two for one word and pair of forms, the first counts."""
    verbs: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        words, _, forms = line.strip().partition(":")
        if words.count("_") == forms.count("_") == 1:
            word, result = words.split("_")
            verbs.setdefault(f"{word}_{forms}", result)
        elif line.strip():
            raise InputError(path, "expected two words and their forms.", "A line reads `go_goes:VB_VBZ`.", number)
    if not verbs:
        raise InputError(path, "this table of verb forms is empty.", "Download it again.")
    return verbs
