/* Preloaded, makes a program take the environment's locale, as a host of the library may. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) {
    setlocale(LC_ALL, "");
    unsetenv("LD_PRELOAD");
    fprintf(stderr, "one half is %.1f\n", 0.5);
}
