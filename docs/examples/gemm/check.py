#!/usr/bin/env python3
"""Compares the job's product with NumPy's.

usage: check.py A.npy B.npy C.npy
"""
import sys

import numpy as np


def main() -> int:
    a, b, c = (np.load(path) for path in sys.argv[1:4])
    left = a.astype(np.float32)
    worst = 0.0
    for blocks, product in zip(b, c):
        right = blocks.transpose(0, 2, 1).reshape(-1, 16).astype(np.float32)
        expected = left @ right
        worst = np.maximum(worst, np.abs(product - expected).max() / np.abs(expected).max())
    print(f"largest error: {worst:.1e} of the largest element")
    # Each pass rounds the sums to half, whose precision is 2^-11.
    return 0 if worst <= len(b[0]) * 2.0**-11 else 1


if __name__ == "__main__":
    sys.exit(main())
