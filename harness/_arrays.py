"""Indexing by 32-bit rows. Compiled: NumPy would first copy the rows to 64 bits, and holds the GIL for some of it."""

import cython

Size = cython.typedef(cython.Py_ssize_t)
Value = cython.fused_type(cython.uchar, cython.int, cython.double)


def gather(values: cython.const[Value][::1], rows: cython.const[cython.int][::1], result: Value[::1]) -> None:
    at: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            result[at] = values[rows[at]]


def mark(rows: cython.const[cython.int][::1], marks: cython.uchar[::1]) -> None:
    at: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            marks[rows[at]] = 1
