"""Why an op's figure is only a bound, or why it has none."""

from enum import IntEnum

from ascend_nb.locale import marked, tr


class Remark(IntEnum):
    """Arrays hold a remark's number. With ``is_bound``, the true figure may be smaller."""

    _text: str
    is_bound: bool

    def __new__(cls, text: str, is_bound: bool = False) -> "Remark":
        member = int.__new__(cls, number := len(cls.__members__))
        member._value_, member._text, member.is_bound = number, text, is_bound
        return member

    @property
    def text(self) -> str:
        return tr(self._text)

    NONE = ""
    NO_SHAPES = marked("The profile records no shapes for it.")
    NO_OUTPUTS = marked("The profile records no output shapes for it.")
    DYNAMIC = marked("A dimension is not recorded as a number.")
    NO_FORMULA = marked("No formula for FLOPs is known for this op type.")
    DISAGREE = marked(
        "Its shapes and formats do not fit the op's formula, or fit it in more than one way."
    )
    UNKNOWN_DTYPE = marked("The dtype of some tensor is missing or unknown.")
    PARTIAL = marked("It touches only a part of some tensor, and the shapes do not say which part.")
    GROUPS = (
        marked(
            "This is an upper bound. The size of each group is not recorded, so some rows may be "
            "padding, and an expert with no tokens is not read."
        ),
        True,
    )
    PADDED_CHANNELS = (
        marked(
            "This is an upper bound. The tiled format pads the channels and the groups, and their "
            "true numbers are not recorded."
        ),
        True,
    )
    MASKED = (
        marked("It has a mask, and the profile does not record how much the mask hides."),
        True,
    )
    LAYOUT = (marked("The shapes do not tell which axis is the sequence."), True)
    PADDED_SEQUENCES = (
        marked("Its sequences may be shorter than the tensors that hold them."),
        True,
    )
    PACKED = (marked("Its sequences are packed (TND), and their lengths are not recorded."), True)
    PAGED = (
        marked("It reads a paged KV cache, and the number of cached tokens is not recorded."),
        True,
    )
