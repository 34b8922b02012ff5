"""Random gold files for every task, and models that get them partly right."""

from regress.tasks.data import Tree
from regress.tasks.gec import corrected_texts
from tests.helpers import json_lines

WORDS = ["the", "a", "fox", "ran", "über", "#", "3,5", '"', "日本", "O", "NA", "id", "x;y", "'s", "</b>", "S"]
RELATIONS = ["nsubj", "obj", "obl:tmod", "det", "punct"]


def words(random, most=8):
    return [f"w{random.randrange(10**6)}", *random.choices(WORDS, k=random.randint(1, most))]


def random_heads(random, size):
    order = random.sample(range(1, size + 1), size)
    heads = {word: random.choice(order[:place]) if place else 0 for place, word in enumerate(order)}
    return [heads[word] for word in range(1, size + 1)]


def conllu_sentence(forms, heads, labels, tokens=()):
    ranges = {first: f"{first}-{last}\t{form}" + "\t_" * 8 + "\n" for first, last, form in tokens}
    rows = [
        ranges.get(n, "") + f"{n}\t{form}\t_\t{'PUNCT' if label == 'punct' else 'X'}\t_\t_\t{head}\t{label}\t_\t_\n"
        for n, (form, head, label) in enumerate(zip(forms, heads, labels, strict=True), 1)
    ]
    return "".join(rows) + "\n"


def random_tags(random, size, prefixes="BI"):
    tags = [f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "LOC", "WORK-OF-ART")]
    return [random.choice(tags) if random.random() < 0.5 else "O" for _ in range(size)]


def random_tree(random, leaves, kind="IN"):
    parts, rest = [], list(leaves)
    while rest:
        size = random.randint(1, len(rest))
        piece, rest = rest[:size], rest[size:]
        nested = random.random() < 0.4
        parts.append(random_tree(random, piece, "SL" if kind == "IN" else "IN") if nested else " ".join(piece))
    return f"[{kind}:{random.choice('ABC')} {' '.join(parts)} ]"


def m2_block(random):
    source = words(random)
    lines = ["S " + " ".join(source)]
    for annotator in range(random.randint(0, 2)):
        for start in range(random.randint(1, 2), len(source), 3):
            end = min(start + random.randint(0, 2), len(source))
            correction = " ".join(random.choices(["is", "an", "of"], k=random.randint(start == end, 2)))
            lines.append(f"A {start} {end}|||{random.choice('XY')}|||{correction}|||REQUIRED|||-NONE-|||{annotator}")
    return "\n".join(lines) + "\n\n"


def gold_file(task, random, size=30):
    """A name and a text."""
    sentences = [words(random) for _ in range(size)]
    if task == "dependency":
        trees = [
            (forms, random_heads(random, len(forms)), random.choices(RELATIONS, k=len(forms))) for forms in sentences
        ]
        return "gold.conllu", "".join(f"# sent_id = s{n}\n{conllu_sentence(*tree)}" for n, tree in enumerate(trees))
    if task == "semantic":
        return "gold.tsv", "".join(
            f"{' '.join(one)}\t{' '.join(one)}\t{random_tree(random, one)}\n" for one in sentences
        )
    if task == "tagging":
        blocks = [zip(one, random_tags(random, len(one)), strict=True) for one in sentences]
        return "gold.conll", "".join("".join(f"{word}\t{tag}\n" for word, tag in block) + "\n" for block in blocks)
    if task == "gec":
        return "gold.m2", "".join(m2_block(random) for _ in sentences)
    if task == "classification":
        return "gold.tsv", "text\tlabel\n" + "".join(
            f"{' '.join(one)}\t{random.choice(WORDS[:4])}\n" for one in sentences
        )
    rows = [{"input": " ".join(one), "references": random.sample(WORDS, 2)} for one in sentences]
    return "gold.jsonl", json_lines(rows)


def right_output(task, example):
    return corrected_texts(example)[0] if task == "gec" else example.gold[0] if task == "text" else example.gold


def any_output(task, random, example):
    if task == "dependency":
        size = len(example.input.words)
        heads = [head if random.random() < 0.7 else random.randint(0, size) for head in example.gold.heads]
        labels = [label if random.random() < 0.8 else random.choice(RELATIONS) for label in example.gold.labels]
        return Tree(tuple(heads), tuple(labels))
    if task == "semantic":
        return random_tree(random, example.input)[: random.choice([None, None, -2])]
    if task == "tagging":
        others = random_tags(random, len(example.input), "BIES")
        return tuple(random.choice(pair) for pair in zip(example.gold, others, strict=True))
    if task == "gec":
        kept = [word for word in random.choice(corrected_texts(example)).split() if random.random() < 0.85]
        return " ".join(kept + random.choices(WORDS, k=random.randint(0, 1)))
    return random.choice(WORDS[:5])


def outputs(suite, random):
    return [
        right_output(suite.task, example) if random.random() < 0.5 else any_output(suite.task, random, example)
        for example in suite.examples
    ]
