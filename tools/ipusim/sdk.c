#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/ipusim/options.h"

/* From the library's folder: in an installation, and in a build. */
static const char *const places[] = {"ipusim/sdk", "sdk"};

static int run(const struct cli *cli) {
    Dl_info loaded;
    char library[PATH_MAX], script[PATH_MAX + 32];
    bool is_found = dladdr(ipusim_version(), &loaded) && realpath(loaded.dli_fname, library);
    for (size_t i = 0; is_found && i < sizeof places / sizeof *places; i++) {
        int length = (int)(strrchr(library, '/') - library);
        snprintf(script, sizeof script, "%.*s/%s/enable.sh", length, library, places[i]);
        if (access(script, R_OK) == 0) {
            printf("%.*s/%s\n", length, library, places[i]);
            return EXIT_OK;
        }
    }
    return cli_refuse(cli,
                      "this ipusim was built without the SDK: configure it with -Dsdk=enabled");
}

static const struct cli_option options[] = {{0}};

const struct cli_command sdk_command = {
    .name = "sdk",
    .operands = "",
    .summary = "Print the folder of the Poplar-compatible SDK",
    .example = "ipusim sdk",
    .options = options,
    .run = run,
};
