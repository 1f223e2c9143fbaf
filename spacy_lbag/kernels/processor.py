"""Which vector instructions the kernels are compiled for."""

from typing import NamedTuple

from numba.core.registry import cpu_target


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


def _features() -> list[str]:
    """Numba's cache is keyed by the same strings, so a cached kernel agrees with the constants."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    # LLVM may name no features on Apple's processors, all of which multiply bytes.
    is_apple = triple.startswith(("arm64-apple", "aarch64-apple")) and name.startswith("apple")
    return features.split(",") + ["+dotprod"] * is_apple


PROCESSOR = Processor.with_features(_features())
STEPS_IN_16_BITS = 4
"""AVX2 adds so many pairs of byte products in 16 bits before it widens them."""
