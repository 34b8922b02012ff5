"""Compress a Hugging Face encoder into a folder that transformers loads or, in int8, that ONNX Runtime does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from regress.errors import InputError, RegressError
from regress.files import replacing
from regress.models import int8
from regress.models.huggingface.networks import loading, quietly, reason_for
from regress.models.huggingface.opening import load_any
from regress.models.huggingface.tokenizing import Tokenizer
from regress.models.weight_files import find_state, read_payload
from regress.outputs import try_writing
from regress.running.options import ModelOptions
from regress.running.sources import Location
from regress.training.job import Job, Request, accuracies
from regress.training.labeller_loss import LabellerLearner
from regress.training.loop import Epoch, Schedule
from regress.training.onnx_int8 import require_onnx, write_int8
from regress.training.pruning import Compression, prune_weights, shallower_network

SCHEDULE = Schedule(epochs=3, batch_tokens=1024, learning_rate=5e-5, warmup=0.1, weight_decay=0.01)


def compress_labeller(
    location: Location,
    output: Path,
    steps: Compression,
    retraining: Request | None,
    options: ModelOptions,
    task: str | None,
) -> Epoch | None:
    if steps.int8:
        require_onnx(location.name)
    with _new_folder(output) as folder:
        network, tokenizer, per_token = _load(location, options, task)
        stored_as = network.dtype
        network = shallower_network(network, steps.drop_layers) if steps.drop_layers else network.float()
        if steps.sparsity:
            prune_weights(network.base_model, steps.sparsity)

        best = job = None
        if retraining:
            job = Job(retraining, "tagging" if per_token else "classification", SCHEDULE)
            job.record |= {"of": location.hash, "compression": asdict(steps), "label_map": options.label_map}
            best = _retrain(network, tokenizer, job, options, location.name)

        network.cpu().eval()
        with _saving():
            if steps.int8:
                write_int8(network, tokenizer, per_token, folder, location.name)
            else:
                network.to(stored_as).save_pretrained(folder)
            tokenizer.as_saved().save_pretrained(folder)
    if job:
        job.finish()
    return best


def _load(location: Location, options: ModelOptions, task: str | None) -> tuple[Any, Tokenizer, bool]:
    """The network, its tokenizer, and whether it is a tagger."""
    with loading(location.name):
        state = find_state(read_payload(location.path), location.name) if location.path.is_file() else None
        network, head, _ = load_any(location, "auto", task, state)
        if head not in ("classifier", "tagger") or any(map(int8.is_dynamic_int8, network.modules())):
            problem = "of Hugging Face models, only unquantized sequence and token classifiers can be compressed."
            raise InputError(location.name, problem, "Compress it with another tool, and compare the result here.")
        per_token = head == "tagger"
        return network, Tokenizer(location, network.config, options.max_length, split_words=per_token), per_token


def _retrain(network: Any, tokenizer: Tokenizer, job: Job, options: ModelOptions, name: str) -> Epoch:
    examples, pad_id = job.start(), getattr(network.config, "pad_token_id", None)
    learner = LabellerLearner(network.to(job.device), tokenizer, job.data, options.label_map, name)
    job.announce(network, options.max_length, f"{len(examples):,} examples")
    best = job.fit(learner, examples, lambda: accuracies(learner, job.dev))
    network.config.pad_token_id = pad_id  # a decoder that had none was given one
    return best


@contextmanager
def _saving() -> Iterator[None]:
    try:
        with quietly():
            yield
    except (RegressError, OSError):
        raise
    except Exception as error:  # on a full disk, safetensors, tokenizers and onnx do not raise OSError
        raise OSError(reason_for(error)) from error


@contextmanager
def _new_folder(output: Path) -> Iterator[Path]:
    """A folder that appears at `output` whole, or not at all. It may take the place of an empty one."""
    with replacing(output) as folder:
        if output.exists():
            if not output.is_dir() or any(output.iterdir()):
                remedy = "Give -o the name of a new folder, or delete this one."
                raise InputError(output, "this already exists.", remedy)
            output.rmdir()  # now, as one that cannot be replaced, such as a mount point, would waste the work
        try_writing(folder)
        yield folder
