/* Finds C variables by name, and works out where the compiler keeps them. */
#include <dwarf.h>

#include "src/debug/value.h"

enum { STACK_DEPTH = 16, DEEPEST_NAMESPACE = 16 };

/* What a call leaves as it was: $m7 to $m15, $a6 and $a7. */
static const uint32_t preserved_registers = 0x00c0ff80;

/* Runs a DWARF expression. */
struct locator {
    const struct scope *scope;
    Dwarf_Attribute *attribute;
    bool has_frame_base;
    uint32_t frame_base;
    uint64_t stack[STACK_DEPTH];
    unsigned depth;
};

static bool read_register(const struct scope *scope, uint64_t reg, uint32_t *word) {
    const struct activation *activation = &scope->frame.activation;
    uint32_t known = activation->known & (activation->resumes ? preserved_registers : UINT32_MAX);
    *word = activation->registers[reg % UNWIND_REGISTERS];
    return reg < UNWIND_REGISTERS && known >> reg & 1;
}

static bool push(struct locator *locator, uint64_t value) {
    if (locator->depth == STACK_DEPTH)
        return false;
    locator->stack[locator->depth++] = value;
    return true;
}

static bool push_register(struct locator *locator, uint64_t reg, uint64_t offset) {
    uint32_t word;
    return read_register(locator->scope, reg, &word) && push(locator, (uint32_t)(word + offset));
}

static bool push_indexed_address(struct locator *locator, const Dwarf_Op *op) {
    Dwarf_Attribute indexed;
    Dwarf_Addr address;
    return dwarf_getlocation_attr(locator->attribute, op, &indexed) == 0 &&
           dwarf_formaddr(&indexed, &address) == 0 && push(locator, address);
}

static bool combine(struct locator *locator, unsigned atom) {
    if (locator->depth < 2)
        return false;
    uint64_t right = locator->stack[--locator->depth], *left = &locator->stack[locator->depth - 1];
    switch (atom) {
    case DW_OP_plus: *left += right; return true;
    case DW_OP_minus: *left -= right; return true;
    case DW_OP_mul: *left *= right; return true;
    case DW_OP_and: *left &= right; return true;
    case DW_OP_or: *left |= right; return true;
    case DW_OP_xor: *left ^= right; return true;
    case DW_OP_shl: *left <<= right % 64; return true;
    case DW_OP_shr: *left = (uint32_t)*left >> right % 32; return true;
    case DW_OP_shra: *left = (uint64_t)((int32_t)*left >> right % 32); return true;
    case DW_OP_div:
        if ((int32_t)right)
            *left = (uint64_t)((int64_t)(int32_t)*left / (int32_t)right);
        return (int32_t)right != 0;
    default: return false;
    }
}

static bool change_top(struct locator *locator, const Dwarf_Op *op) {
    if (!locator->depth)
        return false;
    uint64_t *top = &locator->stack[locator->depth - 1];
    uint64_t bytes = op->atom == DW_OP_deref ? 4 : min_u64(op->number, sizeof *top);
    switch (op->atom) {
    case DW_OP_plus_uconst: *top += op->number; return true;
    case DW_OP_neg: *top = -*top; return true;
    case DW_OP_not: *top = ~*top; return true;
    case DW_OP_dup: return push(locator, *top);
    case DW_OP_deref:
    case DW_OP_deref_size: {
        const uint8_t *memory = sim_tile_peek(locator->scope->tile, (uint32_t)*top, bytes);
        *top = 0;
        return memory && memcpy(top, memory, bytes);
    }
    default: return combine(locator, op->atom);
    }
}

/* False for what cannot be worked out here, such as a register's value on entry. */
static bool compute(struct locator *locator, const Dwarf_Op *op) {
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(locator, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(locator, op->atom - DW_OP_breg0, op->number);
    if (op->atom == DW_OP_addr || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts))
        return push(locator, op->number);
    switch (op->atom) {
    case DW_OP_addrx: return push_indexed_address(locator, op);
    case DW_OP_bregx: return push_register(locator, op->number, op->number2);
    case DW_OP_fbreg:
        return locator->has_frame_base &&
               push(locator, (uint32_t)(locator->frame_base + op->number));
    default: return change_top(locator, op);
    }
}

/* The location that some operations describe, none of which is DW_OP_piece. */
static struct value locate_piece(struct locator *locator, const Dwarf_Op *ops, size_t count) {
    struct value piece = {0};
    Dwarf_Block block;
    if (count == 0)
        return piece;
    if (ops->atom == DW_OP_regx || (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)) {
        uint64_t reg = ops->atom == DW_OP_regx ? ops->number : ops->atom - (uint64_t)DW_OP_reg0;
        for (unsigned word = 0; word < 4; word++) { /* a wider value goes on in the next ones */
            uint32_t bits;
            piece.held_known |=
                read_register(locator->scope, reg + word, &bits) ? 15U << 4 * word : 0;
            memcpy(piece.held + 4 * word, &bits, sizeof bits);
        }
        piece.home = (int)(reg % UNWIND_REGISTERS) + 1;
        return piece;
    }
    if (ops->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(locator->attribute, ops, &block) == 0) {
        memcpy(piece.held, block.data, min_u64(block.length, VALUE_HELD_BYTES));
        piece.held_known = UINT32_MAX;
        return piece;
    }
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    locator->depth = 0;
    for (size_t at = 0; at < count - is_value; at++)
        if (!compute(locator, &ops[at]))
            return piece;
    if (!locator->depth)
        return piece;
    uint64_t top = locator->stack[locator->depth - 1];
    if (is_value)
        return value_held(IPUSIM_UINT64, top);
    return top < SIM_MEMORY_BASE ? piece : value_in_memory(IPUSIM_UINT32, (uint32_t)top);
}

static void add_piece(const struct scope *scope, const struct value *piece, uint64_t offset,
                      uint64_t bytes, struct value *whole) {
    for (uint64_t at = 0; at < bytes && offset + at < VALUE_HELD_BYTES; at++) {
        const uint8_t *byte = piece->held_known >> at & 1 ? &piece->held[at] : NULL;
        if (piece->is_in_memory)
            byte = sim_tile_peek(scope->tile, piece->address + (uint32_t)at, 1);
        whole->held[offset + at] = byte ? *byte : 0;
        whole->held_known |= (uint32_t)(byte != NULL) << (offset + at);
    }
}

static struct value locate(struct locator *locator, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count, first = 0;
    struct value whole = {0};
    locator->attribute = dwarf_attr(entry, name, &attribute);
    if (dwarf_getlocation_addr(locator->attribute, locator->scope->frame.activation.pc, &ops,
                               &count, 1) != 1)
        count = 0;
    for (uint64_t at = 0, offset = 0; at < count; at++) {
        if (ops[at].atom != DW_OP_piece)
            continue;
        struct value piece = locate_piece(locator, ops + first, at - first);
        add_piece(locator->scope, &piece, offset, ops[at].number, &whole);
        offset += min_u64(ops[at].number, VALUE_HELD_BYTES);
        first = at + 1;
    }
    if (count && !first)
        whole = locate_piece(locator, ops, count);
    locator->attribute = NULL;
    return whole;
}

static struct value constant_of(Dwarf_Attribute *attribute) {
    Dwarf_Block block;
    Dwarf_Word bits;
    if (dwarf_formudata(attribute, &bits) == 0)
        return value_held(IPUSIM_UINT64, bits);
    struct value value = {0};
    if (dwarf_formblock(attribute, &block) == 0) {
        memcpy(value.held, block.data, min_u64(block.length, VALUE_HELD_BYTES));
        value.held_known = UINT32_MAX;
    }
    return value;
}

static struct value variable_of(struct locator *locator, Dwarf_Die *entry) {
    Dwarf_Attribute attribute;
    struct value value = dwarf_attr_integrate(entry, DW_AT_const_value, &attribute)
                             ? constant_of(&attribute)
                             : locate(locator, entry, DW_AT_location);
    c_give_type(&value, entry);
    bool is_reference =
        value.shape == VALUE_POINTER && dwarf_tag(&value.c_type) != DW_TAG_pointer_type;
    struct value target;
    struct error ignored = {0};
    struct scope quiet = *locator->scope;
    quiet.error = &ignored;
    if (is_reference && value_element(&quiet, &value, 0, &target))
        value = target;
    error_clear(&ignored);
    return value;
}

static bool is_variable(Dwarf_Die *entry) {
    return (dwarf_tag(entry) == DW_TAG_variable || dwarf_tag(entry) == DW_TAG_formal_parameter) &&
           dwarf_diename(entry) && !dwarf_hasattr(entry, DW_AT_declaration);
}

bool c_visit_locals(const struct scope *scope, value_visitor *visit, void *user) {
    struct dwarf_scopes scopes;
    dwarf_scopes_at(scope->reader, scope->frame.activation.pc, &scopes);
    unsigned count = (unsigned)min_u64(scope->frame.scope_count, scopes.count);
    unsigned function = dwarf_innermost_function(&scopes, count);
    if (!function)
        return true;
    struct locator locator = {.scope = scope};
    struct value base = locate(&locator, &scopes.items[1], DW_AT_frame_base);
    locator.has_frame_base = base.is_in_memory || base.held_known & 1;
    memcpy(&locator.frame_base, base.is_in_memory ? (void *)&base.address : base.held, 4);
    while (count-- > function) {
        Dwarf_Die entry;
        for (int end = dwarf_child(&scopes.items[count], &entry); !end;
             end = dwarf_siblingof(&entry, &entry)) {
            if (!is_variable(&entry))
                continue;
            struct value value = variable_of(&locator, &entry);
            if (!visit(user, dwarf_diename(&entry), &value))
                return false;
        }
    }
    return true;
}

static bool find_in(const struct scope *scope, Dwarf_Die *parent, unsigned depth, const char *name,
                    struct value *value) {
    Dwarf_Die entry;
    for (int end = depth == DEEPEST_NAMESPACE || dwarf_child(parent, &entry); !end;
         end = dwarf_siblingof(&entry, &entry)) {
        if (dwarf_tag(&entry) == DW_TAG_namespace && find_in(scope, &entry, depth + 1, name, value))
            return true;
        if (is_variable(&entry) && strcmp(dwarf_diename(&entry), name) == 0) {
            *value = variable_of(&(struct locator){.scope = scope}, &entry);
            return true;
        }
    }
    return false;
}

bool c_find_global(const struct scope *scope, const char *name, struct value *value) {
    struct dwarf_scopes scopes;
    dwarf_scopes_at(scope->reader, scope->frame.activation.pc, &scopes);
    if (scopes.count && find_in(scope, &scopes.items[0], 0, name, value))
        return true;
    Dwarf *dwarf = scope->reader->dwarf;
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL;
         dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL);)
        if (find_in(scope, &top, 0, name, value) && (value->is_in_memory || value->held_known))
            return true;
    return false;
}

bool c_has_prologue(Dwarf_Die *function) {
    Dwarf_Die entry;
    for (int end = dwarf_child(function, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        Dwarf_Attribute attribute;
        Dwarf_Op *ops;
        size_t count;
        if (dwarf_tag(&entry) == DW_TAG_formal_parameter)
            return dwarf_getlocation(dwarf_attr(&entry, DW_AT_location, &attribute), &ops,
                                     &count) == 0 &&
                   count && (ops->atom == DW_OP_fbreg || ops->atom == DW_OP_breg0 + ISA_M_SP);
    }
    return false;
}
