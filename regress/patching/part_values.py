"""What each choice for a part is worth to the exact risk decoders."""

import torch
from torch import Tensor

from regress.patching.settings import Risk

NO_CHOICE = -1  # where the old output has none of the new model's choices
IMPOSSIBLE = -1e4  # a log-probability that, unlike minus infinity, can be given a weight of zero


def mixed(new: Tensor, old: Tensor, setting: Risk) -> Tensor:
    """The log-probability that each choice is right, from each model's. All are (..., choices)."""
    return torch.lerp(old, new, setting.weight).log_softmax(dim=-1)


def part_values(log_probabilities: Tensor, old_choices: Tensor, setting: Risk) -> Tensor:
    """(..., choices), given the choice (...) that the old output makes."""
    choices = torch.arange(log_probabilities.shape[-1], device=old_choices.device)
    return log_probabilities.exp() * (1 + setting.penalty * (old_choices[..., None] == choices))


def in_new_order(old: Tensor, old_names: list[str], new: Tensor, new_names: list[str]) -> tuple[Tensor, Tensor]:
    """The old model's log-probabilities for the new one's labels, and its own best label among them.

    It has no say on a label that it lacks, nor on a part for which the new model prefers such a label.
    """
    old_places, new_places = ({name: place for place, name in enumerate(names)} for names in (old_names, new_names))
    to_old = torch.tensor([old_places.get(name, NO_CHOICE) for name in new_names], device=new.device)
    to_new = torch.tensor([new_places.get(name, NO_CHOICE) for name in old_names], device=new.device)
    table, choices, is_added = old[..., to_old], to_new[old.argmax(dim=-1)], to_old == NO_CHOICE
    if set(new_names) <= old_places.keys():
        return table, choices
    prefers_added = is_added[new.argmax(dim=-1)]
    return torch.where(is_added | prefers_added[..., None], new, table), choices.masked_fill(prefers_added, NO_CHOICE)
