"""The models and inputs that `model_speed.py` times: real ones, or stand-ins of the same size that need no network."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from regress.running.hub import download
from regress.tasks.suite import load_suite

TAGGER, SMALL_TAGGER = "dslim/bert-base-NER", "dslim/distilbert-NER"
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TRANSLATOR = "google-t5/t5-small"
NER_SUITE, SST2_SUITE = "ner/uner-en-ewt/en_ewt-ud-test.iob2", "classification/sst2/dev.tsv"
PROMPT = "translate English to German: {input}"
NAMES = [f"{kind}-{size}" for kind in ("tagger", "classifier", "seq2seq") for size in ("short", "long")]
JOINED = {"tagger": 16, "classifier": 12, "seq2seq": 4}  # sentences in a long input
MOST_TOKENS = 500  # a long input stays within the models' positions, as the peers would fail on it otherwise
_WORDS = [f"w{number}" for number in range(20_000)]


@dataclass
class Case:
    kind: str
    folder: Path
    inputs: list[Any]  # all distinct, as regress runs a repeated input once
    new_tokens: int = 128


def make_case(name: str, sentences: int, data: Path | None, scratch: Path) -> Case:
    kind, size = name.split("-")
    if data:
        folder, _ = download({"tagger": TAGGER, "classifier": CLASSIFIER, "seq2seq": TRANSLATOR}[kind], True)
        inputs = load_suite(data / (SST2_SUITE if kind == "classifier" else NER_SUITE)).inputs
        pool = [tuple(item.split()) if isinstance(item, str) else item for item in inputs]
    else:
        folder, chance = _stand_in(kind, scratch / kind), random.Random(0)
        pool = [tuple(chance.choices(_WORDS, k=1 + min(80, int(chance.gammavariate(2, 8))))) for _ in range(sentences)]
    pool = list(dict.fromkeys(pool))
    chosen = random.Random(0).sample(pool, min(sentences, len(pool)))
    if size == "long":
        step = JOINED[kind]
        joined = [sum(chosen[start : start + step], ()) for start in range(0, len(chosen), step)]
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        chosen = [words for words in joined if len(tokenizer.tokenize(" ".join(words))) <= MOST_TOKENS]
    inputs = chosen if kind == "tagger" else [" ".join(words) for words in chosen]
    # Random weights never write the end token, so every output runs to the limit.
    return Case(kind, folder, inputs, (256 if size == "long" else 128) if data else 24)


def _stand_in(kind: str, folder: Path) -> Path:
    """The default configurations are those of bert-base, distilbert and t5-small."""
    torch.manual_seed(0)
    if kind == "tagger":
        network: Any = transformers.BertForTokenClassification(transformers.BertConfig(num_labels=9))
    elif kind == "classifier":
        network = transformers.DistilBertForSequenceClassification(transformers.DistilBertConfig())
    else:
        network = transformers.T5ForConditionalGeneration(transformers.T5Config(decoder_start_token_id=0))
    network.save_pretrained(folder)

    filler = (f"w{number}" for number in range(len(_WORDS), network.config.vocab_size - 3))
    vocabulary = {word: number for number, word in enumerate(["<pad>", "</s>", "<unk>", *_WORDS, *filler])}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **special).save_pretrained(folder)
    return folder
