"""Tiny Hugging Face models with random weights, and the plain transformers code that they are held to."""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

PAD, END, UNKNOWN, START = range(4)
WORDS = "the a cat dog sat ran on under mat tree big small red and it is was very not good".split()  # noqa: SIM905
PIECES = ["<pad>", "</s>", "<unk>", "<s>", *WORDS, "##s", "##ed", "##ly", ".", ":"]
TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
LABELS = ("negative", "neutral", "positive")
POSITIONS = 40
ENDING_WORDS = [PIECES.index(word) for word in ("mat", "red", "was")]

_TOKENS = {"vocab_size": len(PIECES), "pad_token_id": PAD, "eos_token_id": END, "bos_token_id": START}
_BERT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
_BERT |= {"max_position_embeddings": POSITIONS}
_T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": PAD}
SIZES: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["bert", "roberta", "xlm-roberta", "camembert", "deberta-v2", "llama"], _BERT),
    "longformer": _BERT | {"attention_window": [4, 4]},
    "flaubert": {"emb_dim": 16, "n_layers": 2, "n_heads": 2, "pad_index": PAD},
    "electra": _BERT | {"embedding_size": 8},
    "convbert": _BERT | {"embedding_size": 16},
    "distilbert": {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32},
    "xlnet": {"d_model": 16, "n_layer": 2, "n_head": 2, "d_head": 8, "d_inner": 32},
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": POSITIONS},
    "t5": _T5,
    "mt5": _T5,
    "bart": {"d_model": 16, "max_position_embeddings": POSITIONS, "forced_eos_token_id": None}
    | {f"{half}_{size}": 2 for half in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    | {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_start_token_id": START},
}
_CLASSES = {
    "classifier": "AutoModelForSequenceClassification",
    "tagger": "AutoModelForTokenClassification",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "causal": "AutoModelForCausalLM",
    "masked": "AutoModelForMaskedLM",
}


def tokenizer(family: str = "bert", **settings: Any) -> Any:
    pieces = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(PIECES)}, unk_token="<unk>"))
    pieces.normalizer = normalizers.BertNormalizer(lowercase=False)
    pieces.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    pieces.decoder = decoders.WordPiece(cleanup=False)
    if family not in ("gpt2", "llama"):
        pieces.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>", pair="<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", START), ("</s>", END)]
        )
    names = ["input_ids", "attention_mask", *(["token_type_ids"] if family in ("bert", "electra") else [])]
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "bos_token": "<s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, model_input_names=names, **special, **settings)


def network(head: str, family: str = "bert", seed: int = 0, labels: Sequence[str] = (), **settings: Any) -> Any:
    if head in ("classifier", "tagger"):
        labels = labels or (TAGS if head == "tagger" else LABELS)
        settings = {"id2label": dict(enumerate(labels))} | settings
    config = transformers.AutoConfig.for_model(family, **(_TOKENS | SIZES[family] | settings))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = getattr(transformers, _CLASSES[head]).from_config(config).eval()
        # The usual initialisation gives nearly the same output for every input, which would prove little.
        for module in model.modules():
            for name, weight in module.named_parameters(recurse=False):
                if name == "bias" or weight.dim() > 1:
                    is_table = isinstance(module, torch.nn.Embedding)
                    torch.nn.init.normal_(weight, std=0.05 if name == "bias" else 0.4 if is_table else 0.3)
    return model


def save(model: Any, folder: Path, **tokenizer_settings: Any) -> Path:
    model.save_pretrained(folder)
    tokenizer(model.config.model_type, **tokenizer_settings).save_pretrained(folder)
    return folder


def texts(count: int = 24, seed: int = 0, longest: int = 10) -> list[str]:
    """Distinct texts of many lengths, some of whose words are two pieces."""
    chance = random.Random(seed)
    found: dict[str, None] = {}
    while len(found) < count:
        words = chance.choices(WORDS, k=chance.randint(1, longest))
        found[" ".join(word + chance.choice(["", "", "", "s", "ly"]) for word in words)] = None
    return list(found)


@cache
def _shared_tokenizer(family: str) -> Any:
    return tokenizer(family)


def _encode(model: Any, *text: Any, **settings: Any) -> Any:
    return _shared_tokenizer(model.config.model_type)(*text, return_tensors="pt", **settings)


@torch.no_grad()
def plain_probabilities(model: Any, inputs: Sequence[Any], **settings: Any) -> torch.Tensor:
    pairs = [(item,) if isinstance(item, str) else item for item in inputs]
    return torch.cat([model(**_encode(model, *pair, **settings)).logits for pair in pairs]).softmax(dim=-1)


def plain_labels(model: Any, inputs: Sequence[Any], **settings: Any) -> list[str]:
    best = plain_probabilities(model, inputs, **settings).argmax(dim=-1)
    return [model.config.id2label[index] for index in best.tolist()]


@torch.no_grad()
def plain_tags(model: Any, inputs: Sequence[str]) -> list[tuple[str, ...]]:
    outputs = []
    for text in inputs:
        encoded = _encode(model, text.split(), is_split_into_words=True)
        best = model(**encoded).logits[0].argmax(dim=-1).tolist()
        firsts = [encoded.word_ids().index(word) for word in range(len(text.split()))]
        outputs.append(tuple(model.config.id2label[best[position]] for position in firsts))
    return outputs


def plain_texts(model: Any, prompts: Sequence[str], max_length: int | None = None, **settings: Any) -> list[str]:
    outputs = []
    for prompt in prompts:
        encoded = _encode(model, prompt, truncation=bool(max_length), max_length=max_length)
        written = model.generate(**encoded, do_sample=False, **settings)[0]
        written = written if model.config.is_encoder_decoder else written[encoded.input_ids.shape[1] :]
        outputs.append(_shared_tokenizer(model.config.model_type).decode(written, skip_special_tokens=True).strip())
    return outputs


def writer(family: str, **settings: Any) -> Any:
    """A generator for which several tokens end the output, so that outputs have many lengths."""
    model = network("causal" if family in ("gpt2", "llama") else "seq2seq", family, **settings)
    model.generation_config.eos_token_id = [END, *ENDING_WORDS]
    return model


@torch.no_grad()
def confidences(model: Any, inputs: Sequence[Any]) -> list[float]:
    """Those of what `regress.load` gave. They show a small error that would change no label."""
    return [answer.confidence for answer in model._model.run(model._model.prepare(inputs))]
