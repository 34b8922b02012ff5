import argparse
import warnings
from itertools import product
from pathlib import Path

import pytest
import torch
from torch.utils.serialization import config

import regress
from regress.errors import InputError
from regress.models.checkpoint import FORMAT_KEY, from_checkpoint, is_checkpoint, read_weights
from tests.models.checkpoints import saved
from tests.models.parsers import SENTENCES, random_parser

CPU = torch.device("cpu")


@pytest.fixture
def path(tmp_path: Path) -> Path:
    saved(random_parser(), tmp_path / "model.pt", seed=0)
    return tmp_path / "model.pt"


def test_a_loaded_parser_predicts_as_the_saved_one_did(path):
    payload = read_weights(path)
    assert is_checkpoint(payload)
    assert from_checkpoint(payload, path, CPU).predict_batch(SENTENCES) == random_parser().predict_batch(SENTENCES)


@pytest.mark.parametrize("batch_tokens", [1, 20, 64, 100_000])
def test_a_checkpoint_gives_the_same_trees_at_any_batch_size(path, batch_tokens):
    trees = regress.load(path, device="cpu", batch_tokens=batch_tokens).predict(SENTENCES)
    assert trees == random_parser().predict_batch(SENTENCES)[0]


def test_loading_leaves_the_callers_random_numbers_alone(path):
    before = torch.get_rng_state()
    from_checkpoint(read_weights(path), path, CPU)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("payload", [{"weight": torch.ones(1)}, {"format": 1}, [FORMAT_KEY], torch.ones(1), None])
def test_other_contents_are_not_checkpoints(payload):
    assert not is_checkpoint(payload)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda payload: payload.update({FORMAT_KEY: 2}), r"(?s)has format 2.*Upgrade"),
        (lambda payload: payload.update({FORMAT_KEY: "1"}), "format version"),
        (lambda payload: payload.update(arch="oracle"), "architecture `oracle`"),
        (lambda payload: payload.pop("config"), "configuration is damaged"),
        (lambda payload: payload["config"]["sizes"].update(heads=4), "unknown field `heads`"),
        (lambda payload: payload["config"]["sizes"].update(arc=-1), "configuration is damaged"),
        (lambda payload: payload["config"].update(labels=("root",)), "size mismatch for label_form"),
        (lambda payload: payload["weights"].pop("arc_form.bias"), "Missing.*arc_form.bias"),
        (lambda payload: payload["weights"].update(extra=torch.ones(1)), "Unexpected.*extra"),
        (lambda payload: payload.update(weights=[]), "weights do not fit"),
    ],
)
def test_a_checkpoint_that_does_not_add_up_is_refused(path, damage, message):
    payload = read_weights(path)
    damage(payload)
    torch.save(payload, path)
    with pytest.raises(InputError, match=message):
        from_checkpoint(read_weights(path), path, CPU)


@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=r"model\.pt: .*truncated"):
        read_weights(path)


def test_no_flipped_bit_changes_a_weight_unnoticed(path):
    """In the weights, and in the archive's entry for them, which no checksum covers."""
    weights = torch.arange(4.0)
    torch.save(weights, path)
    content, refused = path.read_bytes(), 0
    start, entry = content.index(weights.numpy().tobytes()), content.rindex(b"model/data/0") - 46
    for place, bit in product([*range(start, start + 16), *range(entry, entry + 46)], range(8)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :])
        try:
            assert read_weights(path).equal(weights)
        except InputError:
            refused += 1
    assert refused > 16 * 8


def test_weights_that_were_saved_without_checksums_load(path):
    with config.patch("save.compute_crc32", False):
        torch.save(torch.ones(3), path)
    assert read_weights(path).tolist() == [1, 1, 1]


def test_a_git_lfs_pointer_is_named(path):
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n")
    with pytest.raises(InputError, match="git lfs pull"):
        read_weights(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.pt: there is no such file"):
        read_weights(tmp_path / "gone.pt")


@pytest.mark.parametrize("as_archive", [True, False])
def test_a_file_that_needs_a_class_is_refused_whatever_the_environment_says(path, monkeypatch, as_archive):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    torch.save({"options": argparse.Namespace()}, path, _use_new_zipfile_serialization=as_archive)
    with pytest.raises(InputError, match=r"(?s)needs `argparse\.Namespace`.*state_dict"):
        read_weights(path)


def test_a_torchscript_archive_is_named(path):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)).save(path)
    with pytest.raises(InputError, match="TorchScript"):
        read_weights(path)
