import numpy as np

SOFTMAX = """\
constexpr int rows = 8, columns = 64;
WholeReduceMax(row, x, columns, rows, 1, 1, columns / 8, ReduceOrder::ORDER_ONLY_VALUE);
PipeBarrier<PIPE_V>();
Brcb(wide, row, rows / 8, {1, 8});
PipeBarrier<PIPE_V>();
Sub(z, x, wide, columns, rows, {1, 1, 0, 8, 8, 1});
PipeBarrier<PIPE_V>();
AscendC::Exp(z, z, rows * columns);
PipeBarrier<PIPE_V>();
WholeReduceSum<float>(row, z, columns, rows, 1, 1, 8);
PipeBarrier<PIPE_V>();
Brcb(wide, row, 1, {1, 8});
PipeBarrier<PIPE_V>();
Div(z, z, wide, columns, rows, {1, 1, 0, 8, 8, 1});
"""
BROKEN = SOFTMAX.removesuffix("1});\n") + "0});\n"  # every row is divided by the first one's sum
X = np.random.default_rng(0).standard_normal((8, 64)).astype("f4")
TENSORS = {"x": X, "row": np.zeros(8, "f4"), "wide": np.zeros((8, 8), "f4"), "z": np.zeros_like(X)}
WANTED = np.exp(X.astype(float)) / np.exp(X.astype(float)).sum(axis=1, keepdims=True)
