// The tensor-core instructions of each generation and kind. A step covers 32 bytes of each row.
//
// A thread holds two words of query `lane / 4` (a[0], a[2]) and two of the query 8 further on
// (a[1], a[3]). For each block of 8 targets it gets the sums of those two queries with the targets
// 2 (lane % 4) and the next.
#pragma once

#include <cstdint>
#include <type_traits>

#include "matching/kinds.h"

namespace tiepoint::matching {

enum class Generation : std::uint8_t {
  kTuring,  ///< Smaller steps, no asynchronous copies, and for bits XOR but no AND.
  kAmpere,
  kHopper,  ///< Products of a group of four warps, which run beside other instructions.
};

/// Hopper's products exist only where the architecture 90a is compiled.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr Generation kCompiledGeneration = Generation::kHopper;
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr Generation kCompiledGeneration = Generation::kTuring;
#else
inline constexpr Generation kCompiledGeneration = Generation::kAmpere;
#endif

/// The compiler moves neither the making nor the use of the value across this point.
__device__ __forceinline__ void pin(float& value) { asm volatile("" : "+f"(value)); }
__device__ __forceinline__ void pin(std::int32_t& value) { asm volatile("" : "+r"(value)); }

#define TIEPOINT_FOUR(as, x, i) as((x)[i]), as((x)[(i) + 1]), as((x)[(i) + 2]), as((x)[(i) + 3])

#define TIEPOINT_WHOLE_STEP(instruction, as)                               \
  asm(instruction " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : TIEPOINT_FOUR(as, sums, 0)                                         \
      : TIEPOINT_FOUR("r", a, 0), "r"(b[0]), "r"(b[1]))

#define TIEPOINT_QUARTER_STEPS(instruction)                \
  for (int i = 0; i < 4; ++i) {                            \
    asm(instruction " {%0,%1}, {%2}, {%3}, {%0,%1};"       \
        : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1]) \
        : "r"(a[i]), "r"(b[i / 2]));                       \
  }

/// One warp, one block of targets, of which a thread holds two words.
template <class RowKind, Generation Gpu, class Score>
__device__ __forceinline__ void add_products(Score* sums, const std::uint32_t (&a)[4],
                                             const std::uint32_t* b) {
  constexpr bool kIsTuring = Gpu == Generation::kTuring;
  // NOLINTBEGIN(bugprone-branch-clone): it does not read the instructions.
  if constexpr (std::is_same_v<RowKind, Floats> && kIsTuring) {
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
          "{%0,%1,%2,%3};"
          : TIEPOINT_FOUR("+f", sums, 0)
          : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
  } else if constexpr (std::is_same_v<RowKind, Floats>) {
    TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "+f");
  } else if constexpr (std::is_same_v<RowKind, Bits> && kIsTuring) {
    TIEPOINT_QUARTER_STEPS("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc")
  } else if constexpr (std::is_same_v<RowKind, Bits>) {
    TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc", "+r");
  } else if constexpr (kIsTuring) {
    TIEPOINT_QUARTER_STEPS("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32")
  } else {
    TIEPOINT_WHOLE_STEP("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32", "+r");
  }
  // NOLINTEND(bugprone-branch-clone)
}

#define TIEPOINT_GROUP_STEP(instruction, tail, as)                                                 \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %37, 0; " instruction                         \
               " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"  \
               "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36, adds" tail "; }" \
               : TIEPOINT_FOUR(as, sums, 0), TIEPOINT_FOUR(as, sums, 4),                           \
                 TIEPOINT_FOUR(as, sums, 8), TIEPOINT_FOUR(as, sums, 12),                          \
                 TIEPOINT_FOUR(as, sums, 16), TIEPOINT_FOUR(as, sums, 20),                         \
                 TIEPOINT_FOUR(as, sums, 24), TIEPOINT_FOUR(as, sums, 28)                          \
               : TIEPOINT_FOUR("r", a[step], 0), "l"(stage.describe(step)), "r"(step))

/// The first step does not read its sums. They must be new variables: given the same ones for a
/// second product, ptxas 13.0 takes them to be unchanged.
#define TIEPOINT_GROUP_STEPS(instruction, tail, as)                                    \
  for (int step = 0; step < 1; ++step) TIEPOINT_GROUP_STEP(instruction, tail, "=" as); \
  TIEPOINT_UNROLL                                                                      \
  for (int step = 1; step < Steps; ++step) TIEPOINT_GROUP_STEP(instruction, tail, "+" as)

/// Four warps, all steps and all 8 blocks of a strip.
template <class RowKind, class Score, int Steps, class Stage>
__device__ __forceinline__ void start_group_product(Score (&sums)[32],
                                                    const std::uint32_t (&a)[Steps][4],
                                                    const Stage& stage) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  if constexpr (std::is_same_v<RowKind, Floats>) {
    TIEPOINT_GROUP_STEPS("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16", ", 1, 1, 0", "f");
  } else if constexpr (std::is_same_v<RowKind, Bits>) {
    TIEPOINT_GROUP_STEPS("wgmma.mma_async.sync.aligned.m64n64k256.s32.b1.b1.and.popc", "", "r");
  } else {
    TIEPOINT_GROUP_STEPS("wgmma.mma_async.sync.aligned.m64n64k32.s32.u8.u8", "", "r");
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <class Score>
__device__ __forceinline__ void finish_group_product(Score (&sums)[32]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // Keeps the compiler from reading a sum before the wait.
#pragma unroll
  for (Score& sum : sums) pin(sum);
}

#undef TIEPOINT_FOUR
#undef TIEPOINT_WHOLE_STEP
#undef TIEPOINT_QUARTER_STEPS
#undef TIEPOINT_GROUP_STEP
#undef TIEPOINT_GROUP_STEPS

}  // namespace tiepoint::matching
