"""What the tests run inside Pyodide as well as here. Pyodide has no pytest."""

import gc
import tracemalloc

import numpy as np

from tensor_explorer.running import runner
from tensor_explorer.running.limits import watchdog
from tensor_explorer.traces import lineage
from tensor_explorer.traces.factors import shape_text
from tests.fidelity.engines import explain


def explain_impatiently(source):
    """With a time limit that a test can afford."""
    usual, watchdog.MAX_SECONDS = watchdog.MAX_SECONDS, 0.1
    try:
        return explain(source)
    finally:
        watchdog.MAX_SECONDS = usual


def given_array(dtype, order):
    array = np.arange(6).astype(dtype).reshape(2, 3).copy(order)
    trace = runner.run("print(x.dtype, x.strides, (x + 1).dtype); x[0] = 9", {"x": array})
    return trace.stdout, array.tolist()


def sources_of_result(source, index):
    trace = runner.run(source)
    last = len(trace.steps) - 1
    found = lineage.follow(trace, last, trace.steps[last].output, tuple(index))
    return sorted(found.indices(trace.steps[0].output))


def values_of_result(source):
    trace = runner.run(source)
    return trace.error.message if trace.error else trace.steps[-1].output.tensor.array().tolist()


def growth_over_runs(source, runs):
    """Bytes that are left over, once caches have filled."""
    for _ in range(10):
        runner.run(source)
    gc.collect()
    tracemalloc.start()
    for _ in range(runs):
        runner.run(source)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def named_shape(source):
    trace = runner.run(source)
    assert trace.error is None, trace.error
    result = trace.steps[-1].output
    return shape_text(result.tensor.shape, result.axes)
