/* Seeded random graphs against a plain host evaluation. The host's model of a view is a list of the
 * cells that its elements are, and its model of a program is a tree that it walks. */
#include <stdio.h>

#include "tests/graph/fixture.h"

enum { MOST_CELLS = 1 << 16, VARIABLES = 6, MOST_STEPS = 6, MOST_RANK = 4, COUNTERS = 32 };

struct model {
    ipusim_tensor *tensor;
    uint32_t rank, count;
    uint64_t shape[MOST_RANK];
    uint32_t *cells;
};

enum kind { COPY, ADD, SEQUENCE, REPEAT, WHILE, IF };

struct action {
    enum kind kind;
    struct model from, to;
    uint32_t number; /* the step to add, a repeat's count, or the cell that decides */
    struct action *body, *other, *next;
};

struct world {
    struct fixture fixture;
    uint64_t seed;
    uint32_t tiles, size, cell_count;
    ipusim_type type;
    uint32_t cells[MOST_CELLS];
    struct model variables[VARIABLES], constant, counters;
    uint32_t counters_used;
    ipusim_program *function;
    struct action *function_model;
    void *blocks[20000];
    size_t block_count;
};

static uint32_t below(struct world *world, uint64_t limit) {
    return (uint32_t)(test_random(&world->seed) % limit);
}

static void *allocate(struct world *world, size_t bytes) {
    return world->blocks[world->block_count++] = calloc(bytes + 1, 1);
}

static struct model shaped(struct world *world, uint32_t rank, const uint64_t *shape) {
    struct model model = {.rank = rank, .count = 1};
    for (uint32_t i = 0; i < rank; i++)
        model.count *= (uint32_t)(model.shape[i] = shape[i]);
    model.cells = allocate(world, model.count * sizeof *model.cells);
    return model;
}

/* Entry (i, j, ...) of the result is element first + i * strides[0] + ... of the source. */
static struct model pick(struct world *world, struct model source, const uint64_t *shape,
                         int64_t first, const int64_t *strides, ipusim_tensor *tensor) {
    struct model model = shaped(world, source.rank, shape);
    for (uint32_t flat = 0; flat < model.count; flat++) {
        int64_t at = first;
        for (uint32_t i = model.rank, rest = flat; i-- > 0; rest /= shape[i])
            at += (int64_t)(rest % shape[i]) * strides[i];
        model.cells[flat] = source.cells[at];
    }
    model.tensor = keep(&world->fixture, tensor);
    return model;
}

static void strides_of(struct model model, int64_t *strides) {
    for (int64_t i = model.rank, stride = 1; i-- > 0; stride *= (int64_t)model.shape[i])
        strides[i] = stride;
}

static struct model sliced(struct world *world, struct model source, uint32_t axis, uint64_t begin,
                           uint64_t end, uint64_t step) {
    ipusim_tensor *view;
    int64_t strides[MOST_RANK];
    struct model result = source;
    OK(ipusim_tensor_slice(source.tensor, axis, begin, end, step, &view, &failure));
    strides_of(source, strides);
    int64_t first = (int64_t)begin * strides[axis];
    result.shape[axis] = (end - begin + step - 1) / step;
    strides[axis] *= (int64_t)step;
    return pick(world, source, result.shape, first, strides, view);
}

static struct model reshaped(struct world *world, struct model model, const uint64_t *shape,
                             uint32_t rank) {
    OK(ipusim_tensor_reshape(model.tensor, shape, rank, &model.tensor, &failure));
    keep(&world->fixture, model.tensor);
    model.rank = rank;
    memcpy(model.shape, shape, rank * sizeof *shape);
    return model;
}

static struct model reshaped_at_random(struct world *world, struct model model) {
    uint64_t shape[MOST_RANK], rest = model.count;
    uint32_t rank = 1 + below(world, MOST_RANK);
    for (uint32_t i = 0; i + 1 < rank; rest /= shape[i++])
        for (shape[i] = 1 + below(world, 12); rest % shape[i];)
            shape[i]--;
    shape[rank - 1] = rest;
    return reshaped(world, model, shape, rank);
}

static struct model transposed(struct world *world, struct model source) {
    uint32_t order[MOST_RANK] = {0};
    uint64_t shape[MOST_RANK];
    int64_t before[MOST_RANK], after[MOST_RANK];
    for (uint32_t i = 0; i < source.rank; i++) {
        uint32_t other = below(world, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    strides_of(source, before);
    for (uint32_t i = 0; i < source.rank; i++) {
        shape[i] = source.shape[order[i]];
        after[i] = before[order[i]];
    }
    ipusim_tensor *view;
    OK(ipusim_tensor_transpose(source.tensor, order, source.rank, &view, &failure));
    return pick(world, source, shape, 0, after, view);
}

static struct model reversed(struct world *world, struct model source, uint32_t axis) {
    int64_t strides[MOST_RANK];
    ipusim_tensor *view;
    OK(ipusim_tensor_reverse(source.tensor, axis, &view, &failure));
    strides_of(source, strides);
    strides[axis] = -strides[axis];
    return pick(world, source, source.shape, (1 - (int64_t)source.shape[axis]) * strides[axis],
                strides, view);
}

static struct model joined(struct world *world, struct model left, struct model right,
                           uint32_t axis) {
    struct model model = left;
    uint32_t rows = 1;
    model.shape[axis] += right.shape[axis];
    model = shaped(world, left.rank, model.shape);
    for (uint32_t i = 0; i < axis; i++)
        rows *= (uint32_t)left.shape[i];
    for (uint32_t row = 0, *to = model.cells; row < rows && model.count; row++) {
        uint32_t first = left.count / rows, second = right.count / rows;
        memcpy(to, left.cells + row * first, first * sizeof *to);
        memcpy(to + first, right.cells + row * second, second * sizeof *to);
        to += first + second;
    }
    OK(ipusim_tensor_concat((ipusim_tensor *[]){left.tensor, right.tensor}, 2, axis, &model.tensor,
                            &failure));
    keep(&world->fixture, model.tensor);
    return model;
}

static struct model flat(struct world *world, struct model model) {
    return reshaped(world, model, SHAPE(model.count));
}

/* No element appears twice. */
static struct model rearranged(struct world *world, struct model model, bool keeps_all) {
    for (uint32_t changes = below(world, 4); changes--;) {
        uint32_t axis = below(world, model.rank);
        uint64_t size = model.shape[axis], cut = below(world, size);
        switch (below(world, keeps_all ? 4 : 6)) {
        case 0: model = reshaped_at_random(world, model); break;
        case 1: model = transposed(world, model); break;
        case 2: model = below(world, 2) ? reversed(world, model, axis) : model; break;
        case 3:
            model = joined(world, sliced(world, model, axis, cut, size, 1),
                           sliced(world, model, axis, 0, cut, 1), axis);
            break;
        default:
            model = sliced(world, model, axis, cut / 2, size - below(world, size - cut),
                           below(world, 3) ? 1 : 2 + below(world, 2));
        }
    }
    return model;
}

static struct model repeated(struct world *world, struct model model, uint64_t times) {
    bool is_outer = below(world, 2);
    uint64_t shape[] = {is_outer ? times : model.count, is_outer ? model.count : times};
    ipusim_tensor *view;
    model = reshaped(world, model, SHAPE(is_outer ? 1 : model.count, is_outer ? model.count : 1));
    OK(ipusim_tensor_broadcast(model.tensor, shape, 2, &view, &failure));
    return pick(world, model, shape, 0, (int64_t[]){!is_outer, is_outer}, view);
}

static struct model source_of(struct world *world, uint32_t count) {
    uint32_t which = below(world, VARIABLES + 1);
    struct model model =
        rearranged(world, which < VARIABLES ? world->variables[which] : world->constant, false);
    if (model.count < count && below(world, 2))
        return joined(world, flat(world, model), flat(world, source_of(world, count - model.count)),
                      0);
    if (model.count < count)
        model = repeated(world, model, (count + model.count - 1) / model.count);
    uint32_t begin = below(world, model.count - count + 1);
    return rearranged(world, sliced(world, flat(world, model), 0, begin, begin + count, 1), true);
}

static void map_at_random(struct world *world, struct model model) {
    OK(ipusim_tensor_map_linearly(model.tensor, below(world, 200), below(world, 5), &failure));
    for (uint32_t changes = below(world, 4); changes--;)
        OK(ipusim_tensor_set_tile(rearranged(world, model, false).tensor,
                                  below(world, world->tiles), &failure));
}

static uint8_t *bytes_of(struct world *world, struct model model, uint32_t size) {
    uint8_t *bytes = allocate(world, model.count * size);
    for (uint32_t i = 0; i < model.count; i++)
        memcpy(bytes + i * size, &world->cells[model.cells[i]], size);
    return bytes;
}

static struct model new_cells(struct world *world, bool is_random, const uint64_t *shape,
                              uint32_t rank) {
    struct model model = shaped(world, rank, shape);
    for (uint32_t i = 0; i < model.count; i++) {
        world->cells[world->cell_count] = is_random ? below(world, 1ULL << 8 * world->size) : 0;
        model.cells[i] = world->cell_count++;
    }
    return model;
}

/* Only even variables start with values and are read by the host; odd ones may share memory. */
static void make_variables(struct world *world) {
    ipusim_graph *graph = world->fixture.graph;
    for (uint32_t i = 0; i < VARIABLES; i++) {
        char name[] = {(char)('a' + i), 0};
        struct model *model = &world->variables[i];
        uint32_t columns = below(world, 2) ? 1 + below(world, 70) : 8 * (1 + below(world, 10));
        *model =
            new_cells(world, i % 2 == 0, SHAPE(1 + below(world, 5), 1 + below(world, 9), columns));
        model->tensor = new_variable(&world->fixture, name, world->type, NOWHERE, model->shape, 3);
        map_at_random(world, *model);
        if (i % 2)
            continue;
        struct model view = rearranged(world, *model, true);
        OK(ipusim_tensor_set_initial_value(view.tensor, bytes_of(world, view, world->size),
                                           view.count * world->size, &failure));
        *model = rearranged(world, *model, true);
        OK(ipusim_tensor_create_host_read(model->tensor, name, &failure));
    }
    struct model *constant = &world->constant;
    *constant = new_cells(world, true, SHAPE(1 + below(world, 150)));
    OK(ipusim_graph_add_constant(graph, world->type, constant->shape, 1,
                                 bytes_of(world, *constant, world->size),
                                 constant->count * world->size, NULL, &constant->tensor, &failure));
    keep(&world->fixture, constant->tensor);
    world->counters = new_cells(world, false, SHAPE(COUNTERS));
    world->counters.tensor =
        new_variable(&world->fixture, "counters", IPUSIM_INT32, LINEARLY, SHAPE(COUNTERS));
}

static struct action *new_action(struct world *world, enum kind kind, uint32_t number) {
    struct action *action = allocate(world, sizeof *action);
    *action = (struct action){kind, .number = number};
    return action;
}

/* Vertices write a variable that none of them reads, each a part of it. */
static struct action *make_additions(struct world *world, ipusim_program *program,
                                     struct model to) {
    struct action *copy = new_action(world, COPY, 0),
                  *add = new_action(world, ADD, below(world, 100));
    copy->from = source_of(world, to.count);
    copy->to = new_cells(world, false, SHAPE(to.count));
    copy->to.tensor = new_variable(&world->fixture, NULL, IPUSIM_INT32, NOWHERE, SHAPE(to.count));
    map_at_random(world, copy->to);
    OK(ipusim_program_copy(program, copy->from.tensor, copy->to.tensor, &failure));
    copy->next = add;
    add->from = flat(world, rearranged(world, copy->to, true));
    add->to = flat(world, to);
    ipusim_compute_set *set = new_set(&world->fixture, program, NULL);
    for (uint32_t begin = 0, end; begin < to.count; begin = end) {
        end = begin + 1 + below(world, to.count - begin);
        add_vertex(&world->fixture, set, below(world, world->tiles),
                   slice(&world->fixture, add->from.tensor, 0, begin, end), (int32_t)add->number,
                   slice(&world->fixture, add->to.tensor, 0, begin, end));
    }
    struct action *both = new_action(world, SEQUENCE, 0);
    both->body = copy;
    return both;
}

static struct action *make_steps(struct world *world, ipusim_program *program, unsigned depth);

/* The condition counts down from a number, which is put back after the loop. */
static struct action *make_while(struct world *world, ipusim_program *program, ipusim_program *body,
                                 struct action *action) {
    struct fixture *fixture = &world->fixture;
    ipusim_tensor *counter =
        sliced(world, world->counters, 0, world->counters_used, world->counters_used + 1, 1).tensor;
    world->counters_used++;
    ipusim_program *condition = new_program(fixture);
    action->kind = REPEAT;
    action->number = below(world, 3);
    add_vertex(fixture, new_set(fixture, program, NULL), below(world, world->tiles), counter,
               (int32_t)action->number + 1, counter);
    add_vertex(fixture, new_set(fixture, condition, NULL), below(world, world->tiles), counter, -1,
               counter);
    OK(ipusim_program_repeat_while(program, condition, counter, body, &failure));
    return action;
}

static struct action *make_control(struct world *world, ipusim_program *program, unsigned depth) {
    struct action *action = new_action(world, SEQUENCE + below(world, 4), below(world, 4));
    ipusim_program *body = new_program(&world->fixture);
    if (action->kind == SEQUENCE && world->function && below(world, 3)) {
        action->body = world->function_model;
        OK(ipusim_program_call(program, world->function, &failure));
        return action;
    }
    action->body = make_steps(world, body, depth - 1);
    if (action->kind == WHILE && world->counters_used < COUNTERS)
        return make_while(world, program, body, action);
    if (action->kind == IF) {
        struct model predicate = source_of(world, 1);
        ipusim_program *other = new_program(&world->fixture);
        action->number = predicate.cells[0];
        action->other = below(world, 2) ? make_steps(world, other, depth - 1) : NULL;
        OK(ipusim_program_if(program, predicate.tensor, body, action->other ? other : NULL,
                             &failure));
    } else if (action->kind == REPEAT) {
        OK(ipusim_program_repeat(program, action->number, body, &failure));
    } else {
        action->kind = SEQUENCE;
        OK(ipusim_program_sequence(program, body, "inner", &failure));
    }
    return action;
}

static struct action *make_steps(struct world *world, ipusim_program *program, unsigned depth) {
    struct action *first = NULL, **link = &first;
    for (uint32_t steps = 1 + below(world, depth == 2 ? MOST_STEPS : 3); steps--;
         link = &(*link)->next) {
        struct model to =
            rearranged(world, world->variables[below(world, VARIABLES)], below(world, 2));
        if (depth && below(world, 3) == 0) {
            *link = make_control(world, program, depth);
        } else if (world->size == 4 && world->cell_count + to.count < MOST_CELLS &&
                   below(world, 2)) {
            *link = make_additions(world, program, to);
        } else {
            *link = new_action(world, COPY, 0);
            (*link)->from = source_of(world, to.count);
            (*link)->to = to;
            OK(ipusim_program_copy(program, (*link)->from.tensor, to.tensor, &failure));
        }
    }
    return first;
}

static void evaluate(struct world *world, const struct action *action) {
    for (; action; action = action->next) {
        if (action->kind == IF) {
            evaluate(world, world->cells[action->number] ? action->body : action->other);
        } else if (action->body) {
            for (uint32_t i = 0; i < (action->kind == REPEAT ? action->number : 1); i++)
                evaluate(world, action->body);
        } else {
            uint32_t *values = malloc(action->to.count * sizeof *values);
            for (uint32_t i = 0; i < action->to.count; i++)
                values[i] = world->cells[action->from.cells[i]] + action->number;
            for (uint32_t i = 0; i < action->to.count; i++)
                world->cells[action->to.cells[i]] = values[i];
            free(values);
        }
    }
}

static void compare(struct world *world, uint64_t seed) {
    for (uint32_t i = 0; i < VARIABLES; i += 2) {
        struct model model = world->variables[i];
        size_t bytes = model.count * world->size;
        uint8_t *actual = allocate(world, bytes);
        OK(ipusim_engine_read_tensor(world->fixture.engine, (char[]){(char)('a' + i), 0}, actual,
                                     bytes, &failure));
        ck_assert_msg(memcmp(actual, bytes_of(world, model, world->size), bytes) == 0,
                      "seed %d: variable %u differs", (int)seed, i);
    }
}

static void check_seed(uint64_t seed, const char *profile) {
    static const ipusim_type types[] = {IPUSIM_INT32, IPUSIM_UINT16, IPUSIM_UINT8};
    struct world *world = calloc(1, sizeof *world);
    uint64_t tiles;
    world->seed = seed;
    world->type = types[seed % 3];
    world->size = ipusim_type_size(world->type);
    world->fixture = open_fixture_on(profile, 1 + below(world, profile ? 3 : 12));
    OK(ipusim_device_query(world->fixture.device, "total_tiles", &tiles, &failure));
    world->tiles = (uint32_t)tiles;
    declare_codelets(&world->fixture);
    make_variables(world);
    ipusim_program *function = new_program(&world->fixture);
    world->function_model = make_steps(world, function, 1);
    world->function = function;
    ipusim_program *programs[] = {world->fixture.main, new_program(&world->fixture)};
    const struct action *models[] = {make_steps(world, programs[0], 2),
                                     make_steps(world, programs[1], 1)};
    OK(ipusim_engine_compile(world->fixture.graph, programs, 2, NULL, &world->fixture.engine,
                             &failure));
    keep(&world->fixture, world->fixture.engine);
    load(&world->fixture);
    for (uint32_t run = 0; run < 3; run++) {
        if (ipusim_engine_run(world->fixture.engine, run % 2, &failure) != IPUSIM_OK)
            ck_abort_msg("seed %d: %s", (int)seed, ipusim_error_message(failure));
        evaluate(world, models[run % 2]);
        compare(world, seed);
    }
    close_fixture(&world->fixture);
    while (world->block_count)
        free(world->blocks[--world->block_count]);
    free(world);
}

/* IPUSIM_TEST_SEEDS asks for more. */
static uint64_t seeds(void) {
    const char *count = getenv("IPUSIM_TEST_SEEDS");
    return count ? strtoull(count, NULL, 10) : 90;
}

START_TEST(random_graphs_equal_the_host) {
    for (uint64_t seed = 0; seed < seeds(); seed++)
        check_seed(seed, NULL);
}
END_TEST

START_TEST(random_graphs_equal_the_host_on_a_pod) {
    for (uint64_t seed = 0; seed < seeds() / 6; seed++)
        check_seed(seed, "m2000");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, random_graphs_equal_the_host);
    tcase_add_test(tests, random_graphs_equal_the_host_on_a_pod);
}
