"""Why an op's figure is only a bound, or why it has none."""

from enum import IntEnum


class Remark(IntEnum):
    """Arrays hold a remark's number. With ``is_bound``, the true figure may be smaller."""

    text: str
    is_bound: bool

    def __new__(cls, text: str, is_bound: bool = False) -> "Remark":
        member = int.__new__(cls, number := len(cls.__members__))
        member._value_, member.text, member.is_bound = number, text, is_bound
        return member

    NONE = ""
    NO_SHAPES = "The profile records no shapes for it."
    NO_OUTPUTS = "The profile records no output shapes for it."
    DYNAMIC = "A dimension is not recorded as a number."
    NO_FORMULA = "No formula for FLOPs is known for this op type."
    DISAGREE = "Its shapes and formats do not fit the op's formula in exactly one way."
    UNKNOWN_DTYPE = "The dtype of some tensor is missing or unknown."
    PARTIAL = "It touches only a part of some tensor, and the shapes do not say which part."
    GROUPS = (
        "This is an upper bound. The size of each group is not recorded, so some rows may be "
        "padding, and an expert with no tokens is not read.",
        True,
    )
    PADDED_CHANNELS = (
        "This is an upper bound. The tiled format pads the channels and the groups, and their "
        "true numbers are not recorded.",
        True,
    )
    MASKED = ("It has a mask, and the profile does not record how much the mask hides.", True)
    LAYOUT = ("The shapes do not tell which axis is the sequence.", True)
    PADDED_SEQUENCES = ("Its sequences may be shorter than the tensors that hold them.", True)
    PACKED = ("Its sequences are packed (TND), and their lengths are not recorded.", True)
    PAGED = ("It reads a paged KV cache, and the number of cached tokens is not recorded.", True)
