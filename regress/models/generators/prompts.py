"""An input, put into a generator's prompt and chat template, as token ids."""

import re
from collections.abc import Sequence
from typing import Any

from regress.errors import InputError, RegressError
from regress.models.huggingface.tokenizing import Tokenizer
from regress.running.options import ModelOptions

_SLOT = re.compile(r"\{(input|pair)\}")  # other braces, as in a JSON example, stay as they are


class Prompter:
    def __init__(
        self, tokenizer: Tokenizer, options: ModelOptions, is_causal: bool, limit: int, task: str | None, name: str
    ) -> None:
        self.tokenizer = tokenizer
        self.limit = limit
        self.chat = bool(is_causal and options.chat and tokenizer.pieces.chat_template)
        self.template = "{input}" if options.prompt is None else options.prompt
        # Two strings are a pair of texts or two words. With no suite to tell by, the prompt does.
        self.takes_pairs = task == "classification" or (task is None and "{pair}" in self.template)
        if "{input}" not in self.template:
            raise RegressError("The prompt has no `{input}`.\nWrite `{input}` where each example's text belongs.")
        if is_causal and not self.chat and options.prompt is None:
            raise InputError(
                name,
                "a language model with no chat template needs a prompt.",
                'Pass the one it was trained with, such as `--prompt "Q: {input}\\nA:" --stop "\\n"`.',
            )
        [self.empty] = self._encode([_SLOT.sub("", self.template)])
        if len(self.empty) >= limit:
            problem = f"the prompt alone takes {len(self.empty)} of the {limit} tokens that there is room for."
            raise InputError(name, problem, "Shorten it, or raise `--max-length`.")

    def encode(self, inputs: Sequence[str | Sequence[str]]) -> tuple[list[list[int]], list[bool]]:
        """The ids for each text, pair of texts or list of words, and whether they had to be cut."""
        rows = self._encode([self._fill(item) for item in inputs])
        return [self._fit(row) or self.tokenizer.blank for row in rows], [len(row) > self.limit for row in rows]

    def _fill(self, item: str | Sequence[str]) -> str:
        parts = [item] if isinstance(item, str) else item if self.takes_pairs else [" ".join(item)]
        if (len(parts) == 2) != ("{pair}" in self.template):
            raise RegressError(
                "the prompt needs `{pair}` when the inputs are pairs of texts, and only then.\n"
                'For pairs, pass one such as `--prompt "premise: {input} hypothesis: {pair}"`.'
            )
        return _SLOT.sub(lambda slot: parts[slot[1] == "pair"], self.template)

    def _encode(self, prompts: list[str]) -> list[list[int]]:
        if self.chat:
            chats: Any = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self.tokenizer.pieces.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        return list(self.tokenizer.encode(prompts, add_special_tokens=not self.chat).input_ids)

    def _fit(self, row: list[int]) -> list[int]:
        """A long row loses the end of its text, and keeps what follows it: the cue to answer, or the end token."""
        if len(row) <= self.limit:
            return row
        ending = 0
        while ending < len(self.empty) and row[-1 - ending] == self.empty[-1 - ending]:
            ending += 1
        return row[: self.limit - ending] + row[len(row) - ending :]
