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
    places = {
        LABELS: [folder, folder / "output_vocabulary"],
        VERBS: [folder, folder.resolve().parent] if given else [folder],
    }
    found = (next((place / name for place in places[name] if (place / name).is_file()), None) for name in places)
    return tuple(filter(None, found))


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
