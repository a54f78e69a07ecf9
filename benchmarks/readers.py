"""How each reader's processor time and peak memory grow from a tenth of its limit to the limit, on its worst shape."""

import contextlib
import gc
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from benchmarks.figures import Figure
from benchmarks.reader_shapes import READERS, REFUSALS

GOAL = 15
_ENOUGH_SECONDS = 0.12  # a quicker reading is repeated, for its mean


def measure():
    with ProcessPoolExecutor(2) as pool:
        costs = [[pool.submit(_costs, name, shape) for shape in reader.shapes] for name, reader in READERS.items()]
        for futures in costs:
            for figures in zip(*(future.result() for future in futures), strict=True):
                yield max(figures, key=lambda figure: figure.ratio)


def _costs(name, shape):
    reader = READERS[name]
    make = reader.shapes[shape]
    inputs = make(reader.limit), make(reader.limit // 10)
    _read(reader, inputs[1])  # which imports what it needs
    gc.collect()
    gc.freeze()  # or a collection's cost would depend on all else that the process holds
    return (
        Figure(f"CPU to read {name} / a tenth of it: {shape}", *(_ms(reader, it) for it in inputs), "ms", GOAL),
        Figure(f"Memory for the same: {shape}", *(_kilobytes(reader, it) for it in inputs), "kB", GOAL),
    )


def _read(reader, given):
    with contextlib.suppress(*REFUSALS):
        reader.read(given)


def _ms(reader, given):
    started, times = time.thread_time(), 0
    while (spent := time.thread_time() - started) < _ENOUGH_SECONDS:
        _read(reader, given)
        times += 1
    return spent / times * 1000


def _kilobytes(reader, given):
    """With the input itself."""
    tracemalloc.start()
    _read(reader, given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak + len(given)) / 1000
