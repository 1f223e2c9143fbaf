"""The 8-bit products of one encoder layer, beside the processor's peak and ONNX Runtime.

pip install onnx onnxruntime
python -m benchmarks.products [--width 384] [--hidden-width 768]

Both take floats and give floats, so both times include rounding the inputs. The peak is the rate of
the same instructions on registers alone.
"""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import typer
from numba import njit, types
from numba.core import cgutils

from spacy_lbag.kernels.products import _INTEGERS, _add_products
from spacy_lbag.kernels.vectors import PROCESSOR, intrinsic, spread
from spacy_lbag.runtime.layers import Linear

from .runs import use_one_core

_ROWS = {"A sentence": 30, "A batch": 300}
_INDEPENDENT_SUMS, _STEPS = 12, 100_000


def main(width: int = 384, hidden_width: int = 768) -> None:
    use_one_core(0)
    random = np.random.default_rng(0)
    shapes = (3 * width, width), (width, width), (hidden_width, width), (width, hidden_width)
    weights = [random.standard_normal(shape, np.float32) for shape in shapes]
    peak = _STEPS * _INDEPENDENT_SUMS * 4 * PROCESSOR.register_lanes / _seconds(partial(_spin, 1))
    print(f"Peak with {PROCESSOR.byte_products}: {peak / 1e9:.0f} billion multiply-adds a second")
    for case, rows in _ROWS.items():
        inputs = [random.standard_normal((rows, len(each.T)), np.float32) for each in weights]
        ours, theirs = (
            sum(_seconds(partial(build(each), x)) for each, x in zip(weights, inputs, strict=True))
            for build in (partial(Linear, int8=True), _onnx_layer)
        )
        share = rows * sum(each.size for each in weights) / ours / peak
        print(
            f"{case} of {rows} rows: {1e6 * ours:.0f} µs, {share:.0%} of the peak; "
            f"ONNX Runtime takes {1e6 * theirs:.0f} µs"
        )


def _seconds(function: Callable) -> float:
    return min(timeit.repeat(function, number=5, repeat=30)) / 5


@intrinsic
def _sums_in_registers(_: Any, seed: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: tuple) -> Any:
        operand = spread(builder, builder.trunc(arguments[0], _INTEGERS.element), _INTEGERS.count)
        starts = (_INTEGERS([number] * _INTEGERS.count) for number in range(_INDEPENDENT_SUMS))
        totals = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, arguments[0].type(_STEPS)):
            for total in totals:
                old = builder.load(total)
                builder.store(_add_products(builder, old, [(old, operand)]), total)
        result = operand
        for total in totals:
            result = builder.xor(result, builder.load(total))
        return builder.extract_element(result, _INTEGERS.element(0))

    return types.int32(types.int64), generate


@njit
def _spin(seed: int) -> int:
    return _sums_in_registers(seed)


def _onnx_layer(weight: np.ndarray) -> Callable:
    """Return the fused operator that ONNX Runtime's dynamic quantisation leads to."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    scales = np.abs(weight).max(1) / 127
    constants = {"bytes": np.rint(weight.T / scales).astype(np.int8), "scales": scales}
    domain = "com.microsoft"
    node = helper.make_node("DynamicQuantizeMatMul", ["x", *constants], ["y"], domain=domain)
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy")
    stored = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node], "layer", next(ends), next(ends), stored)
    sets = [helper.make_opsetid("", 17), helper.make_opsetid(domain, 1)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=sets, ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda inputs: session.run(None, {"x": inputs})


if __name__ == "__main__":
    typer.run(main)
