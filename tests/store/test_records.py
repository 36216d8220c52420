import io

import numpy as np
import pytest

from sweep.store.records import read_archive


def archive(**arrays):
    np.savez(file := io.BytesIO(), notes=np.frombuffer(b'{"serial": 3}', np.uint8), **arrays)
    return file.getvalue()


def test_an_archive_reads_as_numpy_wrote_it():
    table = np.arange(6.0).reshape(2, 3)
    written = {"a/b.c": table, "fortran": table.T, "one": np.uint16(2), "none": table[:0], "big": table.astype(">f4")}
    notes, arrays = read_archive(archive(**written))
    assert (notes, list(arrays)) == ({"serial": 3}, list(written))
    for name, array in written.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
        assert arrays[name].flags.writeable


def test_a_pickle_in_an_archive_is_not_loaded():
    with pytest.raises(ValueError, match="OBJECT"):
        read_archive(archive(designs=np.array([{}], object)))
