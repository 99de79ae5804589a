#pragma once

/* Functions that use these run only after sim_host_isa_available has found them. */
#define USES_AVX2 __attribute__((target("avx2,fma,f16c,bmi2")))
#define USES_AVX512 __attribute__((target("avx2,fma,f16c,bmi2,avx512f,avx512vl,avx512bw,avx512dq")))
