"""Time regress on Hugging Face models beside what a user could run instead, in fp32, and compare the predictions.

    python benchmarks/model_speed.py --data DIR         real models from the hub, on the corpora under DIR
    python benchmarks/model_speed.py --device cuda      random weights of the same sizes, with no network
    python benchmarks/model_speed.py --data DIR gate    a whole `regress compare` with the old side cached

On the CPU it needs `pip install onnx onnxruntime ctranslate2`. Loading is not timed, except in `gate`.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import click
import model_peers as peers
import torch
import transformers
from model_cases import NAMES, NER_SUITE, PROMPT, SMALL_TAGGER, TAGGER, Case, make_case
from timing import timed

import regress
from regress.models.huggingface.fast_linear import speed_up_linears
from regress.running.devices import choose_device, describe, exact_inference
from regress.running.hub import download
from regress.tasks.suite import load_suite

ONNX_BUDGETS = (512, 2048)


def ceiling(device: torch.device) -> float:
    """The most fp32 operations a second that a large linear layer reaches, through torch's default or oneDNN."""
    rates = []
    for rows in (512, 1024, 2048) if device.type == "cpu" else (65_536,):
        plain, packed = (torch.nn.Linear(3072, 768, device=device) for _ in range(2))
        speed_up_linears(packed, decodes=False)
        inputs = torch.randn(rows, 3072, device=device)
        for layer in (plain, packed):
            seconds = min(timed(lambda: layer(inputs)[0, 0].item())[0] for _ in range(8))  # noqa: B023
            rates.append(2 * rows * 3072 * 768 / seconds)
    return max(rates)


def operations_in_linears(predict: peers.Predict, inputs: list[Any]) -> int:
    """Those that really ran. Attention's own products are left out, so the share of the ceiling is understated."""
    counts = []

    def count(module: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> None:
        if isinstance(module, torch.nn.Linear):
            counts.append(2 * arguments[0].numel() * module.out_features)

    with torch.nn.modules.module.register_module_forward_pre_hook(count):
        predict(inputs)
    return sum(counts)


def contenders(case: Case, device: torch.device, scratch: Path) -> dict[str, peers.Predict]:
    options = {"prompt": PROMPT, "max_new_tokens": case.new_tokens} if case.kind == "seq2seq" else {}
    found = {"regress": regress.load(case.folder, device=str(device), **options).predict}
    on_cpu = device.type == "cpu"
    if case.kind == "seq2seq":
        found["generate, batches of 32"] = peers.generate(case, device, 32)
        if on_cpu:
            found["CTranslate2, batches of 64"] = peers.ctranslate2(case, scratch / "ctranslate2", 64)
        return found
    for size in (1,) if on_cpu else (1, 8, 32, 128, 512):
        found[f"pipeline, batches of {size}"] = peers.pipeline(case, device, size)
    if on_cpu:
        export = peers.export_onnx(case, scratch / "model.onnx")
        for budget in ONNX_BUDGETS:
            found[f"ONNX Runtime, sorted, {budget} tokens"] = peers.onnx_runtime(case, export, budget)
    return found


def time_case(name: str, case: Case, device: torch.device, repeats: int, scratch: Path) -> None:
    runners = contenders(case, device, scratch)
    operations = operations_in_linears(runners["regress"], case.inputs)
    seconds, outputs, rate = dict.fromkeys(runners, float("inf")), {}, 0.0
    for predict in runners.values():
        predict(case.inputs[:2])
    for _ in range(repeats):  # in turn, so that a slow spell of the machine falls on all alike
        rate = max(rate, ceiling(device))
        for runner, predict in runners.items():
            took, outputs[runner] = timed(predict, case.inputs)  # Python objects, so a GPU has finished
            seconds[runner] = min(seconds[runner], took)

    share = operations / seconds["regress"] / rate
    click.echo(f"\n{name}: {len(case.inputs)} inputs; regress reaches {share:.0%} of {rate / 1e9:,.0f} GFLOP/s")
    for runner, took in seconds.items():
        differing = sum(ours != theirs for ours, theirs in zip(outputs["regress"], outputs[runner], strict=True))
        click.echo(f"  {runner:<36}{took:8.2f} s{took / seconds['regress']:7.2f}x   {differing} outputs differ")


def time_gate(data: Path, device: torch.device, scratch: Path) -> None:
    """regress as a process, imports and reports included. Of ONNX Runtime, only loading and predicting count."""
    suite = data / NER_SUITE
    inputs = load_suite(suite).inputs
    cases = [Case("tagger", download(name, True)[0], inputs) for name in (TAGGER, SMALL_TAGGER)]
    environment = os.environ | {"REGRESS_CACHE_DIR": str(scratch / "cache")}

    def run(*arguments: object) -> None:
        command = [sys.executable, "-c", "from regress.cli import main; main()", *arguments]
        flags = ["--suite", suite.resolve(), "--device", device]
        done = subprocess.run(list(map(str, command + flags)), env=environment, cwd=scratch, capture_output=True)
        if done.returncode not in (0, 1):
            raise click.ClickException(done.stderr.decode())

    def run_onnx(case: Case, export: Path) -> None:
        peers.onnx_runtime(case, export, ONNX_BUDGETS[0])(inputs)

    first = timed(run, "predict", cases[0].folder, "-o", "old.jsonl")[0]
    cached = timed(run, "compare", *(case.folder for case in cases))[0]
    old, new = (timed(run_onnx, case, peers.export_onnx(case, scratch / "model.onnx"))[0] for case in cases)
    click.echo(f"\ngate: {len(inputs)} sentences, {TAGGER} (old) against {SMALL_TAGGER} (new)")
    click.echo(f"  regress predict, old              {first:8.2f} s")
    click.echo(f"  regress compare, old cached       {cached:8.2f} s")
    click.echo(
        f"  ONNX Runtime, both                {old + new:8.2f} s{(old + new) / cached:7.2f}x   ({old:.2f} + {new:.2f})"
    )


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice([*NAMES, "gate"]))
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--device", "device_name", default="cpu")
@click.option("--sentences", type=int, help="In each case. By default 300, or 10,000 on a GPU.")
@click.option("--repeats", default=2, help="The best time of so many counts.")
def main(cases: tuple[str, ...], data: Path | None, device_name: str, sentences: int | None, repeats: int) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", message=".*were cut to fit")
    device = choose_device(device_name)
    click.echo(f"{describe(device)}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder, exact_inference():
        for name in cases or NAMES:
            if name != "gate":
                case = make_case(name, sentences or (300 if device.type == "cpu" else 10_000), data, Path(folder))
                time_case(name, case, device, repeats, Path(folder))
            elif data:
                time_gate(data, device, Path(folder))
            else:
                raise click.UsageError("`gate` needs --data.")


if __name__ == "__main__":
    main()
