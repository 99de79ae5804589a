/* Finds the compiler's folder from where the library is, so that both can be moved together. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/support/file.h"
#include "src/toolchain/compiler/compiler.h"

/* As seen from the library in an installation and in a build, and from a build's tests. */
static const char *const homes[] = {"ipusim", "src/cc", "../src/cc"};

static char *own_path(void) {
    Dl_info info;
    struct link_map *module = NULL;
    bool is_shared = dladdr1(homes, &info, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name;
    return realpath(is_shared ? module->l_name : "/proc/self/exe", NULL);
}

static char *path_if_present(const char *home, const char *name) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", home, name);
    char *found = path.failed ? NULL : realpath(path.data, NULL);
    buffer_free(&path);
    return found;
}

char *compiler_home_path(const char *name) {
    const char *chosen = getenv("IPUSIM_CC_HOME");
    if (chosen && *chosen)
        return path_if_present(chosen, name);
    char *library = own_path(), *found = NULL;
    for (size_t index = 0; library && !found && index < COUNT_OF(homes); index++) {
        char *home = path_beside(library, homes[index]);
        found = home ? path_if_present(home, name) : NULL;
        free(home);
    }
    free(library);
    return found;
}
