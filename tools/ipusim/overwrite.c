#include "tools/ipusim/overwrite.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool is_option(const struct cli_argument *argument, const char *name) {
    return argument->option && strcmp(argument->option, name) == 0;
}

static bool is_output(const struct cli_argument *argument) {
    static const char *const names[] = {"-o", "--out", "--trace", "--html", "--csv", "--plot"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++)
        if (is_option(argument, names[index]))
            return true;
    return false;
}

static const char *path_of(const struct cli_argument *argument) {
    const char *equals = strchr(argument->value, '=');
    bool is_named = is_option(argument, "--in") || is_option(argument, "--out");
    return is_named && equals ? equals + 1 : argument->value;
}

/* A regular file is known by itself, and one that does not exist yet by its folder and name. */
static bool identify(const char *path, struct stat *status, const char **name) {
    *name = "";
    if (stat(path, status) == 0)
        return S_ISREG(status->st_mode);
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(*name - path), path);
    return **name && stat(folder, status) == 0;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    const char *first_name, *second_name;
    return identify(path, &first, &first_name) && identify(other, &second, &second_name) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
           strcmp(first_name, second_name) == 0;
}

/* An array may be updated in place, and the library looks for two arrays in one file. */
static bool must_differ(const struct cli_argument *output, const struct cli_argument *other) {
    if (is_option(other, "--in") || is_option(other, "--out"))
        return !is_option(output, "--out");
    return !other->option || is_output(other);
}

int cli_check_overwrites(const struct cli *cli) {
    const struct cli_argument *end = cli->arguments + cli->count;
    for (const struct cli_argument *output = cli->arguments; output < end; output++)
        for (const struct cli_argument *other = cli->arguments; is_output(output) && other < end;
             other++)
            if (other != output && must_differ(output, other) &&
                is_same_file(path_of(output), path_of(other)))
                return cli_refuse(cli, "the output of %s would replace the %s %s", output->option,
                                  is_output(other) ? "other output" : "input", path_of(other));
    return EXIT_OK;
}
