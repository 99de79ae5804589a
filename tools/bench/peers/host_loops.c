/* The host's own limits. Each prints a result to check.
 * usage: host_loops sgemm SIZE REPEATS | memcpy MESSAGES REPEATS */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

static void sgemm(int size, int repeats) {
    size_t elements = (size_t)size * size;
    float *a = calloc(3 * elements, sizeof *a), *b = a + elements, *c = b + elements;
    for (size_t index = 0; index < elements; index++)
        a[index] = b[index] = 1;
    for (int repeat = 0; repeat < repeats; repeat++)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, a, size, b,
                    size, 1, c, size);
    printf("%.0f %s\n", c[elements - 1], openblas_get_corename());
    free(a);
}

/* Copies each message to another place, as the exchange does, over the same amount of memory. */
static void copy_messages(int messages, int repeats) {
    size_t bytes = (size_t)messages * MESSAGE_BYTES;
    unsigned char *from = malloc(2 * bytes), *to = from + bytes;
    volatile size_t message_bytes = MESSAGE_BYTES; /* so that the library's memcpy is called */
    memset(from, 7, bytes);
    for (int repeat = 0; repeat < repeats; repeat++)
        for (size_t message = 0; message < (size_t)messages; message++)
            memcpy(to + (message + 1001) % messages * MESSAGE_BYTES, from + message * MESSAGE_BYTES,
                   message_bytes);
    printf("%d\n", to[bytes - 1]);
    free(from);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    (strcmp(argv[1], "sgemm") == 0 ? sgemm : copy_messages)(atoi(argv[2]), atoi(argv[3]));
    return 0;
}
