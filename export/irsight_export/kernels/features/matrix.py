"""Small float32 matrix products that give the same bits on every CPU.

BLAS orders its sums by CPU and fuses multiplies with adds. Here the order is written out, and vector lanes
run along the output row, so their number changes nothing. Matrices are flat and row-major.
"""

import numpy as np

from irsight_export.kernels.abi import F32_1, inline


@inline
def multiply_matrices(a: F32_1, b: F32_1, out: F32_1, rows: int, inner: int, columns: int) -> None:
    """out[rows, columns] = a[rows, inner] @ b[inner, columns]; `inner` is a multiple of four.

    Runs of four zeros in `a` are skipped, so a banded matrix costs only its band.
    """
    for i in range(rows):
        row = i * columns
        for j in range(columns):
            out[row + j] = np.float32(0)
        for step in range(inner // 4):
            k = i * inner + 4 * step
            a0, a1, a2, a3 = a[k], a[k + 1], a[k + 2], a[k + 3]
            if a0 == 0 and a1 == 0 and a2 == 0 and a3 == 0:
                continue
            top = 4 * step * columns
            for j in range(columns):
                first = a0 * b[top + j] + a1 * b[top + columns + j]
                second = a2 * b[top + 2 * columns + j] + a3 * b[top + 3 * columns + j]
                out[row + j] += first + second


@inline
def transpose_matrix(a: F32_1, out: F32_1, rows: int, columns: int) -> None:
    """out[columns, rows] = a[rows, columns].T"""
    for j in range(columns):
        for i in range(rows):
            out[j * rows + i] = a[i * columns + j]
