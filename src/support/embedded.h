/* Files that the build copies into the library (tools/build/embed.py). */
#pragma once

#include <stddef.h>
#include <string.h>

struct embedded_file {
    const char *name; /* without its folder; null ends a list */
    const char *data; /* null-terminated */
    size_t size;
};

static inline const struct embedded_file *embedded_find(const struct embedded_file *files,
                                                        const char *name) {
    for (; files->name; files++)
        if (strcmp(files->name, name) == 0)
            return files;
    return NULL;
}
