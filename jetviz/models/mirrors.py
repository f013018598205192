"""A flow's mirror images, which are equally valid flows."""

from collections.abc import Sequence

from torch import Tensor

from jetviz.cases.schema import LONGITUDINAL


def mirrored(fields: Tensor, variables: Sequence[str], modality: str, in_x: bool = True, in_y: bool = True) -> Tensor:
    """Mirror `(..., variable, row, column)` fields. A longitudinal view has no y to turn over."""
    flips = [-1] * in_x + [-2] * (in_y and modality not in LONGITUDINAL)
    signs = [-1.0 if (name == "u" and in_x) or (name == "v" and in_y) else 1.0 for name in variables]
    return fields.flip(flips) * fields.new_tensor(signs).view(-1, 1, 1)
