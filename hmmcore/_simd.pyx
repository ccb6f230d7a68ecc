"""Chooses the vector kernels for this CPU."""

import os


cdef extern from "kernels.h":
    const Kernels* supported_kernels(int index)

cdef const Kernels* active = NULL


cdef const Kernels* active_kernels() noexcept nogil:
    return active


def instruction_sets():
    """The instruction sets that this CPU can run, slowest first."""
    names = []
    while supported_kernels(len(names)) != NULL:
        names.append(supported_kernels(len(names)).name.decode())
    return tuple(names)


def instruction_set():
    """The instruction set in use: "baseline", "avx2" or "avx512"."""
    return active.name.decode()


def use_instruction_set(name):
    """Run later calls, in every thread, on one of `instruction_sets()`."""
    global active
    names = instruction_sets()
    if name not in names:
        raise ValueError(f"the instruction set must be one of {names} on this CPU, got {name!r}")
    active = supported_kernels(names.index(name))


use_instruction_set(os.environ.get("HMMCORE_SIMD") or list(instruction_sets()).pop())
