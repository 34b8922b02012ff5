"""The GPU path: checked against the CPU where there is a GPU, and through the `meta` device anywhere."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import regress
from regress.models.candidates import Proposal
from regress.models.generators.network_steps import CausalSteps
from regress.models.generators.t5_steps import T5Steps
from regress.models.labellers.building import probe_rows
from regress.models.labellers.packed_bert import PackedBert
from regress.models.labellers.padded_encoder import PaddedEncoder
from regress.models.parsers.lstm_encoder import Lstm
from regress.training.gector_loss import Learner, Teacher
from regress.training.pruning import prune_weights
from tests.models import correctors, tiny

TEXTS = tiny.texts(12)
MODELS = [
    *[(head, family) for head in ("classifier", "tagger") for family in ("bert", "roberta", "convbert")],
    *[("writer", family) for family in ("t5", "bart", "llama")],
]
pytestmark = pytest.mark.filterwarnings("ignore:.*were cut to fit")


def saved(head, family, folder):
    network = tiny.writer(family) if head == "writer" else tiny.network(head, family)
    if head == "writer":
        network.generation_config.update(max_new_tokens=8, repetition_penalty=1.2)
    return tiny.save(network, folder)


@pytest.mark.parametrize(("head", "family"), MODELS)
def test_no_tensor_is_made_on_the_default_device(head, family, tmp_path):
    model = regress.load(saved(head, family, tmp_path), device="cpu", prompt="{input}")._model
    inputs = [text.split() for text in TEXTS] if head == "tagger" else TEXTS
    expected = model.run(model.prepare(inputs))

    with torch.device("meta"):
        assert model.run(model.prepare(inputs)) == expected


class Transfers(TorchDispatchMode):
    """Counts copies from the CPU to `meta`, and fails on any other operation that mixes the two."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        tensors = [leaf for leaf in torch.utils._pytree.tree_leaves(args) if torch.is_tensor(leaf) and leaf.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, f"{operation} mixes devices"
        self.count += operation is torch.ops.aten._to_copy.default and args[0].is_cpu and result.is_meta
        return result


@pytest.mark.parametrize("is_packed", [True, False])
def test_an_encoder_sends_a_batch_in_two_transfers_and_reads_nothing_back(is_packed, tmp_path):
    """Reading any value of a tensor on `meta` raises, so this also shows that there is no synchronisation."""
    rows = 20 * probe_rows(regress.load(saved("tagger", "bert", tmp_path))._model.tokenizer, per_token=True)
    network = tiny.network("tagger").to("meta")
    padded = PaddedEncoder(lambda fields: network(fields["input_ids"]).logits, network.device, tiny.PAD)
    encoder = PackedBert(network, per_token=True) if is_packed else padded

    with torch.no_grad(), Transfers() as transfers:
        logits = encoder.logits(encoder.prepare(rows))
    assert (logits.shape[0], transfers.count) == (sum(len(row.picks) for row in rows), 2)


@pytest.mark.parametrize(("steps_class", "family"), [(T5Steps, "t5"), (CausalSteps, "llama")])
def test_decoding_steps_keep_to_the_networks_device(steps_class, family):
    network = tiny.writer(family)
    network.set_attn_implementation("eager")  # for SDPA, transformers reads each mask to see if it can drop it
    tokens = torch.zeros(3, dtype=torch.long, device="meta")
    network.to("meta")

    with torch.no_grad(), Transfers() as transfers:
        steps = steps_class(network, [[4, 5, 6], [7, 8], [9]])
        steps.first()
        steps.next(tokens)
        steps.keep(np.array([0, 2]))
        logits = steps.next(tokens[:2])
    assert (logits.shape, transfers.count) == ((2, len(tiny.PIECES)), 2)


def test_the_masks_of_t5_start_where_cuda_needs_them_to(monkeypatch):
    """torch pads a mask whose strides do not suit its fused kernel, but does not look at where the mask starts."""
    offsets = []

    def attend(queries, keys, values, mask, **settings):
        offsets.append(mask.storage_offset())
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, **settings)

    monkeypatch.setattr("regress.models.generators.t5_steps.scaled_dot_product_attention", attend)
    with torch.no_grad():
        steps = T5Steps(tiny.writer("t5"), [[4, 5, 6], [7]])
        steps.next(steps.first().argmax(dim=1))
    assert set(offsets) == {0}


def test_an_lstm_stays_out_of_mixed_precision(monkeypatch):
    seen = []

    def lstm(inputs, *rest, plain=torch._VF.lstm):
        seen.append((inputs.dtype, torch.is_autocast_enabled("cuda")))
        return plain(inputs, *rest)

    monkeypatch.setattr(torch._VF, "lstm", lstm)
    torch.set_autocast_enabled("cuda", True)  # `torch.autocast` declines to where there is no GPU
    try:
        Lstm(4, 3)(torch.ones(2, 5, 4, dtype=torch.bfloat16))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [(torch.float32, False)]


def test_a_corrector_makes_no_tensor_on_the_default_device(tmp_path):
    model, inputs = correctors.corrector(tmp_path), [tuple(text.split()) for text in TEXTS]

    def answers():
        proposals = [Proposal("k-best", 3), Proposal("dropout", 3, p=0.1)]
        return model.predict_batch(inputs), [model.propose(inputs, proposal) for proposal in proposals]

    expected = answers()
    with torch.device("meta"):
        assert answers() == expected


def test_a_pruned_corrector_learns_on_its_own_device_and_reads_nothing_back(tmp_path):
    model, inputs = correctors.corrector(tmp_path), [tuple(text.split()) for text in TEXTS]
    teacher = Teacher(correctors.corrector(tmp_path), None)
    teacher.read(inputs)
    learner = Learner(model, teacher).to("meta")
    prune_weights(model.encoder, 0.0)
    with Transfers():
        learner.loss(inputs, [["$DELETE"] * (len(words) + 1) for words in inputs]).backward()
    assert model.tag_head.weight.grad.is_meta


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("head", "family"), MODELS)
def test_the_gpu_agrees_with_the_cpu(head, family, tmp_path):
    folder = saved(head, family, tmp_path)
    on_cpu, on_gpu = (regress.load(folder, device=device, prompt="{input}") for device in ("cpu", "cuda"))

    assert on_gpu._model.profile.device.startswith("cuda")
    assert on_gpu.predict(tiny.texts(200)) == on_cpu.predict(tiny.texts(200))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_on_the_gpu_is_close_to_fp32(precision, tmp_path):
    folder = saved("classifier", "bert", tmp_path)
    full, half = regress.load(folder, device="cpu"), regress.load(folder, device="cuda", precision=precision)

    assert tiny.confidences(half, TEXTS) == pytest.approx(tiny.confidences(full, TEXTS), abs=0.05)
