"""Two tiny parsers, and data on which each is right about every other sentence."""

import random

import regress
from regress.tasks.conllu import format_sentence
from regress.tasks.data import Example, Sentence
from tests.helpers import write
from tests.models.checkpoints import saved
from tests.models.parsers import SENTENCES, random_model

RULES = "rules: [{metric: uas.nfr, max: 12%}]"
MODELS = ("compare", "old.pt", "new.pt", "--suite", "gold.conllu", "--checks", "checks.yaml")
PATCH = ("--patch", "patched.pt", "--dev", "dev.conllu")


def write_update(monkeypatch, rules=RULES):
    monkeypatch.setattr("regress.patching.cost.TIMING_SECONDS", 0.01)
    monkeypatch.setattr("regress.running.costs.MIN_TURNS", 2)
    for seed, name in enumerate(("old.pt", "new.pt")):
        saved(random_model("biaffine", seed), name)
    chance, words = random.Random(0), sorted(set(SENTENCES[4].words))
    for name in ("gold.conllu", "dev.conllu"):
        sentences = [Sentence(tuple(chance.choices(words, k=6)), ("NOUN",) * 6) for _ in range(30)]
        trees = [regress.load(model).predict(sentences) for model in ("old.pt", "new.pt")]
        examples = [Example(f"s{n}", sentence, trees[n % 2][n]) for n, sentence in enumerate(sentences)]
        write(name, "".join(format_sentence(example, example.gold) for example in examples))
    write("checks.yaml", rules)
