// The tensor-core pass over all pairs of rows. A block takes a tile of queries and a slice of their
// targets. Warps keep their queries in registers, and the targets pass through shared memory.
#pragma once

#include <algorithm>

#include "matching/screening.cuh"
#include "matching/strip_stage.cuh"
#include "matching/tensor_products.cuh"

namespace tiepoint::matching {

template <class S, Generation Gpu>
class Screen {
  using Score = typename S::Score;
  using RowKind = typename S::RowKind;
  using Stage = StripStage<S>;
  static constexpr int kQueries = 2 * S::kQueryBlocks;  // A thread's.
  static constexpr int kStages = S::stages(Gpu != Generation::kTuring);
  // XOR gives the cost itself, and a product gives it as |q|² + |t|² - 2 q·t.
  static constexpr bool kSumsAreCosts = Gpu == Generation::kTuring && std::is_same_v<RowKind, Bits>;

 public:
  __device__ Screen(const Search& search, const Task& task, std::uint32_t first_slot)
      : search_(search), task_(task), first_slot_(first_slot) {
    if constexpr (!S::kIsFloat) {
      for (int i = 0; i < kQueries; ++i) finished(i) = {kNoBias, kNoBias, 0, 0};
    }
  }

  __device__ __forceinline__ void run(const Slice& slice, Stage* stages) {
    if (slice.begin == slice.end) return;
    const SetView& targets = task_.targets;
    typename Stage::Copier copier(
        S::kIsFloat ? FloatDigest(targets, S::kStride / 4).halves : targets.rows,
        reinterpret_cast<const Score*>(targets.digest), slice.begin);
    const auto fetch = [&](std::uint32_t strip, Stage& stage) {
      if (strip < slice.end) copier.fetch(stage);
      __pipeline_commit();
    };
    for (int i = 0; i < kStages - 1; ++i) fetch(slice.begin + i, stages[i]);
    Stage* current = stages;
    Stage* spare = stages + kStages - 1;
    load_queries(spare->chunks[0] + threadIdx.x / 32 * 32);

    for (std::uint32_t strip = slice.begin; strip < slice.end; ++strip) {
      if constexpr (kStages == 1) {
        __syncthreads();
        fetch(strip, *current);
      }
      __pipeline_wait_prior(kStages == 1 ? 0 : kStages - 2);
      if constexpr (S::kIsPacked) copier.unpack(*current);
      if constexpr (Gpu == Generation::kHopper) {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
      }
      __syncthreads();
      score(*current, strip, [&] {
        if constexpr (kStages > 1) fetch(strip + kStages - 1, *spare);
      });
      if constexpr (!S::kIsFloat) {
        if ((strip + 1) % kStretchStrips == 0 || strip + 1 == slice.end)
          finish(strip / kStretchStrips);
      }
      spare = current;
      current = current == stages + kStages - 1 ? stages : current + 1;
    }
  }

  /// `leads` has `slices` groups for each slot.
  __device__ __forceinline__ void write(typename S::Leads* leads, std::uint32_t slice,
                                        std::uint32_t slices) const {
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const std::size_t at = std::size_t{slot(i)} * slices + slice;
      if constexpr (S::kIsFloat) {
        leads[at * kRunsInStrip + quarter()] = float_leads(i);
      } else {
        const BestTwo found = integer_leads(i);
        if (quarter() == 0) leads[at] = found;
      }
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % 32; }
  __device__ static int quarter() { return threadIdx.x % 4; }
  __device__ static std::uint32_t run_in(std::uint32_t strip) {
    return strip * kRunsInStrip + quarter();
  }
  /// Four warps take 64 slots in a row as one block of queries each.
  __device__ std::uint32_t block_slot(int block) const {
    return first_slot_ + 64 * (block * S::kThreads / 128 + warp_group_);
  }
  __device__ std::uint32_t slot(int query) const {
    return block_slot(query / 2) + threadIdx.x / 32 % 4 * 16 + query % 2 * 8 + lane() / 4;
  }
  /// Idle slots repeat the last query.
  __device__ std::uint32_t row_in(int query) const {
    return search_.query(task_, min(slot(query), task_.end_slot - 1));
  }

  __device__ static IntegerRanking& finished(int query) {
    __shared__ IntegerRanking rankings[kQueries][S::kThreads];
    return rankings[query][threadIdx.x];
  }

  __device__ __forceinline__ void finish(std::uint32_t stretch) {
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      IntegerRanking ranking = finished(i);
      ranking.offer(rankings_[i].best, stretch);
      ranking.offer(rankings_[i].second, stretch);
      finished(i) = ranking;
      rankings_[i] = {};
    }
  }

  __device__ __forceinline__ FloatLeads float_leads(int query) const {
    const FloatRanking& ranking = rankings_[query];
    float norm = norms_[query] + __shfl_xor_sync(~0U, norms_[query], 1);
    norm += __shfl_xor_sync(~0U, norm, 2);
    const float unit = 1 / square(scale_);
    const auto bound = [&](float score) {
      return fmaxf(score + (1 - kHalfError) * norm - kHalfUnderflow, 0) * unit;
    };
    return {{bound(ranking.best), bound(ranking.second), bound(ranking.rest)},
            {ranking.best_row + quarter() * kRunRows, ranking.second_row + quarter() * kRunRows},
            norm < square(kLargestHalf) ? (kHalfError * norm + kHalfUnderflow) * unit : HUGE_VALF};
  }

  __device__ __forceinline__ BestTwo integer_leads(int query) const {
    const IntegerRanking ranking = finished(query);
    const auto key = [&](std::int32_t score, std::uint32_t stretch) {
      const std::uint32_t place = score & (kPlaces - 1);
      const std::uint32_t run = run_in(stretch * kStretchStrips + place / kRunRows);
      return score == kNoBias
                 ? kNoKey
                 : make_key((score >> kPlaceBits) + kNormless, run * kRunRows + place % kRunRows);
    };
    BestTwo found{key(ranking.best, ranking.best_stretch),
                  key(ranking.second, ranking.second_stretch)};
#pragma unroll
    for (int step = 1; step < kRunsInStrip; step *= 2) {
      const Key best = __shfl_xor_sync(~0U, found.best, step);
      const Key second = __shfl_xor_sync(~0U, found.second, step);
      found = {min(found.best, best), min(max(found.best, best), min(found.second, second))};
    }
    return found;
  }

  /// Each thread loads whole chunks, and a pass through the warp's `scratch` deals their words out.
  __device__ __forceinline__ void load_queries(uint4* scratch) {
    constexpr int kPieces = (S::kOperandBytes + 63) / 64;  // Of four chunks.
    const std::uint8_t* rows[kQueries];
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const std::uint32_t query = row_in(i);
      rows[i] = task_.queries.rows + std::size_t{query} * S::kStride;
      if constexpr (kSumsAreCosts) {
        norms_[i] = reinterpret_cast<const Score*>(task_.queries.digest)[query] & -kPlaces;
      }
    }
    uint4 chunks[kQueries][kPieces];
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      const int chunk = (4 * piece + quarter()) % (S::kRowBytes / 16);
#pragma unroll
      for (int i = 0; i < kQueries; ++i) {
        if constexpr (S::kIsFloat) {
          const FloatDigest digest(task_.targets, S::kStride / 4);
          scale_ = digest.scale();
          chunks[i][piece] = digest.to_halves(reinterpret_cast<const float*>(rows[i]), 8 * chunk,
                                              scale_, norms_[i]);
        } else {
          const uint4 x = __ldg(reinterpret_cast<const uint4*>(rows[i]) + chunk);
          chunks[i][piece] = !S::kIsPacked ? x : piece == 0 ? low_nibbles(x) : high_nibbles(x);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kQueries * kPieces; ++i) {
      const int query = i / kPieces;
      const int step = i % kPieces * 2;
      std::uint32_t words[4];
      scratch[8 * quarter() + (lane() / 4 ^ 2 * quarter())] = chunks[query][i % kPieces];
      __syncwarp();
      load_matrices(scratch + (lane() ^ lane() / 8 * 2), words);
      __syncwarp();
#pragma unroll
      for (int k = 0; k < min(4, 2 * S::kSteps); ++k) {
        queries_[query / 2][step + k / 2][query % 2 + k % 2 * 2] = words[k];
      }
    }
  }

  /// The cost less the query's norm; for integers, above the row's place in its stretch.
  __device__ __forceinline__ Score score_of(int query, Score sum, Score bias) const {
    if constexpr (kSumsAreCosts) {
      return bias == kNoBias ? kNoBias : sum * kPlaces + (bias & (kPlaces - 1)) - norms_[query];
    } else if constexpr (S::kIsFloat) {
      return fmaf(sum, -2, bias);
    } else {
      return bias - static_cast<std::uint32_t>(sum) * (2 * kPlaces);  // May wrap, and wrap back.
    }
  }

  /// Takes a thread's four sums of one block of queries and one of targets into the rankings.
  __device__ __forceinline__ void take(const Score* sums, int queries, int block,
                                       std::uint32_t strip, const typename Stage::Four& biases) {
    constexpr int kRankedBlocks = (S::kIsFloat ? kPieceRows : kRunRows) / 2;
    const bool is_first = block % kRankedBlocks == 0;
    const bool is_last = (block + 1) % kRankedBlocks == 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int query = 2 * queries + i;
      const Score a = score_of(query, sums[2 * i], biases.values[block % 2 * 2]);
      const Score b = score_of(query, sums[2 * i + 1], biases.values[block % 2 * 2 + 1]);
      Score& least = least_[query];
      if constexpr (S::kIsFloat) {
        least = is_first ? fminf(a, b) : fminf(least, fminf(a, b));
        if (is_last)
          rankings_[query].offer(least, strip * kStripRows + block / kRankedBlocks * kPieceRows);
      } else {
        least = is_first ? min(a, b) : __vimin3_s32(least, a, b);
        if (is_last) rankings_[query].offer(least);
      }
    }
  }

  /// Calls `prefetch` once, where it delays the least.
  template <class Prefetch>
  __device__ __forceinline__ void score(const Stage& stage, std::uint32_t strip,
                                        Prefetch prefetch) {
    typename Stage::Four biases[4];
    const auto prepare = [&] {
#pragma unroll
      for (int i = 0; i < 4; ++i) biases[i] = stage.biases[i][quarter()];
      prefetch();
    };
    if constexpr (Gpu == Generation::kHopper) {
      score_in_groups(stage, strip, biases, prepare);
    } else {
      prepare();
      score_in_warps(stage, strip, biases);
    }
  }

  /// `prepare` fills `biases`.
  template <class Prepare>
  __device__ __forceinline__ void score_in_groups(const Stage& stage, std::uint32_t strip,
                                                  const typename Stage::Four* biases,
                                                  Prepare prepare) {
#pragma unroll
    for (int i = 0; i < S::kQueryBlocks; ++i) {
      // The branch also stops ptxas from overlapping the blocks, for which registers are short.
      if (i > 0 && block_slot(i) >= task_.end_slot) break;
      Score sums[32];
      start_group_product<RowKind>(sums, queries_[i], stage);
      if (i == 0) prepare();
      finish_group_product(sums);
#pragma unroll
      for (int block = 0; block < 8; ++block)
        take(sums + 4 * block, i, block, strip, biases[block / 2]);
    }
  }

  __device__ __forceinline__ void score_in_warps(const Stage& stage, std::uint32_t strip,
                                                 const typename Stage::Four* biases) {
#pragma unroll
    for (int block = 0; block < 8; ++block) {
      Score sums[S::kQueryBlocks][4] = {};
      std::uint32_t words[4];
#pragma unroll
      for (int step = 0; step < S::kSteps; ++step) {
        if (step % 2 == 0) stage.load(block, step, words);
#pragma unroll
        for (int i = 0; i < S::kQueryBlocks; ++i) {
          add_products<RowKind, Gpu>(sums[i], queries_[i][step], words + step % 2 * 2);
        }
      }
#pragma unroll
      for (int i = 0; i < S::kQueryBlocks; ++i) take(sums[i], i, block, strip, biases[block / 2]);
    }
  }

  const Search& search_;
  const Task& task_;
  std::uint32_t first_slot_;
  // The shuffle tells the compiler that it is the same throughout a warp.
  std::uint32_t warp_group_ = S::kThreads == 128 ? 0 : __shfl_sync(~0U, threadIdx.x / 128, 0);
  std::uint32_t queries_[S::kQueryBlocks][S::kSteps][4];

  Score least_[kQueries];
  Score norms_[kQueries] = {};
  float scale_ = 1;
  std::conditional_t<S::kIsFloat, FloatRanking, StretchRanking> rankings_[kQueries];
};

/// Uses the instructions of no later generation than `Newest`.
template <class S, Generation Newest>
__global__ void __launch_bounds__(S::kThreads, S::kResidentBlocks)
    screen_tiles(const __grid_constant__ Search search, typename S::Leads* leads, Slicing slicing) {
  extern __shared__ __align__(1024) unsigned char shared[];

  const std::uint32_t slices = slicing.slices(search);
  const std::uint32_t first_slot = blockIdx.x / slices * kTileSlots;
  const std::uint32_t slice = blockIdx.x % slices;
  const Task task = search.task(first_slot);
  if (first_slot >= task.end_slot) return;
  Screen<S, std::min(Newest, kCompiledGeneration)> block(search, task, first_slot);
  block.run(Slice(task.targets, slice, slices), reinterpret_cast<StripStage<S>*>(shared));
  block.write(leads, slice, slices);
}

}  // namespace tiepoint::matching
