"""Our GECToR inference beside the `gector` package's, on the same weights, in turns.

    pip install --no-deps gector
    python benchmarks/gector_speed.py MODEL.pt --sentences conll14/test.src.txt

MODEL.pt is a RoBERTa corrector from `regress train`. Its weights are put into the package's model, whose
`save_pretrained` writes the folder that regress then loads. Tags that the package lacks are switched off in both.
"""

import contextlib
import io
import json
import tempfile
from itertools import chain
from pathlib import Path

import click
import gector
import torch
from timing import in_turns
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


@click.command(help=__doc__)
@click.argument("model", type=Path)
@click.option("--sentences", required=True, type=Path, help="Tokenised, one on a line.")
@click.option("--encoder", default=DEFAULT_ENCODER, help="The one that the model was trained from.")
@click.option("--turns", default=3, show_default=True)
@click.option("--each", default=64, show_default=True, help="Sentences in a turn.")
def main(model: Path, sentences: Path, encoder: str, turns: int, each: int) -> None:
    lines = [" ".join(line.split()) for line in sentences.read_text().splitlines()]
    count = turns * each
    texts = lines[:: max(1, len(lines) // count)][:count]

    saved = read_weights(model)
    thresholds = saved["config"]["thresholds"]
    with tempfile.TemporaryDirectory() as folder:
        theirs, tokenizer = package_model(saved, encoder, Path(folder))
        ours = regress.load(folder, device="cpu", **thresholds)

    def package(batch: list[str]) -> list[str]:
        settings = thresholds["keep_confidence"], thresholds["min_error_probability"]
        with contextlib.redirect_stdout(io.StringIO()):
            return gector.predict(theirs, tokenizer, batch, {}, {}, *settings)

    tools = {"regress": ours.predict, "gector": package}
    for predict in tools.values():
        predict(texts[:1])
    seconds, by_turn = in_turns(tools, [texts[turn::turns] for turn in range(turns)])
    outputs = {name: list(chain(*parts)) for name, parts in by_turn.items()}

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
