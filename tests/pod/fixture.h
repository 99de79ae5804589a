/* A graph's fixture on a pod of any shape. */
#pragma once

#include "ipusim/pod.h"
#include "ipusim/target.h"
#include "sim/array.h"
#include "tests/graph/fixture.h"

/* The settings end with null. */
static inline struct fixture open_pod(const char *const *settings) {
    struct fixture fixture = {0};
    ipusim_target *target;
    uint64_t count = 0;
    while (settings[count])
        count++;
    OK(ipusim_target_open(NULL, settings, count, &target, &failure));
    OK(ipusim_device_from_target(keep(&fixture, target), &fixture.device, &failure));
    OK(ipusim_device_attach(keep(&fixture, fixture.device), &failure));
    OK(ipusim_graph_create(fixture.device, &fixture.graph, &failure));
    keep(&fixture, fixture.graph);
    fixture.main = new_program(&fixture);
    return fixture;
}

#define OPEN_POD(...) open_pod((const char *const[]){__VA_ARGS__, NULL})
