/* Constants of the Mk2 tile, for tile programs. */
#ifndef IPUSIM_GC_TILE_DEFINES_H
#define IPUSIM_GC_TILE_DEFINES_H

/* ipusim gives __IPU_WORKERS__ the value of the target's parameter `workers`. */
#ifdef __IPU_WORKERS__
#define CTXT_WORKERS __IPU_WORKERS__
#else
#define CTXT_WORKERS 6
#endif
#define TEXCH_SYNCZONE_LOCAL 2
#define TEXCH_SYNCZONE_INTERNAL 3

#define TMEM_REGION0_BASE_ADDR 0x4c000
#define TMEM_REGION1_BASE_ADDR 0x80000
#define TMEM_ELEMSIZE 16384
#define TMEM_FULL_ADDRESS_MASK 0x1fffff
#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21

/* CSR numbers. Those from 0x100 are in the upper space, where the operand is the low byte. */
#define CSR_UPPER_MASK 0xff
#define CSR_W_WSR__INDEX 0x1
#define CSR_W_FP_CLR__INDEX 0x101
#define CSR_W_FP_CTL__INDEX 0x102
#define CSR_W_FP_NFMT__INDEX 0x109
#define CSR_W_FP_SCL__INDEX 0x10a
#define CSR_S_FP_ICTL__INDEX 0x20
#define CSR_S_FP_INFMT__INDEX 0x31
#define CSR_S_FP_ISCL__INDEX 0x33
#define CSR_S_CCCSLOAD__INDEX 0x50

/* CSR fields. A mask applies after shifting right. */
#define CSR_W_WSR__CTXTID_M1__SHIFT 0
#define CSR_W_WSR__CTXTID_M1__MASK 7
#define CSR_W_REPEAT_COUNT__VALUE__SHIFT 0
#define CSR_W_REPEAT_COUNT__VALUE__MASK 0xffff
#define CSR_W_FP_CLR__ZAACC__SHIFT 3
#define CSR_W_FP_CLR__ZAACC__MASK 1
#define CSR_S_FP_ICTL__INV__SHIFT 0
#define CSR_S_FP_ICTL__INV__MASK 1
#define CSR_S_FP_ICTL__DIV0__SHIFT 1
#define CSR_S_FP_ICTL__DIV0__MASK 1
#define CSR_S_FP_ICTL__OFLO__SHIFT 2
#define CSR_S_FP_ICTL__OFLO__MASK 1
#define CSR_S_FP_ICTL__ESR__SHIFT 19
#define CSR_S_FP_ICTL__ESR__MASK 1
#define CSR_S_FP_ICTL__NANOO__SHIFT 20
#define CSR_S_FP_ICTL__NANOO__MASK 1
#define CSR_W_FP_CTL__INV__SHIFT 0
#define CSR_W_FP_CTL__INV__MASK 1
#define CSR_W_FP_CTL__DIV0__SHIFT 1
#define CSR_W_FP_CTL__DIV0__MASK 1
#define CSR_W_FP_CTL__OFLO__SHIFT 2
#define CSR_W_FP_CTL__OFLO__MASK 1
#define CSR_W_FP_CTL__ESR__SHIFT 19
#define CSR_W_FP_CTL__ESR__MASK 1
#define CSR_W_FP_CTL__NANOO__SHIFT 20
#define CSR_W_FP_CTL__NANOO__MASK 1

#define TFPU_ROUND_ZERO 3

/* AMP immediates: (engines - 1) << 4 | phase. */
#ifdef __ASSEMBLER__
#define TAMP_F16V4_E1_P0 0
#define TAMP_F16V4_E1_P1 1
#define TAMP_F16V4_E1_P2 2
#define TAMP_F16V4_E1_P3 3
#define TAMP_F16V4_E2_P0 16
#define TAMP_F16V4_E2_P1 17
#define TAMP_F16V4_E2_P2 18
#define TAMP_F16V4_E2_P3 19
#define TAMP_F16V4_E4_P0 48
#define TAMP_F16V4_E4_P1 49
#define TAMP_F16V4_E4_P2 50
#define TAMP_F16V4_E4_P3 51
#define TAMP_F32_E1_P0 0
#define TAMP_F32_E1_P1 1
#define TAMP_F32_E1_P2 2
#define TAMP_F32_E1_P3 3
#define TAMP_F32_E1_P4 4
#define TAMP_F32_E1_P5 5
#define TAMP_F32_E1_P6 6
#define TAMP_F32_E1_P7 7
#define TAMP_F32_E2_P0 16
#define TAMP_F32_E2_P1 17
#define TAMP_F32_E2_P2 18
#define TAMP_F32_E2_P3 19
#define TAMP_F32_E2_P4 20
#define TAMP_F32_E2_P5 21
#define TAMP_F32_E2_P6 22
#define TAMP_F32_E2_P7 23
#define TAMP_F32_E4_P0 48
#define TAMP_F32_E4_P1 49
#define TAMP_F32_E4_P2 50
#define TAMP_F32_E4_P3 51
#define TAMP_F32_E4_P4 52
#define TAMP_F32_E4_P5 53
#define TAMP_F32_E4_P6 54
#define TAMP_F32_E4_P7 55
#define TAMP_F8V8_E4_P0 48
#define TAMP_F8V8_E4_P1 49
#define TAMP_F8V8_E4_P2 50
#define TAMP_F8V8_E4_P3 51
#else
/* Not macros, since inline assembly gives its operands these names too. */
enum {
    TAMP_F16V4_E1_P0 = 0, TAMP_F16V4_E1_P1 = 1, TAMP_F16V4_E1_P2 = 2,
    TAMP_F16V4_E1_P3 = 3, TAMP_F16V4_E2_P0 = 16, TAMP_F16V4_E2_P1 = 17,
    TAMP_F16V4_E2_P2 = 18, TAMP_F16V4_E2_P3 = 19, TAMP_F16V4_E4_P0 = 48,
    TAMP_F16V4_E4_P1 = 49, TAMP_F16V4_E4_P2 = 50, TAMP_F16V4_E4_P3 = 51,
    TAMP_F32_E1_P0 = 0, TAMP_F32_E1_P1 = 1, TAMP_F32_E1_P2 = 2,
    TAMP_F32_E1_P3 = 3, TAMP_F32_E1_P4 = 4, TAMP_F32_E1_P5 = 5,
    TAMP_F32_E1_P6 = 6, TAMP_F32_E1_P7 = 7, TAMP_F32_E2_P0 = 16,
    TAMP_F32_E2_P1 = 17, TAMP_F32_E2_P2 = 18, TAMP_F32_E2_P3 = 19,
    TAMP_F32_E2_P4 = 20, TAMP_F32_E2_P5 = 21, TAMP_F32_E2_P6 = 22,
    TAMP_F32_E2_P7 = 23, TAMP_F32_E4_P0 = 48, TAMP_F32_E4_P1 = 49,
    TAMP_F32_E4_P2 = 50, TAMP_F32_E4_P3 = 51, TAMP_F32_E4_P4 = 52,
    TAMP_F32_E4_P5 = 53, TAMP_F32_E4_P6 = 54, TAMP_F32_E4_P7 = 55,
    TAMP_F8V8_E4_P0 = 48, TAMP_F8V8_E4_P1 = 49, TAMP_F8V8_E4_P2 = 50,
    TAMP_F8V8_E4_P3 = 51,
};
#endif

/* SLIC immediates: (engines - 1) << 4 | phase << 2 | weight column. */
#define TSLIC_F16V4_1x3_W0 32
#define TSLIC_F16V4_1x3_W1 33
#define TSLIC_F16V4_1x3_W2 34
#define TSLIC_F16V4_1x3_W3 35
#define TSLIC_F16V4_1x4_W0 48
#define TSLIC_F16V4_1x4_W1 49
#define TSLIC_F16V4_1x4_W2 50
#define TSLIC_F16V4_1x4_W3 51
#define TSLIC_F32_1x3_W0_P0 32
#define TSLIC_F32_1x3_W0_P1 36
#define TSLIC_F32_1x3_W1_P0 33
#define TSLIC_F32_1x3_W1_P1 37
#define TSLIC_F32_1x3_W2_P0 34
#define TSLIC_F32_1x3_W2_P1 38
#define TSLIC_F32_1x3_W3_P0 35
#define TSLIC_F32_1x3_W3_P1 39
#define TSLIC_F32_1x4_W0_P0 48
#define TSLIC_F32_1x4_W0_P1 52
#define TSLIC_F32_1x4_W1_P0 49
#define TSLIC_F32_1x4_W1_P1 53
#define TSLIC_F32_1x4_W2_P0 50
#define TSLIC_F32_1x4_W2_P1 54
#define TSLIC_F32_1x4_W3_P0 51
#define TSLIC_F32_1x4_W3_P1 55

/* Phases of f16v4stacc and f16v4istacc. */
#define TSTACC_P0 0
#define TSTACC_P1 1
#define TISTACC_P0 0
#define TISTACC_P1 1

#endif
