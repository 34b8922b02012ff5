from pathlib import Path

import pytest

from regress.patching.portable import pack, unpack
from regress.running.gector_files import LABELS, VERBS
from regress.running.options import ModelOptions
from regress.running.sources import locate
from tests.helpers import write


def moved(source, **given):
    options = ModelOptions(**given)
    name, options, files = pack(locate(source, options), options, "0")
    for inside, file in files.items():
        write(Path("unpacked", inside), file.read_text())
    return unpack(name, options, files, Path("unpacked").joinpath)[0]


@pytest.mark.parametrize("labels", ["run/vocabulary", "data", "data/output_vocabulary"])
def test_a_corrector_keeps_the_tags_and_verbs_that_it_was_tuned_with(labels):
    for name in ("run/best.th", f"run/{VERBS}", f"{labels}/{LABELS}", f"data/{VERBS}"):
        write(name, name)

    location = moved("run/best.th", vocabulary="data")

    assert [file.read_text() for file in location.contents] == ["run/best.th", f"{labels}/{LABELS}", f"data/{VERBS}"]


def test_a_factorys_folder_keeps_its_name():
    write("models/v2-uncased/weights", "")

    assert moved("models/v2-uncased", factory="own:load").path.name == "v2-uncased"
