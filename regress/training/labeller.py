"""Compress a Hugging Face encoder into a folder that transformers loads or, in int8, that ONNX Runtime does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from regress.errors import InputError
from regress.files import replacing
from regress.models import int8
from regress.models.huggingface.networks import loading
from regress.models.huggingface.opening import labeller, load_any, padded_encoder, probe_rows
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.protocols import Profile
from regress.models.weight_files import find_state, read_payload
from regress.outputs import try_writing
from regress.running.options import ModelOptions
from regress.running.sources import Location
from regress.tasks import TASKS
from regress.training.job import Job, Request, accuracies
from regress.training.loop import Epoch, Schedule
from regress.training.onnx_int8 import require_onnx, write_int8
from regress.training.pruning import Compression, drop_top_layers, prune_weights

SCHEDULE = Schedule(epochs=3, batch_tokens=1024, learning_rate=5e-5, warmup=0.1, weight_decay=0.01)


def compress_labeller(
    location: Location, output: Path, steps: Compression, retraining: Request | None, options: ModelOptions
) -> Epoch | None:
    if steps.int8:
        require_onnx(location.name)
    with _new_folder(output) as folder:
        with loading(location.name):
            state = find_state(read_payload(location.path), location.name) if location.path.is_file() else None
            network, head, _ = load_any(location, "auto", None, state)
            tokenizer = Tokenizer(location, network.config, options.max_length, split_words=head == "tagger")
        if head not in ("classifier", "tagger") or any(map(int8.is_dynamic_int8, network.modules())):
            problem = "of Hugging Face models, only unquantized sequence and token classifiers can be compressed."
            raise InputError(location.name, problem, "Compress it with another tool, and compare the result here.")
        stored_as = network.dtype
        network.float()
        if steps.drop_layers:
            drop_top_layers(network, steps.drop_layers)
        if steps.sparsity:
            prune_weights(network.base_model, steps.sparsity)

        best = job = None
        if retraining:
            job = Job(retraining, "tagging" if head == "tagger" else "classification", SCHEDULE)
            job.record |= {"of": location.hash, "compression": asdict(steps), "label_map": options.label_map}
            examples = job.start()
            job.announce(network, options.max_length, f"{len(examples):,} examples")
            pad_id = getattr(network.config, "pad_token_id", None)
            learner = _Learner(network, tokenizer, job, options.label_map, location.name)
            best = job.fit(learner, examples, lambda: accuracies(learner, job.dev))
            network.config.pad_token_id = pad_id  # a decoder that had none was given one

        network.cpu().eval()
        with loading(location.name):
            tokenizer.as_saved().save_pretrained(folder)
            if steps.int8:
                write_int8(network, tokenizer, head == "tagger", folder)
            else:
                network.to(stored_as).save_pretrained(folder)
    if job:
        job.finish()
    return best


@contextmanager
def _new_folder(output: Path) -> Iterator[Path]:
    """A folder that appears at `output` whole, or not at all."""
    with replacing(output) as folder:
        if output.exists() and not (output.is_dir() and not any(output.iterdir())):
            raise InputError(output, "this already exists.", "Give -o the name of a new folder, or delete this one.")
        try_writing(folder)
        yield folder


class _Learner(nn.Module):
    """A classifier or a tagger for the training loop. It reads its inputs just as it does when it is judged."""

    def __init__(self, network: Any, tokenizer: Tokenizer, job: Job, label_map: dict[str, str], name: str) -> None:
        super().__init__()
        self.network = network.eval()
        self.task = job.data.task
        probe = probe_rows(tokenizer, self.task == "tagging")
        self.encoder = padded_encoder(network, probe)
        with torch.no_grad():
            self.encoder.allow_padding_if_harmless(probe, network.dtype)
        profile = Profile(kind="huggingface")
        self.staged = labeller(self.encoder, tokenizer, profile, network.config, self.task == "tagging", name)
        profile.labels = _as_in_gold(profile.labels, job, label_map)
        self.ids = {label: number for number, label in enumerate(profile.labels)}
        self.length = self.staged.length

    def predict_batch(self, inputs: Sequence[Any]) -> tuple[list[Any], list[float]]:
        answers = self.staged.run(self.staged.prepare(inputs))
        return [answer.output for answer in answers], [answer.confidence or 0.0 for answer in answers]

    def loss(self, inputs: Sequence[Any], golds: Sequence[Any]) -> Tensor:
        arrays, has_piece = self.staged.prepare(inputs)
        if self.task == "tagging":
            pairs = zip(golds, has_piece, strict=True)
            golds = [tag for tags, seen in pairs for tag, is_seen in zip(tags, seen, strict=True) if is_seen]
        if not golds:
            return torch.zeros((), device=self.network.device, requires_grad=True)
        ids = torch.tensor([self.ids[label] for label in golds], device=self.network.device)
        return nn.functional.cross_entropy(self.encoder.logits(arrays), ids)


def _as_in_gold(own: tuple[str, ...], job: Job, label_map: dict[str, str]) -> tuple[str, ...]:
    """The model's labels under gold's names, matched as the gate matches them: by name, or else as indexes."""
    task, examples = TASKS[job.data.task], job.data.examples
    if task.name == "tagging":
        names, gold = task.rename_labels(own, label_map), {tag for example in examples for tag in example.gold}
    else:
        names, gold = tuple(task.rename_labels(label, label_map) for label in own), {one.gold for one in examples}
    by_lower_case = {label.lower(): label for label in gold}
    matched = tuple(name if name in gold else by_lower_case.get(name.lower(), name) for name in names)
    indexes = tuple(map(str, range(len(own))))
    if gold <= set(matched):
        return matched
    if gold <= set(indexes) and gold.isdisjoint(matched):
        return indexes
    problem = f"the model has no label for {', '.join(sorted(gold - set(matched))[:5])}. It has {', '.join(own[:10])}."
    raise InputError(job.data.path, problem, "Say which is which with `--label-map MODEL_LABEL=GOLD_LABEL`.")
