/* Whole powers and complex arithmetic, which the compiler calls, for the type REAL. */

REAL POWER(REAL base, int power) {
    REAL result = 1;
    for (unsigned left = power < 0 ? -(unsigned)power : (unsigned)power; left; left /= 2) {
        result = left % 2 ? result * base : result;
        base = left > 1 ? base * base : base;
    }
    return power < 0 ? 1 / result : result;
}

/* Infinite parts get none of the special treatment of C's annex G. */
REAL _Complex MULTIPLY(REAL a, REAL b, REAL c, REAL d) {
    return __builtin_complex(a * c - b * d, a * d + b * c);
}

/* Smith's method, which avoids the squares of the divisor's parts. */
REAL _Complex DIVIDE(REAL a, REAL b, REAL c, REAL d) {
    if (c == 0 && d == 0)
        return __builtin_complex(a / c, b / c);
    if ((c < 0 ? -c : c) >= (d < 0 ? -d : d)) {
        REAL ratio = d / c, scale = c + d * ratio;
        return __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale);
    }
    REAL ratio = c / d, scale = c * ratio + d;
    return __builtin_complex((a * ratio + b) / scale, (b * ratio - a) / scale);
}
