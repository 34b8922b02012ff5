"""Two tiny parsers, and data on which each is right about every other sentence."""

import random
from pathlib import Path

import regress
from regress.models.checkpoint import write_checkpoint
from regress.tasks.data import Sentence
from tests.helpers import write
from tests.models.parsers import SENTENCES, random_model

RULES = "rules: [{metric: uas.nfr, max: 12%}]"
MODELS = ("compare", "old.pt", "new.pt", "--suite", "gold.conllu", "--checks", "checks.yaml")
PATCH = ("--patch", "patched.pt", "--dev", "dev.conllu")


def write_update(monkeypatch, rules=RULES):
    monkeypatch.setattr("regress.patching.build.TIMING_SECONDS", 0.01)
    monkeypatch.setattr("regress.running.costs.MIN_TURNS", 2)
    for seed, name in enumerate(("old.pt", "new.pt")):
        with Path(name).open("wb") as file:
            write_checkpoint(file, "biaffine", random_model("biaffine", seed), {})
    chance, words = random.Random(0), sorted(set(SENTENCES[4].words))
    for name in ("gold.conllu", "dev.conllu"):
        sentences = [Sentence(tuple(chance.choices(words, k=6)), ("NOUN",) * 6) for _ in range(30)]
        trees = [regress.load(model).predict(sentences) for model in ("old.pt", "new.pt")]
        write(name, "".join(_conllu(n, sentence, trees[n % 2][n]) for n, sentence in enumerate(sentences)))
    write("checks.yaml", rules)


def _conllu(number, sentence, tree):
    arcs = enumerate(zip(sentence.words, tree.heads, tree.labels, strict=True), 1)
    lines = (f"{n}\t{word}\t_\tNOUN\t_\t_\t{head}\t{label}\t_\t_\n" for n, (word, head, label) in arcs)
    return f"# sent_id = s{number}\n{''.join(lines)}\n"
