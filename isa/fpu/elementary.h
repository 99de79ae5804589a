/* Elementary functions built from double +, -, * and /, so that every host gives the same bits.
 * Each is good to a few units in the last place of a double, for finite arguments in the range of
 * an f32. Results far beyond that range are cut off at a value that still overflows or vanishes. */
#pragma once

double elementary_exp(double x);
double elementary_exp2(double x);
double elementary_ln(double x);   /* x > 0 */
double elementary_log2(double x); /* x > 0 */
double elementary_tanh(double x);
double elementary_sigmoid(double x);
