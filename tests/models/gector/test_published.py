"""Both layouts, held to the `gector` package on small models that it builds."""

import json
from pathlib import Path

import pytest
import torch

import regress
from regress.errors import InputError
from regress.models.checkpoint import read_weights
from regress.running.options import ModelOptions
from regress.running.sources import fingerprint, read_json
from tests.helpers import write
from tests.models import correctors, tiny

gector = pytest.importorskip("gector", reason="pip install --no-deps gector")

TAGS = [
    *("$KEEP", "$DELETE", *correctors.SPELLED, "$TRANSFORM_CASE_CAPITAL", "$TRANSFORM_CASE_LOWER"),
    *("$TRANSFORM_AGREEMENT_PLURAL", "$TRANSFORM_VERB_VB_VBZ", "$TRANSFORM_VERB_VBD_VB"),
]
VERBS = "sat_sit:VBD_VB\nran_run:VBD_VB\nran_ring:VBD_VB\ndog_dogs:VB_VBZ\ncat_cats:VB_VBZ\n"
TEXTS = [text for text in tiny.texts(50, longest=16) if len(text.split()) > 6]
OFFICIAL = {
    "bert.": "text_field_embedder.token_embedder_bert.bert_model.",
    "label_proj_layer.": "tag_labels_projection_layer._module.",
    "d_proj_layer.": "tag_detect_projection_layer._module.",
}


def their_tokenizer(with_start=True):
    tokenizer = tiny.tokenizer()
    if with_start:
        tokenizer.add_special_tokens({"additional_special_tokens": ["$START"]})
    return tokenizer


def their_model(family="bert", **settings):
    names = ["<OOV>", *TAGS, "<PAD>"]
    config = gector.GECToRConfig(
        model_id=str(correctors.encoder(Path("encoder").absolute(), family)),
        id2label=dict(enumerate(names)),
        label2id={name: number for number, name in enumerate(names)},
        has_add_pooling_layer=family != "distilbert",
        **settings,
    )
    config.max_length = 16  # some of the texts are longer
    torch.manual_seed(0)
    model = gector.GECToR(config).eval()
    correctors.randomize_heads(model.bert, model.label_proj_layer, model.d_proj_layer, 1, keep_bias=4.0)
    return model


def their_outputs(model, tokenizer, **settings):
    return gector.predict(model, tokenizer, TEXTS, *gector.load_verb_dict("model/verb-form-vocab.txt"), **settings)


def save_package(model):
    """transformers 5 will not write `max_length` into a config, as 4 did for the published models."""
    length = vars(model.config).pop("max_length")
    model.save_pretrained("model")
    model.config.max_length = length
    write("model/config.json", json.dumps(read_json(Path("model/config.json")) | {"max_length": length}))
    their_tokenizer().save_pretrained("model")
    write("model/verb-form-vocab.txt", VERBS)


def save_official(with_start):
    """As the official code saves it: no `<OOV>` first, two more classes in each head, and leftovers."""
    state = their_model().state_dict()
    for part in ("weight", "bias"):
        tags, detection = state[f"label_proj_layer.{part}"], state[f"d_proj_layer.{part}"]
        never = torch.full_like(tags[:2], -50 if part == "bias" else 0)
        state[f"label_proj_layer.{part}"] = torch.cat([tags[1:], tags[:1], never[:1]])
        state[f"d_proj_layer.{part}"] = torch.cat([detection, never])
    if not with_start:
        state["bert.embeddings.word_embeddings.weight"] = state["bert.embeddings.word_embeddings.weight"][:-1]
    state |= {"bert.pooler.dense.bias": torch.zeros(16), "bert.embeddings.position_ids": torch.arange(40)[None]}
    named = {OFFICIAL[name[: name.index(".") + 1]] + name.partition(".")[2]: value for name, value in state.items()}
    torch.save(named, "tiny.th")
    write("model/output_vocabulary/labels.txt", "\n".join([*TAGS, "@@UNKNOWN@@", "@@PADDING@@"]) + "\n")
    write("model/verb-form-vocab.txt", VERBS)


@pytest.mark.parametrize(("family", "is_official"), [("bert", False), ("roberta", True), ("distilbert", False)])
def test_a_folder_of_the_package_gives_its_outputs(family, is_official):
    model = their_model(family, is_official_model=is_official)
    save_package(model)
    seen = []
    for confidence, least in [(0, 0), (0.2, 0), (0, 0.6)]:
        seen.append(their_outputs(model, their_tokenizer(), keep_confidence=confidence, min_error_prob=least))
        assert regress.load("model", keep_confidence=confidence, min_error_probability=least).predict(TEXTS) == seen[-1]
    assert TEXTS != seen[0] != seen[1] != seen[2]


@pytest.mark.parametrize("with_start", [True, False])
def test_an_official_checkpoint_gives_what_the_package_makes_of_it(with_start):
    save_official(with_start)
    model = gector.GECToR.from_official_pretrained("tiny.th", int(with_start), "encoder", "model/output_vocabulary")
    model.config.max_length = tiny.POSITIONS
    expected = their_outputs(model.eval(), their_tokenizer(with_start), n_iteration=1)
    for vocabulary in ("model", "model/output_vocabulary"):
        assert regress.load("tiny.th", base="encoder", vocabulary=vocabulary, rounds=1).predict(TEXTS) == expected
    assert expected != TEXTS


def test_an_official_checkpoint_leaves_short_sentences_and_late_words_alone():
    save_official(with_start=True)
    model = regress.load("tiny.th", base="encoder", vocabulary="model", keep_confidence=-1, rounds=1)
    short, long = model.predict(["the cat", " ".join(["cat"] * 50 + ["big", "mat"])])
    assert short == "the cat"
    assert long.endswith("big mat")


@pytest.mark.parametrize(
    ("options", "damage", "message"),
    [
        ({"base": "encoder"}, {}, "Pass `--vocabulary DIR`"),
        ({"vocabulary": "model"}, {}, "Pass `--base NAME_OR_DIR`"),
        ({"base": "encoder", "vocabulary": "nowhere"}, {}, "no such folder"),
        ({"base": "encoder", "vocabulary": "model"}, {"labels.txt": "$KEEP\n"}, "17 tags, and its vocabulary lists 1"),
        ({"base": "encoder", "vocabulary": "model"}, {"verb-form-vocab.txt": "<html>"}, "line 1: expected two words"),
        ({"base": "other", "vocabulary": "model"}, {}, "missing or of another shape"),
    ],
)
def test_what_is_missing_or_does_not_fit_is_named(options, damage, message):
    save_official(with_start=True)
    correctors.encoder(Path("other"), intermediate_size=8)
    for name, text in damage.items():
        write(f"model/{name}", text)
    with pytest.raises(InputError, match=message):
        regress.load("tiny.th", **options)


def test_the_tags_of_a_training_are_found_and_never_swapped_for_the_repository_s():
    save_official(with_start=True)
    expected = regress.load("tiny.th", base="encoder", vocabulary="model").predict(TEXTS)
    own = Path("model/output_vocabulary/labels.txt").read_text()
    write("vocabulary/labels.txt", own)  # where the official training puts them
    write("verbs/verb-form-vocab.txt", VERBS)
    for vocabulary in ("model", "verbs"):
        assert regress.load("tiny.th", base="encoder", vocabulary=vocabulary).predict(TEXTS) == expected

    write("model/output_vocabulary/labels.txt", own.replace("$APPEND_the", "$APPEND_mat"))
    with pytest.raises(InputError, match="--vocabulary gives others"):
        regress.load("tiny.th", base="encoder", vocabulary="model")


def test_a_tag_of_unknown_meaning_is_refused():
    save_official(with_start=True)
    labels = Path("model/output_vocabulary/labels.txt")
    write(labels, labels.read_text().replace("$APPEND_a", "$SPELL").replace("$APPEND_is", "$MERGE_SWAP"))
    with pytest.raises(InputError, match=r"its tags do: \$SPELL\."):
        regress.load("tiny.th", base="encoder", vocabulary="model")


def test_a_folder_with_no_tokenizer_does_not_take_its_encoder_s():
    save_package(their_model())
    for file in Path("model").glob("token*"):
        file.unlink()
    with pytest.raises(InputError, match=r"does not know \$START"):
        regress.load("model")


def test_the_verbs_are_needed_and_hashed_and_a_compressed_copy_holds_them(cli):
    save_package(their_model())
    before = fingerprint("model", ModelOptions())
    assert cli("compress", "model", "--int8", "--keep-confidence", "0.2", "-o", "small.pt")[0] == 0
    config = read_weights(Path("small.pt"))["config"]
    assert (config["verbs"]["ran_VBD_VB"], config["thresholds"]["keep_confidence"]) == ("run", 0.2)

    Path("model/verb-form-vocab.txt").unlink()
    with pytest.raises(InputError, match="would correct no verb"):
        regress.load("model")
    write("data/verb-form-vocab.txt", VERBS + "is_be:VBZ_VB\n")
    assert fingerprint("model", ModelOptions(vocabulary="data")) not in (before, fingerprint("model", ModelOptions()))
    assert regress.load("model", vocabulary="data").predict(TEXTS[:1])
