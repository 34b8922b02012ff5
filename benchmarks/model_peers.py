"""What a user could run instead of regress. Each function loads a model and gives a function from inputs to outputs."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from model_cases import PROMPT, Case

from regress.running.plan import plan_batches

Predict = Callable[[list[Any]], list[Any]]


def _first_pieces(word_ids: list[int | None]) -> list[int]:
    return [place for place, word in enumerate(word_ids) if word is not None and word_ids[place - 1] != word]


def pipeline(case: Case, device: torch.device, batch_size: int) -> Predict:
    task = "token-classification" if case.kind == "tagger" else "text-classification"
    run = transformers.pipeline(task, str(case.folder), device=device, batch_size=batch_size)

    def tag(inputs: list[Any]) -> list[Any]:
        sentences = [list(words) for words in inputs]
        encoded = run.tokenizer(sentences, is_split_into_words=True)
        results = run(sentences, is_split_into_words=True, ignore_labels=[])
        tags = [{piece["index"]: piece["entity"] for piece in pieces} for pieces in results]
        return [tuple(row.get(place) for place in _first_pieces(encoded.word_ids(n))) for n, row in enumerate(tags)]

    return tag if case.kind == "tagger" else lambda inputs: [result["label"] for result in run(inputs)]


def export_onnx(case: Case, path: Path) -> Path:
    """With the fusions of ONNX Runtime's own optimizer for transformers."""
    from onnxruntime.transformers.optimizer import optimize_model

    auto = "AutoModelForTokenClassification" if case.kind == "tagger" else "AutoModelForSequenceClassification"
    network = getattr(transformers, auto).from_pretrained(case.folder, attn_implementation="eager")
    names = ["input_ids", "attention_mask"]
    example = (torch.ones(2, 5, dtype=torch.long), torch.ones(2, 5, dtype=torch.long).tril(3))
    axes = {name: {0: "batch", 1: "length"} for name in names}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, example, path, input_names=names, dynamic_axes=axes, dynamo=False)
    optimize_model(
        str(path), num_heads=network.config.num_attention_heads, hidden_size=network.config.hidden_size, opt_level=0
    ).save_model_to_file(str(path))
    return path


def onnx_runtime(case: Case, export: Path, token_budget: int) -> Predict:
    """Sorted by length, in batches under a token budget."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(export, settings, providers=["CPUExecutionProvider"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(case.folder)
    labels = transformers.AutoConfig.from_pretrained(case.folder).id2label
    is_tagger = case.kind == "tagger"

    def predict(inputs: list[Any]) -> list[Any]:
        encoded = tokenizer([list(item) if is_tagger else item for item in inputs], is_split_into_words=is_tagger)
        outputs = {}
        for batch in plan_batches([len(ids) for ids in encoded.input_ids], token_budget):
            padded = tokenizer.pad({"input_ids": [encoded.input_ids[index] for index in batch]}, return_tensors="np")
            for index, best in zip(batch, session.run(None, dict(padded))[0].argmax(axis=-1).tolist(), strict=True):
                places = _first_pieces(encoded.word_ids(index)) if is_tagger else None
                outputs[index] = labels[best] if places is None else tuple(labels[best[place]] for place in places)
        return [outputs[index] for index in range(len(inputs))]

    return predict


def generate(case: Case, device: torch.device, batch_size: int) -> Predict:
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(case.folder).to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(case.folder)

    def predict(inputs: list[Any]) -> list[Any]:
        outputs = []
        for start in range(0, len(inputs), batch_size):
            prompts = [PROMPT.format(input=text) for text in inputs[start : start + batch_size]]
            batch = tokenizer(prompts, padding=True, return_tensors="pt").to(device)
            written = network.generate(**batch, do_sample=False, max_new_tokens=case.new_tokens)
            outputs += tokenizer.batch_decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return [text.strip() for text in outputs]

    return predict


def ctranslate2(case: Case, folder: Path, batch_size: int) -> Predict:
    import ctranslate2

    ctranslate2.converters.TransformersConverter(str(case.folder)).convert(str(folder), force=True)
    translator = ctranslate2.Translator(str(folder), compute_type="float32", intra_threads=torch.get_num_threads())
    tokenizer = transformers.AutoTokenizer.from_pretrained(case.folder)

    def predict(inputs: list[Any]) -> list[Any]:
        encoded = tokenizer([PROMPT.format(input=text) for text in inputs])
        results = translator.translate_batch(
            [encoded.tokens(index) for index in range(len(inputs))],
            max_batch_size=batch_size,
            beam_size=1,
            min_decoding_length=0,
            max_decoding_length=case.new_tokens,
        )
        written = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        texts = tokenizer.batch_decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return [text.strip() for text in texts]

    return predict
