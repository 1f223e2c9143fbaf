"""Which vector instructions the kernels are compiled for."""

from typing import NamedTuple

from llvmlite import binding
from numba.core.registry import cpu_target

_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @product(<16 x i8> %left, <16 x i8> %right) {
  %wide_left = sext <16 x i8> %left to <16 x i32>
  %wide_right = sext <16 x i8> %right to <16 x i32>
  %products = mul <16 x i32> %wide_left, %wide_right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


class Processor(NamedTuple):
    register_lanes: int  # 32-bit numbers in a register
    byte_products: str  # `vnni`, `avx2`, `arm`, or empty

    @classmethod
    def with_features(cls, features: list[str]) -> "Processor":
        if "+avx512f" in features and "+avx512vnni" in features:
            return cls(16, "vnni")
        if "+avx2" in features:
            return cls(8, "vnni" if "+avxvnni" in features else "avx2")
        return cls(4, "arm" if "+dotprod" in features else "")

    @property
    def lanes(self) -> int:
        """The numbers in a vector. It spans registers, so that independent work hides latency."""
        return max(16, 2 * self.register_lanes)

    @property
    def panel_width(self) -> int:
        """The outputs that a product works on at once."""
        return 64 if self.register_lanes == 16 else 16

    @property
    def input_bytes(self) -> tuple[int, int]:
        """The lowest and the highest value of a rounded input."""
        return {"vnni": (1, 255), "avx2": (0, 127)}.get(self.byte_products, (-127, 127))


def features_of(triple: str, name: str, features: str) -> list[str]:
    """LLVM lists no ``dotprod`` for an ARM host, but knows by its name whether to use one."""
    if triple.startswith(("arm64", "aarch64")):
        machine = binding.Target.from_triple(triple).create_target_machine(name, features)
        if "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT)):
            features += ",+dotprod"
    return features.split(",")


# Numba's cache is keyed by the same strings, so a cached kernel agrees with the constants.
PROCESSOR = Processor.with_features(features_of(*cpu_target.target_context.codegen().magic_tuple()))
STEPS_IN_16_BITS = 4
"""AVX2 adds so many pairs of byte products in 16 bits before it widens them."""
