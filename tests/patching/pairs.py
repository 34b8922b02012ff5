"""Tiny pairs of models, as the members of a patch."""

from regress.models.factory import UsersModel
from regress.models.protocols import Profile
from regress.patching.members import Member, Members
from regress.running.loading import open_model
from regress.running.options import ModelOptions
from regress.running.sources import locate

OPTIONS = ModelOptions(device="cpu")


def member(path, task, weight=1.0):
    return Member(open_model(locate(path, OPTIONS), OPTIONS, task), OPTIONS, task, weight)


def members(old, new, task, added=()):
    return Members(member(new, task), [member(old, task)], frozenset(added))


def predicting_only(pair):
    """The same pair, with no scores from the old model."""
    model = UsersModel(lambda inputs: outputs(pair.old, inputs), Profile(kind="factory"))
    return Members(pair.new, [Member(model, OPTIONS, pair.new.task)], pair.added_labels)


def outputs(one, inputs):
    return [answer.output for answer in one.predict(inputs)]
