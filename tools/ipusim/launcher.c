#include "tools/ipusim/launcher.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/ipusim/options.h"

/* Open MPI's name for it, or that of MPICH. */
static long launcher_value(const char *open_mpi_name, const char *pmi_name) {
    const char *text = getenv(open_mpi_name) ? getenv(open_mpi_name) : getenv(pmi_name);
    return text ? strtol(text, NULL, 10) : 0;
}

/* The module is beside the library, in the build folder and once installed. */
static const struct mpi_module *load_module(void) {
    Dl_info library;
    if (!dladdr(ipusim_version(), &library))
        return NULL;
    const char *slash = strrchr(library.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - library.dli_fname) : 0,
             library.dli_fname, MPI_MODULE_FILE);
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    return module ? dlsym(module, MPI_MODULE_SYMBOL) : NULL;
}

static void fall_silent(struct launch *launch) {
    launch->unsaid = tmpfile();
    launch->real_stderr = dup(STDERR_FILENO);
    if (launch->unsaid) {
        dup2(fileno(launch->unsaid), STDOUT_FILENO);
        dup2(fileno(launch->unsaid), STDERR_FILENO);
    }
}

static void speak_up(const struct launch *launch) {
    if (!launch->unsaid)
        return;
    rewind(launch->unsaid);
    char line[1024];
    dprintf(launch->real_stderr, "rank %u: ", launch->ranks.rank);
    while (fgets(line, sizeof line, launch->unsaid))
        dprintf(launch->real_stderr, "%s", line);
}

int launch_join(struct launch *launch) {
    *launch = (struct launch){0};
    const char *wanted = getenv("IPUSIM_MPI");
    long count = launcher_value("OMPI_COMM_WORLD_SIZE", "PMI_SIZE");
    if (count < 2 || (wanted && strcmp(wanted, "0") == 0))
        return EXIT_OK;
    const struct mpi_module *module = load_module();
    bool started = module && module->start(&launch->ranks, cli_is_interrupted);
    if (started && launch->ranks.count == count) {
        launch->module = module;
        if (launch->ranks.rank)
            fall_silent(launch);
        return EXIT_OK;
    }
    if (started)
        module->stop();
    if (launcher_value("OMPI_COMM_WORLD_RANK", "PMI_RANK") != 0)
        return EXIT_REFUSED;
    fprintf(stderr, "ipusim: started as %ld MPI ranks, but %s\n", count,
            module ? "it was built with another MPI than this launcher's"
                   : MPI_MODULE_FILE " cannot be loaded; build ipusim with MPI installed");
    return EXIT_REFUSED;
}

static bool share_status(const ipusim_ranks *ranks, int own, int *all) {
    const void **send = calloc(ranks->count, sizeof *send);
    void **receive = calloc(ranks->count, sizeof *receive);
    uint64_t *bytes = calloc(ranks->count, sizeof *bytes);
    bool ok = send && receive && bytes && all;
    for (uint32_t rank = 0; ok && rank < ranks->count; rank++) {
        all[rank] = own;
        send[rank] = &own;
        receive[rank] = &all[rank];
        bytes[rank] = rank == ranks->rank ? 0 : sizeof own;
    }
    ok = ok && ranks->all_to_all(ranks->user, send, bytes, receive, bytes) == 0;
    free((void *)send);
    free((void *)receive);
    free(bytes);
    return ok;
}

int launch_agree(struct launch *launch, int exit_status) {
    if (!launch->module)
        return exit_status;
    int *all = calloc(launch->ranks.count, sizeof *all);
    exit_status = share_status(&launch->ranks, exit_status, all) ? EXIT_OK : EXIT_REFUSED;
    for (uint32_t rank = 0; exit_status == EXIT_OK && rank < launch->ranks.count; rank++) {
        exit_status = all[rank];
        if (exit_status != EXIT_OK && rank == launch->ranks.rank)
            speak_up(launch);
    }
    free(all);
    return exit_status;
}

/* mpirun stops the job as soon as any rank fails, so only the first, which has the files to finish,
 * gives the run's status. */
int launch_leave(struct launch *launch, int exit_status) {
    if (!launch->module)
        return exit_status;
    fflush(stdout);
    if (launch->unsaid)
        fclose(launch->unsaid);
    if (!launch->module->stop())
        return exit_status == EXIT_OK ? EXIT_REFUSED : exit_status;
    return launch->ranks.rank ? EXIT_OK : exit_status;
}
