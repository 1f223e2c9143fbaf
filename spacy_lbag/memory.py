"""A setting of the allocator, for programs that own their process."""

import ctypes
import os
import platform

# Option numbers of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to ask again.

    It returns the largest in any case, so PyTorch is told to ask for those in huge pages, which
    works only before its first tensor.
    """
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 512 << 20)
        mallopt(_ARENA_MAX, 1)
