"""`score` and `propose` for a Hugging Face model that writes text, through the one decoding loop.

Scores are the network's own probabilities: settings such as a repetition penalty are left out of them.
"""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch

from regress.decoding.dropout import sample_with_dropout
from regress.decoding.loop import Path
from regress.decoding.policies import score_paths, search
from regress.errors import RegressError
from regress.models.candidates import STEPWISE, Candidate, Proposal, distinct
from regress.models.generators.model import Generator, until_end
from regress.models.generators.network_steps import CausalSteps, Seq2SeqSteps
from regress.models.generators.token_steps import TokenSteps
from regress.models.padding import group_rows

Tokens = tuple[int, ...]


class GeneratorCandidates:
    methods = STEPWISE

    def __init__(self, model: Generator) -> None:
        self.model = model

    @torch.inference_mode()
    def score(self, inputs: Sequence[Any], outputs: Sequence[Sequence[str]]) -> list[list[float]]:
        return self._score(self._prompts(inputs), outputs)

    @torch.inference_mode()
    def propose(self, inputs: Sequence[Any], proposal: Proposal) -> list[list[Candidate]]:
        proposal.require_one_of(self.methods)
        prompts, found = self._prompts(inputs), dict[int, list[Candidate]]()
        # A language model is padded on the left, which would move the keys that attention's dropout hides.
        for group in self._groups(prompts, may_pad=not (self.model.is_causal and proposal.method == "dropout")):
            own = [prompts[number] for number in group]
            if proposal.method == "dropout":
                found.update(zip(group, sample_with_dropout(self._write, own, proposal), strict=True))
            else:
                found.update(zip(group, self._write(own, proposal), strict=True))
        return [found[number] for number in range(len(prompts))]

    def _prompts(self, inputs: Sequence[Any]) -> list[list[int]]:
        return self.model.prepare(inputs)[0]

    def _groups(self, prompts: Sequence[list[int]], may_pad: bool = True) -> list[list[int]]:
        """Padding is used only where the loader has seen that it changes nothing."""
        return group_rows(list(map(len, prompts)), may_pad and self.model.steps is not None)

    def _write(self, prompts: Sequence[list[int]], proposal: Proposal | None = None) -> list[list[Candidate]]:
        paths = search(_steps(self.model, prompts), proposal)
        found = [[Candidate(self._text(path.actions), path.score) for path in own] for own in paths]
        if proposal is None:
            return found
        # A search may reach a text by other tokens than those that `score` tries. Such a text is scored again.
        doubtful = list(map(self._spelled_otherwise, prompts, paths))
        for candidates, texts, scores in zip(found, doubtful, self._score(prompts, doubtful), strict=True):
            better = {text: score for text, score in zip(texts, scores, strict=True) if score > -math.inf}
            candidates[:] = [Candidate(text, better.get(text, score)) for text, score in candidates]
        return list(map(distinct, found))

    def _spelled_otherwise(self, prompt: list[int], paths: Sequence[Path]) -> list[str]:
        """The texts whose path is not their one usual spelling."""
        written = [(self._text(path.actions), tuple(path.actions)) for path in paths]
        return list(dict.fromkeys(text for text, tokens in written if self._spellings(prompt, text) != [tokens]))

    def _score(self, prompts: Sequence[list[int]], outputs: Sequence[Sequence[str]]) -> list[list[float]]:
        """A text has the score of its likeliest spelling."""
        spellings = [
            [self._spellings(prompt, text) for text in own] for prompt, own in zip(prompts, outputs, strict=True)
        ]
        scores = [[-math.inf] * len(own) for own in outputs]
        for group in self._groups(prompts):
            if wanted := [number for number in group if any(spellings[number])]:
                paths = [[list(path) for own in spellings[number] for path in own] for number in wanted]
                steps = _steps(self.model, [prompts[number] for number in wanted])
                for number, found in zip(wanted, map(iter, score_paths(steps, paths)), strict=True):
                    scores[number] = [max(islice(found, len(own)), default=-math.inf) for own in spellings[number]]
        return scores

    def _spellings(self, prompt: list[int], text: str) -> list[Tokens]:
        """The tokenizer's ways to write the text and then end. None of them, if the model could never write it."""
        model, text = self.model, text.strip()
        starts = ("", " ") if model.is_causal else ("",)  # an output's first space is not kept

        def encode(whole: str, special: bool = False) -> Tokens:
            return tuple(model.tokenizer.pieces(text_target=whole, add_special_tokens=special, verbose=False).input_ids)

        tried = [(*encode(start + text), end) for start in starts for end in sorted(model.settings.ends)]
        tried += [encode(start + text + model.stop) for start in starts] if model.stop else []
        tried += [] if model.is_causal else [encode(text, special=True)]
        limit = model.limit_after(len(prompt))
        paths = dict.fromkeys(tuple(until_end(tokens[:limit], model.ends)) for tokens in tried)
        same = str if model.spacing_counts else str.split
        return [path for path in paths if path and same(self._text(path)) == same(text)]

    def _text(self, tokens: Sequence[int]) -> str:
        text = self.model.text_of(list(tokens))
        return (text.partition(self.model.stop)[0] if self.model.stop else text).strip()


def _steps(model: Generator, prompts: Sequence[list[int]]) -> TokenSteps:
    writer = (CausalSteps if model.is_causal else Seq2SeqSteps)(model.network, prompts)
    limits = [model.limit_after(len(prompt)) for prompt in prompts]
    try:
        return TokenSteps(writer, limits, model.ends, model.settings.search.get("forced_bos_token_id"))
    except (AttributeError, KeyError, TypeError):
        raise RegressError(
            f"A `{type(model.network).__name__}` keeps a cache of its own kind, so regress cannot take it step by "
            "step.\nIt can only predict."
        ) from None
