"""Our GECToR inference beside the `gector` package's, on the same weights, in turns.

    pip install --no-deps gector
    python benchmarks/gector_speed.py MODEL.pt --sentences conll14/test.src.txt

MODEL.pt is a RoBERTa corrector from `regress train`. Its weights are put into the package's model, whose
`save_pretrained` writes the folder that regress then loads. Tags that the package lacks are switched off in both.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import gector
import torch
from transformers import AutoTokenizer

import regress
from regress.models.checkpoint import read_weights
from regress.models.gector.tags import UNKNOWN
from regress.training.gector import DEFAULT_ENCODER

MAX_LENGTH = 80  # as in the package's recipes; its default is 128
# The nearest of the package's tags. Those for verbs would need its table.
NEAREST = {
    UNKNOWN: "<OOV>",
    "$INFLECT_NNS": "$TRANSFORM_AGREEMENT_PLURAL",
    "$INFLECT_NN": "$TRANSFORM_AGREEMENT_SINGULAR",
}


def package_model(saved: dict, encoder: str, folder: Path) -> tuple:
    tags = [*(NEAREST.get(tag, tag) for tag in saved["config"]["tags"]), "<PAD>"]
    ids = {tag: number for number, tag in enumerate(tags)}
    model = gector.GECToR(gector.GECToRConfig(model_id=encoder, id2label=dict(enumerate(tags)), label2id=ids))
    tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
    tokenizer.add_special_tokens({"additional_special_tokens": ["$START"]})

    prefixes = {"encoder.pretrained.network": "bert", "tag_head": "label_proj_layer", "detection_head": "d_proj_layer"}
    weights = {
        name.replace(ours, theirs): value
        for name, value in saved["weights"].items()
        for ours, theirs in prefixes.items()
        if name.startswith(ours)
    }
    table = weights["bert.embeddings.word_embeddings.weight"]
    weights["bert.embeddings.word_embeddings.weight"] = torch.cat([table, table[[tokenizer.cls_token_id]]])
    lacking = [number for tag, number in ids.items() if tag.startswith(("$INFLECT", "$TRANSFORM_CASE_UPPER_"))]
    weights["label_proj_layer.bias"][lacking] = -1e4
    model.load_state_dict(weights)

    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    model.config.max_length = MAX_LENGTH  # only now, as transformers 5 will not save it
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"max_length": MAX_LENGTH}))
    return model.eval(), tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sentences", type=Path, required=True, help="tokenised, one on a line")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the one that the model was trained from")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--each", type=int, default=32, help="sentences in a turn")
    arguments = parser.parse_args()
    lines = [" ".join(line.split()) for line in arguments.sentences.read_text().splitlines()]
    count = arguments.turns * arguments.each
    texts = lines[:: max(1, len(lines) // count)][:count]

    saved = read_weights(arguments.model)
    thresholds = saved["config"]["thresholds"]
    with tempfile.TemporaryDirectory() as folder:
        theirs, tokenizer = package_model(saved, arguments.encoder, Path(folder))
        ours = regress.load(folder, device="cpu", **thresholds)

    def package(batch: list[str]) -> list[str]:
        settings = thresholds["keep_confidence"], thresholds["min_error_probability"]
        with contextlib.redirect_stdout(io.StringIO()):
            return gector.predict(theirs, tokenizer, batch, {}, {}, *settings)

    tools = {"regress": ours.predict, "gector": package}
    seconds, outputs = {name: [] for name in tools}, {name: [] for name in tools}
    for predict in tools.values():
        predict(texts[:1])
    for turn in range(arguments.turns):
        for name in sorted(tools, reverse=turn % 2 == 1):
            started = time.perf_counter()
            outputs[name] += tools[name](texts[turn :: arguments.turns])
            seconds[name].append(time.perf_counter() - started)

    words = sum(len(text.split()) for text in texts)
    for name, taken in seconds.items():
        print(f"{name}: {sum(taken):.1f} s, {words / sum(taken):.0f} words a second")
    ratios = ", ".join(f"{slow / fast:.2f}" for fast, slow in zip(*seconds.values(), strict=True))
    print(f"Ratio {sum(seconds['gector']) / sum(seconds['regress']):.2f} (by turn: {ratios})")
    same = sum(one == other for one, other in zip(*outputs.values(), strict=True))
    edited = sum(output not in texts for output in outputs["gector"])
    print(f"{same} of {len(texts)} outputs are the same; {edited} were edited. {torch.get_num_threads()} thread(s).")


if __name__ == "__main__":
    main()
