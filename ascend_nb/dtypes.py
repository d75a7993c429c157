"""Element types, under every spelling that users and the vendor's tools give them."""

from dataclasses import dataclass

from ascend_nb.common.keyboard import half_width
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr

__all__: list[str] = []


@dataclass(frozen=True)
class DType:
    name: str
    bits: int


_SPELLINGS = {
    DType("f16", 16): "fp16 float16 half",
    DType("bf16", 16): "bfloat16",
    DType("f32", 32): "fp32 float32 float single",
    DType("f64", 64): "fp64 float64 double",
    DType(
        "f8", 8
    ): "fp8 float8 hifloat8 float8_e4m3 float8_e4m3fn float8_e5m2 float8_e8m0 float8_e8m0fnu",
    DType("f4", 4): "fp4 float4 hifloat4 float4_e2m1 float4_e1m2",
    **{DType(f"i{bits}", bits): f"int{bits} s{bits}" for bits in (4, 8, 16, 32, 64)},
    **{DType(f"u{bits}", bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    DType("bool", 8): "bool_",
}
NAMES = tuple(dtype.name for dtype in _SPELLINGS)
"""The types that menus offer. The rarer ones below are accepted too."""
_SPELLINGS |= {
    DType("f6", 6): "float6_e3m2 float6_e2m3",
    DType("i2", 2): "int2",
    DType("u2", 2): "uint2",
    DType("u1", 1): "uint1",
    **{DType(f"c{bits}", bits): f"complex{bits}" for bits in (32, 64, 128)},
    **{DType(f"qi{bits}", bits): f"qint{bits}" for bits in (8, 16, 32)},
    **{DType(f"qu{bits}", bits): f"quint{bits}" for bits in (8, 16)},
}
_BY_SPELLING = {
    word: dtype for dtype, words in _SPELLINGS.items() for word in (dtype.name, *words.split())
}


def find(spelling: object) -> DType | None:
    """The type for a string, a NumPy dtype or a NumPy scalar class. The digits are its bits."""
    word = half_width(str(getattr(spelling, "__name__", spelling))).strip().lower()
    return _BY_SPELLING.get(word.removeprefix("dt_"))


def parse(spelling: object) -> DType:
    if (dtype := find(spelling)) is None:
        raise AscendError(
            tr(
                "Unknown dtype {dtype!r}. Use one of {known}.",
                dtype=spelling,
                known=listing(NAMES, len(NAMES)),
            )
        )
    return dtype
