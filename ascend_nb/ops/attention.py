"""FLOPs of attention. No file records its layout or its sparse mode, so shapes must tell them."""

from collections.abc import Iterable, Sequence

import numpy as np

from ascend_nb.ops.flops import Count, Slots
from ascend_nb.ops.remarks import Remark
from ascend_nb.ops.tensors import Floats, Mask, Tensor

_MOST_HEADS, _USUAL_MOST_HEADS = 256, 128
_WIDEST_HEAD = 576
_SOFTMAX_LANES = 8


def attention(
    slot: Slots,
    masks: Sequence[int] = (),
    lengths: Sequence[int] = (),
    tables: Sequence[int] = (),
    ropes: Sequence[int] = (),
    statistics: Sequence[str] = (),
    products: Sequence[int] = (1, 1),
    training: bool = False,
    cached: bool = False,
) -> Count:
    """Dense attention: every query meets every key of its sequence.

    ``products`` counts the matmuls at the key's head size and at the value's. Where the lengths
    are not recorded there is only ``most_flops``.
    """
    query, key, value = slot("in0"), slot("in1"), slot("in2")

    def inputs(places: Sequence[int]) -> list[Tensor]:
        return [slot(f"in{place}") for place in places]

    softmax = [(each, each.dim(-1) == _SOFTMAX_LANES) for each in map(slot, statistics)]
    sequences = _greatest(query, (np.where(t.rank == 1, t.count, np.nan) for t in inputs(lengths)))
    entries = _greatest(query, (np.where(t.rank == 2, t.dim(1), np.nan) for t in inputs(tables)))
    is_paged, has_lengths = entries > 0, sequences > 0
    may_be_packed = ~is_paged & (query.rank == 3) & _has_heads(query, key, 1)
    is_told = _any(query, (fits & (each.rank >= 3) for each, fits in softmax))
    # Packed sequences need their lengths, so a profile that lists those as absent has none.
    lacks_lengths = ~has_lengths & _any(query, (each.is_listed for each in inputs(lengths)))
    is_packed = may_be_packed & np.where(
        is_told,
        _any(query, (fits & (each.rank == 3) for each, fits in softmax)),
        ~lacks_lengths & (query.dim(2) == key.dim(2)) & (query.dim(2) <= _WIDEST_HEAD),
    )
    keys, is_sure = _key_length(query, key, softmax, training)
    packed_keys = np.where(is_told | has_lengths, key.dim(0), np.fmax(key.dim(0), keys))
    keys = np.select([is_paged, is_packed], [entries * _block_size(key), packed_keys], keys)

    rope = np.nan_to_num(_greatest(query, (each.count for each in inputs(ropes))))
    at_value = query.count * value.count / np.maximum(key.count, 1)
    dense = 2 * keys * (products[0] * (query.count + rope) + products[1] * at_value)
    is_unknown = is_paged | (is_packed & (sequences != 1))
    is_masked = _any(query, (_is_mask(each, query) for each in inputs(masks)))
    is_padded = has_lengths & ~is_packed & (not training)
    remark = np.select(
        [
            is_paged,
            is_packed & ~is_told & ~has_lengths,
            is_unknown,
            is_padded,
            is_masked,
            ~(is_sure | is_packed),
        ],
        [
            Remark.PAGED,
            Remark.LAYOUT,
            Remark.PACKED,
            Remark.PADDED_SEQUENCES,
            Remark.MASKED,
            Remark.LAYOUT,
        ],
        Remark.NONE,
    )
    is_likely = is_sure | (keys > _USUAL_MOST_HEADS)
    reads_part = is_paged | (cached & (is_padded | np.isnan(dense)))
    return Count(
        np.where(is_unknown, np.nan, dense),
        np.where(np.isnan(dense), Remark.NONE, remark),
        np.where(reads_part, Remark.PARTIAL, Remark.NONE),
        {
            "most_flops": dense,
            "key_length": np.where(is_paged | is_packed | ~is_likely, np.nan, keys),
        },
    )


def _greatest(like: Tensor, columns: Iterable[Floats]) -> Floats:
    found: Floats = np.fmax.reduce([np.full(len(like.calls), np.nan), *columns])
    return found


def _any(like: Tensor, masks: Iterable[Mask]) -> Mask:
    found: Mask = np.logical_or.reduce([np.zeros(len(like.calls), bool), *masks])
    return found


def _is_mask(tensor: Tensor, query: Tensor) -> Mask:
    """In a gradient, the statistics and the forward output may stand in the mask's place."""
    is_output = (tensor.rank == query.rank) & (tensor.dim(-2) == query.dim(-2))
    is_output &= (tensor.dim(0) == query.dim(0)) & (tensor.element_bytes == query.element_bytes)
    found: Mask = (tensor.rank >= 2) & (tensor.dim(-1) != _SOFTMAX_LANES) & ~is_output
    return found


def _has_heads(query: Tensor, key: Tensor, axis: int) -> Mask:
    """Whether an axis can hold the heads: each head of the key serves a whole number of queries."""
    heads = query.dim(axis)
    found: Mask = (heads <= _MOST_HEADS) & (np.fmod(heads, np.maximum(key.dim(axis), 1)) == 0)
    return found


def _key_length(
    query: Tensor, key: Tensor, softmax: list[tuple[Tensor, Mask]], training: bool
) -> tuple[Floats, Mask]:
    """The keys' sequence length, and whether only one layout gives it. Otherwise it is the longer.

    The sequence is on one of two axes: SBH or BSH, and BSND or BNSD. The other axis must fit the
    batch or the heads. The softmax statistics, which are (B, N, S, 8), narrow the choice.
    """
    is_flat = query.rank == 3
    same_batch = query.dim(0) == key.dim(0)
    on_first = np.where(
        is_flat, training & (query.dim(1) == key.dim(1)), same_batch & _has_heads(query, key, 2)
    )
    on_second = same_batch & (is_flat | _has_heads(query, key, 1))
    axes = np.where(is_flat, 0, 1), np.where(is_flat, 1, 2)
    told = np.zeros(len(query.calls), bool)
    for each, fits in softmax:
        tells = fits & (each.rank == 4)
        on_first &= ~tells | (query.dim(axes[0]) == each.dim(2))
        on_second &= ~tells | (query.dim(axes[1]) == each.dim(2))
        told |= tells
    first, second = (
        np.where(
            possible & np.isin(query.rank, (3, 4)) & (key.rank == query.rank), key.dim(axis), np.nan
        )
        for possible, axis in zip((on_first, on_second), axes, strict=True)
    )
    # With as many heads as queries both fit. The key then differs in its heads, the shorter axis.
    return np.fmax(first, second), told | ~(np.abs(first - second) > 0)


def _block_size(cache: Tensor) -> Floats:
    """The tokens in one block of a paged cache. Of two axes that it could be, the longer."""
    sizes = [cache.dim(1), np.maximum(cache.dim(1), cache.dim(2)), cache.dim(3)]
    return np.select([cache.rank == rank for rank in (3, 4, 5)], sizes, np.nan)
