/* Runs a job through the library. docs/installing.md shows how to build it. */
#include <ipusim/ipusim.h>
#include <stdio.h>

int main(int argc, char **argv) {
    ipusim_executable *executable = NULL;
    ipusim_simulation *simulation = NULL;
    ipusim_error *error = NULL;
    int ok = argc == 2 && ipusim_executable_load(argv[1], NULL, &executable, &error) == IPUSIM_OK &&
             ipusim_simulation_create(executable, NULL, &simulation, &error) == IPUSIM_OK &&
             ipusim_simulation_run(simulation, &error) == IPUSIM_OK;
    if (ok)
        printf("ipusim %s: %s\n", ipusim_version(), ipusim_simulation_status(simulation));
    else
        fprintf(stderr, "%s\n", error ? ipusim_error_message(error) : "usage: client JOB");
    ipusim_release(error);
    ipusim_release(simulation);
    ipusim_release(executable);
    return !ok;
}
