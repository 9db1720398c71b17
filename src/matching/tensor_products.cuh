// One tensor-core step for each kind: 16 queries by 8 targets, over 32 bytes of each.
//
// A thread holds two words of query `lane / 4` (a[0], a[2]), two of the query 8 further on (a[1],
// a[3]) and two of target `lane / 4`. It gets the sums of those two queries with the targets
// 2 (lane % 4) and the next. Which bytes a word holds does not matter if both sides agree.
#pragma once

#include <cstdint>

#include "matching/kinds.h"

namespace tiepoint::matching {

/// Compute capability 7.5 has smaller steps, and for bits has XOR but no AND.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr bool kIsTuring = true;
#else
inline constexpr bool kIsTuring = false;
#endif

#define TIEPOINT_WHOLE_STEP(instruction, sum)                              \
  asm(instruction " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])             \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

#define TIEPOINT_QUARTER_STEPS(instruction)                                 \
  _Pragma("unroll") for (int i = 0; i < 4; ++i) asm(                        \
      instruction " {%0,%1}, {%2}, {%3}, {%0,%1};" : "+r"(sums[i % 2 * 2]), \
      "+r"(sums[i % 2 * 2 + 1]) : "r"(a[i]), "r"(b[i / 2]))

template <class RowKind, bool Turing>
__device__ __forceinline__ void add_products(std::int32_t (&sums)[4], const std::uint32_t (&a)[4],
                                             const std::uint32_t* b) {
  if constexpr (std::is_same_v<RowKind, Bits>) {
    if constexpr (Turing) {
      TIEPOINT_QUARTER_STEPS("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc");
    } else {
      TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc", "+r");
    }
  } else if constexpr (Turing) {
    TIEPOINT_QUARTER_STEPS("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32");
  } else {
    TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32", "+r");
  }
}

template <class RowKind, bool Turing>
__device__ __forceinline__ void add_products(float (&sums)[4], const std::uint32_t (&a)[4],
                                             const std::uint32_t* b) {
  if constexpr (Turing) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
          "{%0,%1,%2,%3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
  } else {
    TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "+f");
  }
}

#undef TIEPOINT_WHOLE_STEP
#undef TIEPOINT_QUARTER_STEPS

}  // namespace tiepoint::matching
