/* Turns a class's layouts, alignments and constraints into demands on where its vectors lie. */
#include "sim/memory.h"
#include "src/toolchain/vertex/class.h"

enum { MOST_GROUPS = 64, SHORTEST_FULL_REACH = 1 << 20 };

static void start_demands(struct field_type *type) {
    uint64_t reach = reference_reach(field_type_form(type));
    uint64_t least =
        max_u64(layout_traits(type->layout)->target_alignment, field_type_alignment(type->element));
    type->target =
        (struct memory_demands){.alignment = (uint32_t)max_u64(type->alignment, least),
                                .below = reach < SHORTEST_FULL_REACH ? (uint32_t)reach : 0,
                                .interleaved = type->interleaved};
}

/* One star reaches the rows of a list, and a star too many does no harm. */
static struct memory_demands *demands_of(const struct vertex_class *class,
                                         struct constraint_term term) {
    struct field_type *type = class->fields.items[term.field].type;
    for (uint32_t depth = 1;
         field_type_refers(type->element) && (depth < term.depth || layout_is_list(type->layout));
         depth++)
        type = type->element;
    return &type->target;
}

static bool separate_elements(const struct vertex_class *class, struct error *error) {
    unsigned groups = 0;
    for (size_t i = 0; i < class->constraints.count; i++) {
        const struct constraint *constraint = &class->constraints.items[i];
        if (constraint->kind != CONSTRAINT_ELEMENTS)
            continue;
        struct memory_demands *sides[] = {demands_of(class, constraint->left),
                                          demands_of(class, constraint->right)};
        for (size_t side = 0; side < COUNT_OF(sides); side++) {
            if (sides[side]->groups)
                continue;
            if (groups == MOST_GROUPS)
                return fail_input(error, "its constraints name more than the limit of %d vectors",
                                  MOST_GROUPS);
            sides[side]->groups = UINT64_C(1) << groups++;
        }
        sides[0]->apart |= sides[1]->groups;
        sides[1]->apart |= sides[0]->groups;
    }
    return true;
}

static bool is_lower(const struct memory_demands *demands) {
    return demands->below && demands->below <= SIM_REGION1_BASE;
}

static bool has_region(const struct memory_demands *demands) {
    return demands->interleaved || is_lower(demands);
}

static void give_region(struct memory_demands *demands, bool is_upper) {
    if (is_upper)
        demands->interleaved = true;
    else
        demands->below = SIM_REGION1_BASE;
}

/* Settles one more vector: opposite to a settled partner if any has one, or else freely. False if
 * none is left. */
static bool choose_a_region(const struct vertex_class *class) {
    struct memory_demands *open = NULL;
    for (size_t i = 0; i < class->constraints.count; i++) {
        const struct constraint *constraint = &class->constraints.items[i];
        struct memory_demands *left = demands_of(class, constraint->left);
        struct memory_demands *right = demands_of(class, constraint->right);
        if (constraint->kind != CONSTRAINT_REGIONS || (has_region(left) && has_region(right)))
            continue;
        if (has_region(left) || has_region(right)) {
            give_region(has_region(left) ? right : left, is_lower(left) || is_lower(right));
            return true;
        }
        /* Most of region 1 is beyond a short reach. */
        if (!open)
            open = right->below ? right : left;
    }
    if (open)
        give_region(open, false);
    return open != NULL;
}

static bool separate_regions(const struct vertex_class *class, struct error *error) {
    const struct constraint *constraints = class->constraints.items;
    for (size_t i = 0; i < class->constraints.count; i++)
        if (constraints[i].kind == CONSTRAINT_UPPER)
            give_region(demands_of(class, constraints[i].left), true);
    while (choose_a_region(class))
        continue;
    for (size_t i = 0; i < class->constraints.count; i++)
        if (constraints[i].kind == CONSTRAINT_REGIONS &&
            demands_of(class, constraints[i].left)->interleaved ==
                demands_of(class, constraints[i].right)->interleaved)
            return fail_input(error, "'%s' and '%s' cannot be put in different regions",
                              class->fields.items[constraints[i].left.field].name,
                              class->fields.items[constraints[i].right.field].name);
    return true;
}

bool vertex_class_finish(struct vertex_class *class, struct error *error) {
    if (class->problem)
        return true;
    for (size_t i = 0; i < class->fields.count; i++)
        for (struct field_type *type = class->fields.items[i].type; field_type_refers(type);
             type = type->element)
            start_demands(type);
    if (!separate_elements(class, error) || !separate_regions(class, error))
        return false;
    for (size_t i = 0; i < class->fields.count; i++)
        for (struct field_type *type = class->fields.items[i].type; type; type = type->element)
            if (type->target.interleaved && is_lower(&type->target))
                return fail_input(error, "field '%s': %s does not reach interleaved memory",
                                  class->fields.items[i].name, layout_traits(type->layout)->name);
    return true;
}
