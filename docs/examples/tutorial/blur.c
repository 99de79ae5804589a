/* Each of y's n elements becomes the mean of three neighbours in x, which has n + 2. */
void blur(const float *x, float *y, int n) {
    for (int i = 0; i < n; i++)
        y[i] = (x[i] + x[i + 1] + x[i + 2]) / 3;
}
