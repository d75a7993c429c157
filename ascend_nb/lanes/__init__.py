"""Events in lanes against time: packing, binning to pixels, search, and the trace file.

It knows nothing of Ascend. A profile, a job and the latency model each make their own ``Scene``.
"""

__all__: list[str] = []
