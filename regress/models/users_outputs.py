"""What a user's model gave, as the task's own type. It may give lists, dicts, arrays, and numbers as labels."""

from typing import Any

import msgspec

from regress.errors import RegressError, quote
from regress.tasks import TASKS
from regress.tasks.metadata import as_text


def checked_output(task: str, item: Any, output: Any) -> Any:
    try:
        plain = msgspec.to_builtins(output, enc_hook=lambda array: array.tolist())
        output = msgspec.convert(plain if task == "dependency" else _numbers_as_text(plain), TASKS[task].output_type)
        msgspec.msgpack.encode(output)  # half a surrogate pair, or a huge number, could not be stored
    except (msgspec.ValidationError, AttributeError, TypeError, UnicodeError, OverflowError) as error:
        raise RegressError(
            f"the output {quote(repr(output))} is not one for the {task} task ({error}).\n"
            "docs/models.md lists what `predict` must give for each task."
        ) from None
    if task in ("dependency", "tagging"):
        words = getattr(item, "words", item)
        for row in (output.heads, output.labels) if task == "dependency" else (output,):
            if len(row) != len(words):
                raise RegressError(
                    f"the output for {quote(' '.join(words))} covers {len(row)} words, not {len(words)}.\n"
                    "`predict` must keep the words that it is given."
                )
    return output


def _numbers_as_text(label: Any) -> Any:
    if isinstance(label, list | tuple):
        return [_numbers_as_text(part) for part in label]
    return as_text(label) if isinstance(label, int) else label
