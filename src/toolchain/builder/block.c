#include "src/toolchain/builder/block.h"

#include <stdlib.h>

enum { MAX_REPEAT_BUNDLES = 256 };

void block_free(struct block *block) {
    free(block->bundles.items);
    error_clear(&block->error);
    *block = (struct block){0};
}

static bool encode_straight(struct block *block, const struct code_instruction *instruction,
                            struct encoded *encoded) {
    if (!encode_instruction(instruction, encoded, &block->error))
        return false;
    if (encoded->form->classes & (ISA_CLASS_CONTROL | ISA_CLASS_SYSTEM))
        return fail_code(&block->error, "a block cannot hold %s", encoded->form->mnemonic);
    return true;
}

static void place(struct block *block, enum pipe pipe, size_t at, const struct encoded *encoded) {
    if (at >= block->bundles.count && !ARRAY_PUSH(block->bundles))
        (void)fail_memory(&block->error);
    if (block->error.status)
        return;
    /* Both halves of a bundle read before either writes. */
    for (unsigned i = 0; i < ISA_A_WRITABLE; i++) {
        if (encoded->a_reads >> i & 1)
            block->writable[i] = max_u64(block->writable[i], at);
        if (encoded->a_writes >> i & 1)
            block->readable[i] = block->writable[i] = at + 1;
    }
    block->next[pipe] = at + 1;
    block->bundles.items[at].halves[pipe] = *encoded;
}

void block_add(struct block *block, const struct code_instruction *instruction) {
    struct encoded encoded;
    if (!encode_straight(block, instruction, &encoded))
        return;
    enum pipe pipe = encoded_is_aux(&encoded) ? PIPE_AUX : PIPE_MAIN;
    size_t at = block->next[pipe];
    for (unsigned i = 0; i < ISA_A_WRITABLE; i++) {
        if (encoded.a_reads >> i & 1)
            at = max_u64(at, block->readable[i]);
        if (encoded.a_writes >> i & 1)
            at = max_u64(at, block->writable[i]);
    }
    place(block, pipe, at, &encoded);
}

void block_bundle(struct block *block, const struct code_instruction *on_main,
                  const struct code_instruction *on_aux) {
    struct encoded first, second;
    size_t at = block->bundles.count;
    if (!encode_straight(block, on_main, &first) || !encode_straight(block, on_aux, &second))
        return;
    place(block, PIPE_MAIN, at, &first);
    place(block, PIPE_AUX, at, &second);
}

static bool is_sound(struct code *code, const struct block *block) {
    return !block->error.status ||
           fail(&code->error, block->error.status, "%s", error_message(&block->error));
}

void code_block(struct code *code, const struct block *block) {
    if (!is_sound(code, block))
        return;
    for (size_t i = 0; i < block->bundles.count; i++) {
        const struct encoded *halves = block->bundles.items[i].halves;
        if (halves[PIPE_MAIN].form && halves[PIPE_AUX].form)
            code_put_bundle(code, &halves[PIPE_MAIN], &halves[PIPE_AUX]);
        else
            code_put(code, &halves[halves[PIPE_MAIN].form ? PIPE_MAIN : PIPE_AUX]);
    }
}

void code_repeat(struct code *code, struct code_operand count, const struct block *block) {
    size_t bundles = block->bundles.count;
    if (is_sound(code, block) && (!bundles || bundles > MAX_REPEAT_BUNDLES))
        (void)fail_code(&code->error, "rpt repeats 1 to %d bundles, not %zu", MAX_REPEAT_BUNDLES,
                        bundles);
    struct encoded repeat, nop, fnop;
    if (code->error.status ||
        !encode_instruction(INSTRUCTION(ISA_OP_RPT, count, imm((int64_t)bundles - 1)), &repeat,
                            &code->error) ||
        !encode_instruction(CODE_NOP, &nop, &code->error) ||
        !encode_instruction(CODE_FNOP, &fnop, &code->error))
        return;
    code_align_after(code, 0);
    code_put_bundle(code, &repeat, &fnop);
    for (size_t i = 0; i < bundles; i++) {
        const struct encoded *halves = block->bundles.items[i].halves;
        code_put_bundle(code, halves[PIPE_MAIN].form ? &halves[PIPE_MAIN] : &nop,
                        halves[PIPE_AUX].form ? &halves[PIPE_AUX] : &fnop);
    }
}

void code_loop(struct code *code, struct code_operand counter, const struct block *block) {
    if (block->bundles.count <= MAX_REPEAT_BUNDLES) {
        code_repeat(code, counter, block);
        return;
    }
    struct code_label test = code_label(code);
    EMIT(code, ISA_OP_BRI, to_label(test));
    code_align_after(code, 0);
    struct code_label body = code_here(code);
    code_block(code, block);
    code_bind(code, test);
    EMIT(code, ISA_OP_BRNZDEC, counter, to_label(body));
}
