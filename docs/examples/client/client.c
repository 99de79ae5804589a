/* Runs a job through the library. docs/installing.md shows how to build it. */
#include <ipusim/ipusim.h>
#include <stdio.h>

int main(int argc, char **argv) {
    ipusim_executable *executable = NULL;
    ipusim_engine *engine = NULL;
    ipusim_error *error = NULL;
    int ok = argc == 2 && ipusim_executable_load(argv[1], NULL, &executable, &error) == IPUSIM_OK &&
             ipusim_engine_create(executable, &engine, &error) == IPUSIM_OK &&
             ipusim_engine_load_with(engine, NULL, NULL, &error) == IPUSIM_OK &&
             ipusim_engine_run(engine, IPUSIM_DEFAULT_PROGRAM, &error) == IPUSIM_OK;
    if (ok)
        printf("ipusim %s: %s\n", ipusim_version(), ipusim_engine_status(engine));
    else
        fprintf(stderr, "%s\n", error ? ipusim_error_message(error) : "usage: client JOB");
    ipusim_release(error);
    ipusim_release(engine);
    ipusim_release(executable);
    return !ok;
}
