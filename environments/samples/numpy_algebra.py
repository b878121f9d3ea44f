# needs: numpy
"""Solve a linear system, and find the frequency of a wave."""

import numpy as np

matrix = np.array([[2.0, 1.0, 0.0], [1.0, 2.0, 1.0], [0.0, 1.0, 2.0]])
print("solution:", *(f"{x:.3f}" for x in np.linalg.solve(matrix, [4.0, 8.0, 8.0])))
print(f"determinant: {np.linalg.det(matrix):.3f}")
print("eigenvalues:", *(f"{x:.3f}" for x in np.linalg.eigvalsh(matrix)))

wave = np.sin(2 * np.pi * 5 * np.arange(64) / 64)
print("cycles:", np.abs(np.fft.rfft(wave)).argmax())
