// The few macros that let one source serve the host compiler and nvcc.
#pragma once

#define TIEPOINT_API __attribute__((visibility("default")))

/// Marks a function that kernels may call, on either device.
#ifdef __CUDACC__
#define TIEPOINT_HD __host__ __device__
#else
#define TIEPOINT_HD
#endif

/// The same, for small maths that must melt into its caller to stay in (vector) registers.
#define TIEPOINT_INLINE TIEPOINT_HD inline __attribute__((always_inline))

/// Unrolls the next loop, whose bounds are constants, so that its arrays can live in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TIEPOINT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TIEPOINT_UNROLL
#else
#define TIEPOINT_UNROLL _Pragma("GCC unroll 32")
#endif

/// Keeps the next loop a loop, where its body is too large to repeat.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TIEPOINT_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define TIEPOINT_NO_UNROLL
#else
#define TIEPOINT_NO_UNROLL _Pragma("GCC unroll 1")
#endif
