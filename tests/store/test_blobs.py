import numpy as np
import pytest

from speakerid.store.blobs import DamagedError, pack, unpack

TYPES = "? f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8"
SHAPES = [(), (0,), (3,), (5, 0), (3, 7)]


def test_every_type_and_shape_comes_back_in_the_order_of_the_names():
    rng = np.random.default_rng(0)
    arrays = {
        f"{dtype} {shape}": np.array(rng.integers(100, size=shape), dtype)
        for dtype in TYPES.split()
        for shape in SHAPES
    }
    for some in [{}, arrays, *({name: array} for name, array in arrays.items())]:
        unpacked = unpack(pack(some))
        assert list(unpacked) == sorted(some)
        for name, array in unpacked.items():
            np.testing.assert_array_equal(array, some[name], strict=True)
            assert array.flags.aligned


def test_cut_arrays_are_refused():
    packed = pack({"a": np.arange(5.0), "b": np.ones((2, 3), np.int8)})
    for length in range(len(packed)):
        with pytest.raises(DamagedError):
            unpack(packed[:length])
