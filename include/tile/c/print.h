/* printf, puts and putchar, under the name that Graphcore's SDK gives their header. */
#ifndef __IPU_PRINT_H
#define __IPU_PRINT_H

#ifdef __cplusplus
extern "C" {
#endif

int printf(const char *__restrict, ...) __attribute__((__format__(__printf__, 1, 2)));
int puts(const char *);
int(putchar)(int);

#ifdef __cplusplus
}
#endif

#endif
