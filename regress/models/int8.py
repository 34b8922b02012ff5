"""Dynamic int8 picks one scale for a whole batch, so a row's output depends on its neighbours."""

PRECISION = "dynamic int8"
NOTE = "It uses dynamic int8, whose output depends on the other rows of a batch, so it ran one input at a time."


def is_dynamic_int8(module: object) -> bool:
    return any(".quantized.dynamic." in kind.__module__ for kind in type(module).__mro__)
