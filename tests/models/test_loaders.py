"""Every weight is accounted for, and no code that comes with a model is run."""

import argparse
import json

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file

import regress
from regress.errors import RegressError
from tests.models import tiny

TEXTS = tiny.texts(12)


@pytest.fixture
def base(tmp_path):
    return tiny.save(tiny.network("tagger", seed=5), tmp_path / "base")


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(path, edit):
    save_file(edit(load_file(path)), path, metadata={"format": "pt"})


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


class TestFolders:
    def test_a_model_with_no_head_is_refused(self, tmp_path):
        with pytest.raises(RegressError, match="`BertForMaskedLM`, with no trained head"):
            regress.load(tiny.save(tiny.network("masked"), tmp_path))

    def test_a_head_that_would_be_random_is_refused(self, base):
        edit_weights(
            base / "model.safetensors", lambda state: {k: v for k, v in state.items() if "classifier" not in k}
        )
        with pytest.raises(RegressError, match=r"randomly initialised: classifier\.bias, classifier\.weight"):
            regress.load(base)

    def test_a_head_of_another_size_is_refused(self, base):
        edit_json(base / "config.json", id2label={"0": "O", "1": "B-PER"}, label2id={"O": 0, "B-PER": 1})
        with pytest.raises(RegressError, match="randomly initialised"):
            regress.load(base)

    def test_weights_that_would_be_ignored_are_refused(self, base):
        edit_weights(base / "model.safetensors", lambda state: state | {"crf.transitions": torch.zeros(5, 5)})
        with pytest.raises(RegressError, match=r"does not use: crf\.transitions"):
            regress.load(base)

    def test_a_pooler_left_from_pretraining_is_fine(self, base):
        expected = regress.load(base).predict(TEXTS)
        edit_weights(base / "model.safetensors", lambda state: state | {"bert.pooler.dense.bias": torch.zeros(16)})
        assert regress.load(base).predict(TEXTS) == expected

    @pytest.mark.parametrize("removed", ["tokenizer*", "tokenizer.json"])
    def test_a_missing_tokenizer_is_not_replaced_by_an_empty_one(self, removed, base):
        edit_json(base / "tokenizer_config.json", tokenizer_class="BertTokenizer")
        for file in base.glob(removed):
            file.unlink()
        with pytest.raises(RegressError, match="no tokenizer was saved"):
            regress.load(base)

    def test_a_missing_tokenizer_can_come_from_the_base(self, base, tmp_path):
        network = tiny.network("tagger")
        network.save_pretrained(tmp_path / "bare")
        assert regress.load(tmp_path / "bare", base=base).predict(TEXTS) == tiny.plain_tags(network, TEXTS)

    def test_a_truncated_file_gives_one_message(self, base):
        weights = base / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-100])
        with pytest.raises(RegressError, match="cannot be loaded"):
            regress.load(base)

    @pytest.mark.parametrize("model_type", ["bert", "homemade"])
    def test_code_in_the_folder_is_not_run(self, model_type, base):
        (base / "mine.py").write_text(f"open({str(base / 'ran')!r}, 'w')")
        auto_map = {"AutoConfig": "mine.Config", "AutoModelForTokenClassification": "mine.MyForTokenClassification"}
        edit_json(base / "config.json", model_type=model_type, architectures=["MyTagger"], auto_map=auto_map)

        with pytest.raises(RegressError, match=r"needs `MyTagger`(.|\n)*--factory"):
            regress.load(base)
        assert not (base / "ran").exists()

    def test_a_config_cannot_choose_the_attention_kernel(self, base):
        expected = regress.load(base).predict(TEXTS)
        edit_json(base / "config.json", attn_implementation="no-such-kernel", _attn_implementation="no-such-kernel")
        assert regress.load(base).predict(TEXTS) == expected

    def test_a_pickle_that_needs_a_class_is_refused_by_its_name(self, base):
        state = load_file(base / "model.safetensors")
        torch.save(state | {"args": argparse.Namespace()}, base / "pytorch_model.bin")
        (base / "model.safetensors").unlink()
        with pytest.raises(RegressError, match=r"argparse\.Namespace"):
            regress.load(base)


class TestStateDicts:
    @pytest.mark.parametrize(
        ("name", "wrap"),
        [
            ("plain.pt", lambda state: state),
            ("parallel.bin", lambda state: prefixed("module._orig_mod.", state)),
            ("loop.pth", lambda state: {"epoch": 3, "model_state_dict": state, "optimizer": {"lr": 0.1}}),
            ("lightning.ckpt", lambda state: {"state_dict": prefixed("model._orig_mod.", state), "global_step": 9}),
            ("loss.ckpt", lambda state: {"state_dict": prefixed("net.", state) | {"loss_fn.weight": torch.ones(5)}}),
            ("no-suffix", lambda state: {"model": state}),
            ("weights.safetensors", lambda state: prefixed("module.", state)),
        ],
    )
    def test_wrappers_and_prefixes_are_handled(self, name, wrap, base, tmp_path):
        network = tiny.network("tagger")
        (save_file if name.endswith("safetensors") else torch.save)(wrap(network.state_dict()), tmp_path / name)

        outputs = regress.load(tmp_path / name, base=base).predict(TEXTS)
        assert outputs == tiny.plain_tags(network, TEXTS) != regress.load(base).predict(TEXTS)

    @pytest.mark.parametrize(
        ("edit", "message"),
        [
            (
                lambda state: {k: v for k, v in state.items() if k != "classifier.bias"},
                r"initialised: classifier\.bias",
            ),
            (lambda state: state | {"bert.embeddings.LayerNorm.bias": torch.ones(3)}, "another shape"),
            (lambda state: state | {"extra.weight": torch.ones(3)}, r"does not use: extra\.weight"),
            (lambda state: prefixed("model.", state) | {"classifier.bias": torch.ones(5)}, "does not use"),
            (lambda state: prefixed("model.", state) | prefixed("ema.", state), "does not use"),
            (lambda state: state | prefixed("module.", state), "once unwrapped"),
            (lambda state: {"best": state, "epoch": 3}, "no state dict was found.*best, epoch"),
            (lambda state: {"state_dict": state, "args": argparse.Namespace()}, r"argparse\.Namespace"),
        ],
    )
    def test_weights_must_match_strictly(self, edit, message, base, tmp_path):
        torch.save(edit(tiny.network("tagger").state_dict()), tmp_path / "new.pt")
        with pytest.raises(RegressError, match=message):
            regress.load(tmp_path / "new.pt", base=base)

    def test_with_no_base_the_message_says_what_to_pass(self, tmp_path):
        torch.save(tiny.network("tagger").state_dict(), tmp_path / "new.pt")
        with pytest.raises(RegressError, match="--base NAME_OR_DIR"):
            regress.load(tmp_path / "new.pt")

    def test_a_base_with_no_head_takes_the_one_in_the_weights(self, tmp_path):
        base = tiny.save(tiny.network("masked"), tmp_path / "base")
        network = tiny.network("classifier", labels=["LABEL_0", "LABEL_1", "LABEL_2"])
        torch.save(network.state_dict(), tmp_path / "new.pt")

        with pytest.raises(RegressError, match="task="):
            regress.load(tmp_path / "new.pt", base=base)
        model = regress.load(tmp_path / "new.pt", base=base, task="classification")
        assert model.predict(TEXTS) == tiny.plain_labels(network, TEXTS)

    @pytest.mark.parametrize("kept_in", ["generation_config.json", "config.json"])
    def test_a_generator_decodes_as_its_base_does(self, kept_in, tmp_path):
        base = tiny.save(tiny.writer("t5"), tmp_path / "base")
        network = tiny.writer("t5", seed=1)
        network.generation_config.no_repeat_ngram_size = 1
        edit_json(base / kept_in, no_repeat_ngram_size=1, eos_token_id=network.generation_config.eos_token_id)
        if kept_in == "config.json":
            (base / "generation_config.json").unlink()
        torch.save(network.state_dict(), tmp_path / "new.pt")

        with pytest.warns(UserWarning, match="cut to fit"):
            outputs = regress.load(tmp_path / "new.pt", base=base, max_new_tokens=8).predict(TEXTS)
        assert outputs == tiny.plain_texts(network, TEXTS, max_new_tokens=8)

    def test_half_precision_weights_run_in_half_precision(self, base, tmp_path):
        torch.save(tiny.network("tagger").bfloat16().state_dict(), tmp_path / "new.pt")
        assert regress.load(tmp_path / "new.pt", base=base)._model.profile.precision == "bf16"

    @pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
    def test_dynamic_int8_runs_one_row_at_a_time(self, base, tmp_path):
        network = torch.ao.quantization.quantize_dynamic(tiny.network("tagger"), {torch.nn.Linear})
        torch.save(prefixed("module.", network.state_dict()), tmp_path / "int8.pt")
        model = regress.load(tmp_path / "int8.pt", base=base)

        assert model._model.one_at_a_time
        assert model.predict(tiny.texts(60)) == tiny.plain_tags(network, tiny.texts(60))


@pytest.mark.filterwarnings("ignore::UserWarning")
class TestAdapters:
    def adapt(self, network, folder, base, **settings):
        torch.manual_seed(0)
        adapted = peft.get_peft_model(network, peft.LoraConfig(r=2, init_lora_weights=False, **settings)).eval()
        adapted.save_pretrained(folder, save_embedding_layers=False)
        edit_json(folder / "adapter_config.json", base_model_name_or_path=str(base))
        return adapted

    @pytest.mark.parametrize("settings", [{}, {"use_dora": True}, {"target_modules": ["word_embeddings"]}], ids=str)
    def test_an_adapter_finds_its_base_and_matches_peft(self, settings, base, tmp_path):
        adapted = self.adapt(tiny.network("tagger", seed=5), tmp_path / "lora", base, task_type="TOKEN_CLS", **settings)

        outputs = regress.load(tmp_path / "lora").predict(TEXTS)
        assert outputs == tiny.plain_tags(adapted, TEXTS) != regress.load(base).predict(TEXTS)

    @pytest.mark.parametrize(("family", "task_type"), [("t5", "SEQ_2_SEQ_LM"), ("llama", "CAUSAL_LM")])
    def test_a_generators_adapter_matches_peft(self, family, task_type, tmp_path):
        base = tiny.save(tiny.writer(family), tmp_path / "base")
        adapted = self.adapt(tiny.writer(family), tmp_path / "lora", "moved/away", task_type=task_type)

        outputs = regress.load(tmp_path / "lora", base=base, prompt="{input}", max_new_tokens=8).predict(TEXTS)
        assert outputs == tiny.plain_texts(adapted, TEXTS, max_new_tokens=8)
        assert outputs != tiny.plain_texts(tiny.writer(family), TEXTS, max_new_tokens=8)

    def test_the_head_must_be_in_the_adapter_or_in_its_base(self, tmp_path):
        network = tiny.network("tagger", labels=[f"LABEL_{index}" for index in range(5)])
        base = tiny.save(network.bert, tmp_path / "base")
        adapted = self.adapt(network, tmp_path / "lora", base, task_type="TOKEN_CLS")
        assert regress.load(tmp_path / "lora").predict(TEXTS) == tiny.plain_tags(adapted, TEXTS)

        weights = tmp_path / "lora" / "adapter_model.safetensors"
        edit_weights(weights, lambda state: {key: value for key, value in state.items() if "classifier" not in key})
        with pytest.raises(RegressError, match=r"randomly initialised: classifier"):
            regress.load(tmp_path / "lora")

    @pytest.mark.parametrize(
        ("edit", "message"),
        [
            (
                lambda state: {key: value for key, value in state.items() if "layer.1" not in key},
                "randomly initialised",
            ),
            (lambda state: state | {"base_model.model.other.lora_A.weight": torch.ones(2)}, "does not use"),
        ],
    )
    def test_an_adapter_that_fits_in_part_is_refused(self, edit, message, base, tmp_path):
        self.adapt(tiny.network("tagger", seed=5), tmp_path / "lora", base, task_type="TOKEN_CLS")
        edit_weights(tmp_path / "lora" / "adapter_model.safetensors", edit)
        with pytest.raises(RegressError, match=message):
            regress.load(tmp_path / "lora")

    @pytest.mark.parametrize("settings", [{"num_virtual_tokens": 4}, {"megatron_config": {"size": 1}}], ids=str)
    def test_an_adapter_that_needs_more_than_weights_is_sent_to_the_factory(self, settings, base, tmp_path):
        self.adapt(tiny.network("tagger", seed=5), tmp_path / "lora", base, task_type="TOKEN_CLS")
        edit_json(tmp_path / "lora" / "adapter_config.json", **settings)
        with pytest.raises(RegressError, match="--factory"):
            regress.load(tmp_path / "lora")
