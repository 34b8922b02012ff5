"""Generators write what `generate` does, one example at a time."""

import pytest
import torch

import regress
from regress.errors import RegressError
from regress.models.generators.network_steps import CausalSteps, Seq2SeqSteps
from regress.models.generators.t5_steps import T5Steps
from tests.models import tiny

TEXTS = tiny.texts(12)
STEPS = {"t5": T5Steps, "mt5": T5Steps, "bart": Seq2SeqSteps, "gpt2": CausalSteps, "llama": CausalSteps}
pytestmark = pytest.mark.filterwarnings("ignore:.*were cut to fit")


def load(network, folder, **options):
    return regress.load(tiny.save(network, folder), **({"prompt": "{input}", "max_new_tokens": 12} | options))


def endless(family):
    """It never writes an end token, nor another special one."""
    network = tiny.writer(family, tie_word_embeddings=False)
    network.generation_config.eos_token_id = tiny.END
    network.lm_head.weight.data[: tiny.START + 1] = 0
    return network


def count_pieces(text):
    return len(tiny.tokenizer("gpt2")(text).input_ids)


@pytest.mark.parametrize("family", STEPS)
def test_greedy_decoding_matches_generate(family, tmp_path):
    network = tiny.writer(family)
    model = load(network, tmp_path)

    expected = tiny.plain_texts(network, TEXTS, max_new_tokens=12)
    assert len({len(text.split()) for text in expected}) > 2
    assert model.predict(TEXTS) == expected
    assert model._model.steps is STEPS[family]


def test_t5_matches_generate_across_bands_chunks_and_a_grown_cache(tmp_path, monkeypatch):
    for name, size in {"CPU_BAND_ROWS": 3, "CPU_ENCODER_TOKENS": 20, "FIRST_CAPACITY": 2}.items():
        monkeypatch.setattr(f"regress.models.generators.t5_steps.{name}", size)
    monkeypatch.setattr(torch.Tensor, "new_empty", lambda self, *shape: self.new_full(shape, torch.nan))
    network = tiny.writer("t5", feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    model = load(network, tmp_path)

    assert model.predict(TEXTS) == tiny.plain_texts(network, TEXTS, max_new_tokens=12)
    assert model._model.steps is T5Steps


@pytest.mark.parametrize("family", ["t5", "gpt2"])
@pytest.mark.parametrize(
    "settings", [{"num_beams": 3}, {"repetition_penalty": 3.0}, {"no_repeat_ngram_size": 1, "min_length": 8}], ids=str
)
def test_the_checkpoints_own_search_is_obeyed_and_said(family, settings, tmp_path):
    network = tiny.writer(family)
    greedy = tiny.plain_texts(network, TEXTS[:6], max_new_tokens=12)
    network.generation_config.update(**settings)
    model = load(network, tmp_path)

    assert model.predict(TEXTS[:6]) == tiny.plain_texts(network, TEXTS[:6], max_new_tokens=12) != greedy
    assert next(iter(settings)) in model._model.profile.notes[0]


def test_a_setting_can_be_overridden(tmp_path):
    network = tiny.writer("t5")
    expected = tiny.plain_texts(network, TEXTS, max_new_tokens=12)
    network.generation_config.num_beams = 3

    assert load(network, tmp_path, generation={"num_beams": 1}).predict(TEXTS) == expected


@pytest.mark.parametrize("beams", [1, 2])
def test_a_checkpoint_that_asks_for_sampling_does_not_get_it(beams, tmp_path):
    network = tiny.writer("t5")
    expected = tiny.plain_texts(network, TEXTS[:6], max_new_tokens=12, num_beams=beams)
    network.generation_config.update(do_sample=True, temperature=50.0, num_beams=beams)
    model = load(network, tmp_path)

    assert model.predict(TEXTS[:6]) == expected
    assert "sampling" in model._model.profile.notes[0]


@pytest.mark.parametrize("generation", [{}, {"num_beams": 2}], ids=str)
def test_output_is_not_cut_at_twenty_tokens_and_any_cut_is_reported(generation, tmp_path):
    network = endless("bart")
    network.generation_config.max_length = 20
    model = load(network, tmp_path, max_new_tokens=None, generation=generation)

    with pytest.warns(UserWarning, match="1 of 1"):
        [output] = model.predict(["the cat"])
    assert output == tiny.plain_texts(network, ["the cat"], max_new_tokens=tiny.POSITIONS - 1, **generation)[0]
    assert output != tiny.plain_texts(network, ["the cat"], max_new_tokens=20, **generation)[0]


def test_each_prompt_may_write_up_to_the_last_position(tmp_path):
    network = endless("gpt2")
    outputs = load(network, tmp_path, max_new_tokens=None).predict(TEXTS[:4])

    for text, output in zip(TEXTS, outputs, strict=False):
        assert [output] == tiny.plain_texts(network, [text], max_new_tokens=tiny.POSITIONS - count_pieces(text))


def test_a_long_input_is_cut_as_the_tokenizer_would(tmp_path):
    network = tiny.writer("t5")
    outputs = load(network, tmp_path, max_length=6).predict(TEXTS)

    assert outputs == tiny.plain_texts(network, TEXTS, max_length=6, max_new_tokens=12)


def test_a_long_input_loses_its_own_end_and_not_the_prompts(tmp_path):
    network = tiny.writer("gpt2")
    model = load(network, tmp_path, prompt="it : {input} : is", max_length=7, max_new_tokens=1)

    rows, was_cut = model._model.prepare(["the big red cat sat", "a dog"])
    assert [tiny.tokenizer("gpt2").decode(row) for row in rows] == ["it : the big red : is", "it : a dog : is"]
    assert was_cut == [True, False]


def test_spaces_before_punctuation_stay_whatever_the_tokenizer_saved(tmp_path):
    model = regress.load(tiny.save(tiny.writer("t5"), tmp_path, clean_up_tokenization_spaces=True))._model

    assert model.unwritable(["the cat ."]) == [None]
    assert "spaces before punctuation" in model.profile.notes[0]


def test_a_chat_template_is_used_unless_turned_off(tmp_path):
    network = tiny.writer("llama")
    template = "<s> {{ messages[0].content }}{% if add_generation_prompt %} : is{% endif %}"
    folder = tiny.save(network, tmp_path, chat_template=template)

    chat = regress.load(folder, max_new_tokens=8).predict(TEXTS)
    bare = regress.load(folder, max_new_tokens=8, chat=False, prompt="{input}").predict(TEXTS)
    assert chat == tiny.plain_texts(network, [f"<s> {text} : is" for text in TEXTS], max_new_tokens=8)
    assert bare == tiny.plain_texts(network, TEXTS, max_new_tokens=8) != chat


def test_words_are_joined_and_pairs_fill_their_slots(tmp_path):
    network = tiny.writer("t5")
    expected = tiny.plain_texts(network, ["the cat", "cat : the"], max_new_tokens=12)

    assert load(network, tmp_path).predict([["the", "cat"]]) == expected[:1]
    assert load(network, tmp_path, prompt="{pair} : {input}").predict([("the", "cat")]) == expected[1:]


@pytest.mark.parametrize("generation", [{}, {"num_beams": 2}], ids=str)
def test_output_ends_before_the_stop_text(generation, tmp_path):
    network = tiny.writer("gpt2")
    whole = tiny.plain_texts(network, TEXTS, max_new_tokens=12, **generation)
    stop = max(("cat", "dog", "tree", "big", "small", "very", "good"), key=" ".join(whole).count)

    outputs = load(network, tmp_path, stop=stop, generation=generation).predict(TEXTS)
    assert outputs == [text.partition(stop)[0].strip() for text in whole] != whole


@pytest.mark.parametrize("generation", [{}, {"num_beams": 2}], ids=str)
def test_nan_is_not_taken_for_a_token(generation, tmp_path):
    network = tiny.writer("t5")
    network.decoder.final_layer_norm.weight.data[0] = torch.nan

    with pytest.raises(RegressError, match="NaN"):
        load(network, tmp_path, generation=generation).predict(TEXTS)


def test_a_fast_path_that_disagrees_gives_way_to_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(T5Steps, "_read_source", lambda self, queries, source: queries)

    assert load(tiny.writer("t5"), tmp_path)._model.steps is Seq2SeqSteps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": None}, "needs a prompt"),
        ({"prompt": "it is"}, "has no `{input}`"),
        ({"prompt": "the " * 50 + "{input}"}, "prompt alone"),
        ({"generation": {"num_beam": 2}}, "Did you mean `num_beams`"),
        ({"generation": {"do_sample": True}}, "matter of chance"),
        ({"generation": {"max_length": 30}}, "--max-new-tokens"),
        ({"generation": {"num_beams": "four"}}, "cannot be loaded"),
        ({"generation": {"num_beams": 2, "num_beam_groups": 2, "diversity_penalty": 1.0}}, "trust_remote_code"),
    ],
)
def test_a_wrong_option_says_what_to_do(options, message, tmp_path):
    with pytest.raises(RegressError, match=message):
        load(tiny.writer("gpt2"), tmp_path, **options)
