// The tensor-core pass over all pairs of rows. A block takes a tile of queries and a slice of their
// targets. Warps keep their queries in registers, and the targets pass through shared memory.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <type_traits>

#include "matching/screen_digest.cuh"
#include "matching/search.h"
#include "matching/tensor_products.cuh"

namespace tiepoint::matching {

/// Each of the four threads that share a query sees one run of each strip.
inline constexpr int kRunsInStrip = kStripRows / kRunRows;

/// The strips of one of the slices that a set is cut into, to fill the GPU.
struct Slice {
  __device__ Slice(const SetView& set, std::uint32_t index, std::uint32_t slices) {
    const std::uint32_t each = (set.strips() + slices - 1) / slices;
    begin = min(index * each, set.strips());
    end = min(begin + each, set.strips());
  }
  std::uint32_t begin, end;
};

/// What one thread found for a query of floats, as lower bounds on costs.
struct FloatLeads {
  float bounds[3];  ///< Of its best two runs, and of all its others.
  std::uint32_t runs[2];
  float slack;  ///< The error that the query's own norm allows. Infinite if it overflowed a half.
};

/// `Stride` is that of the set's rows.
template <class RowKindType, int Stride>
struct Screening {
  using RowKind = RowKindType;
  static constexpr int kStride = Stride;
  static constexpr bool kIsFloat = std::is_same_v<RowKind, Floats>;
  static constexpr bool kIsPacked = std::is_same_v<RowKind, Nibbles>;
  using Score = std::conditional_t<kIsFloat, float, std::int32_t>;
  /// Integer kinds leave exact keys, one BestTwo a slice, and floats one FloatLeads a thread.
  using Leads = std::conditional_t<kIsFloat, FloatLeads, BestTwo>;
  static constexpr int kLeadsInSlice = kIsFloat ? kRunsInStrip : 1;

  static constexpr int kRowBytes = kIsFloat ? Stride / 2 : Stride;  ///< As the screen reads them.
  using Piece = std::conditional_t<kRowBytes == 32, uint2, uint4>;  ///< One thread's load.
  static constexpr int kPieces = kRowBytes / 4 / sizeof(Piece);     ///< A thread's, of one row.
  static constexpr int kPieceSteps = sizeof(Piece) / 8 * (kIsPacked ? 2 : 1);
  static constexpr int kSteps = kPieces * kPieceSteps;

  static constexpr int kQueryBlocks = kSteps <= 4 ? 4 : 2;  ///< Of 16 queries, in a warp.
  static constexpr int kThreads = kTileSlots / (16 * kQueryBlocks) * 32;
  static constexpr int kResidentBlocks = kSteps <= 4 ? 3 : 1;
  static constexpr int kStageBlocks = kRowBytes <= 256 ? 8 : 4;  ///< Of 8 targets, staged at once.

  __device__ static void unpack(const Piece& piece, std::uint32_t (&words)[2 * kPieceSteps]) {
    memcpy(words, &piece, sizeof(piece));
    if constexpr (kIsPacked) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        words[i + 4] = Nibbles::high(words[i]);
        words[i] = Nibbles::low(words[i]);
      }
    }
  }
};

template <class Score>
struct Ranking {
  static constexpr bool kIsFloat = std::is_same_v<Score, float>;
  static constexpr Score kWorst =
      kIsFloat ? static_cast<Score>(kIsFloat ? HUGE_VALF : 0) : static_cast<Score>(kNoBias);
  Score best = kWorst, second = kWorst, rest = kWorst;
  std::uint32_t best_strip = 0, second_strip = 0;

  __device__ __forceinline__ void offer(Score score, std::uint32_t strip) {
    Score rival = score;
    if constexpr (kIsFloat) {
      rest = fminf(rest, fmaxf(second, score));
    } else {
      rival |= kRunRows - 1;  // A later strip loses a tie, wherever in its run the row lies.
    }
    if (rival < second) second = score, second_strip = strip;
    if (rival < best) second = best, second_strip = best_strip, best = score, best_strip = strip;
  }
};

template <class S, bool Turing>
class Screen {
  using Score = typename S::Score;
  using Piece = typename S::Piece;
  static constexpr int kQueries = 2 * S::kQueryBlocks;  // A thread's.
  static constexpr int kStages = 8 / S::kStageBlocks;   // In a strip.
  // XOR gives the cost itself, and a product gives it as |q|² + |t|² - 2 q·t.
  static constexpr bool kSumsAreCosts = Turing && std::is_same_v<typename S::RowKind, Bits>;

 public:
  /// In the order in which threads read it, so that no banks conflict.
  struct Stage {
    Piece pieces[S::kStageBlocks][S::kPieces][32];
    Score biases[kStripRows];
  };

  __device__ Screen(const Search& search, const Task& task, std::uint32_t first_slot)
      : search_(search),
        task_(task),
        first_slot_(first_slot + threadIdx.x / 32 * 8 * kQueries),
        biases_(reinterpret_cast<const Score*>(task.targets.digest)),
        rows_(S::kIsFloat ? FloatDigest(task.targets, S::kStride / 4).halves : task.targets.rows) {}

  __device__ __forceinline__ void run(const Slice& slice, Stage (&stages)[2]) {
    if (slice.begin == slice.end) return;
    fetch(slice.begin, 0, stages[0]);
    const bool is_busy = first_slot_ < task_.end_slot;
    if (is_busy) load_queries();
    int current = 0;
    for (std::uint32_t strip = slice.begin; strip < slice.end; ++strip) {
      Score least[kQueries];
#pragma unroll
      for (int part = 0; part < kStages; ++part, current ^= 1) {
        __pipeline_wait_prior(0);
        __syncthreads();
        const std::uint32_t next = strip + (part + 1) / kStages;
        if (next < slice.end) fetch(next, (part + 1) % kStages, stages[current ^ 1]);
        if (is_busy) score(stages[current], part, least);
      }
#pragma unroll
      for (int i = 0; i < kQueries; ++i) rankings_[i].offer(least[i], strip);
    }
  }

  /// `leads` has `slices` groups for each slot.
  __device__ __forceinline__ void write(typename S::Leads* leads, std::uint32_t slice,
                                        std::uint32_t slices) const {
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const Ranking<Score>& ranking = rankings_[i];
      const std::size_t at = std::size_t{slot(i)} * slices + slice;
      const bool is_busy = slot(i) < task_.end_slot;
      if constexpr (S::kIsFloat) {
        const float norm = quad_sum(norms_[i]);
        const auto bound = [&](float score) {
          return fmaxf(score + (1 - kHalfError) * norm - kHalfUnderflow, 0) * unit_;
        };
        if (!is_busy) continue;
        leads[at * kRunsInStrip + quarter()] = {
            {bound(ranking.best), bound(ranking.second), bound(ranking.rest)},
            {run_in(ranking.best_strip), run_in(ranking.second_strip)},
            norm < 4e9F ? (kHalfError * norm + kHalfUnderflow) * unit_ : HUGE_VALF};
      } else {
        const auto key = [&](std::int32_t score, std::uint32_t strip) {
          const std::uint32_t row = run_in(strip) * kRunRows + (score & (kRunRows - 1));
          return score == kNoBias ? kNoKey : make_key((score >> kRunBits) + norms_[i], row);
        };
        BestTwo found{key(ranking.best, ranking.best_strip),
                      key(ranking.second, ranking.second_strip)};
#pragma unroll
        for (int step = 1; step < kRunsInStrip; step *= 2) {
          const Key best = __shfl_xor_sync(~0U, found.best, step);
          const Key second = __shfl_xor_sync(~0U, found.second, step);
          found = {min(found.best, best), min(max(found.best, best), min(found.second, second))};
        }
        if (is_busy && quarter() == 0) leads[at] = found;
      }
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % 32; }
  __device__ static int quarter() { return threadIdx.x % 4; }
  __device__ static std::uint32_t run_in(std::uint32_t strip) {
    return strip * kRunsInStrip + quarter();
  }
  __device__ static float quad_sum(float value) {
    value += __shfl_xor_sync(~0U, value, 1);
    return value + __shfl_xor_sync(~0U, value, 2);
  }
  __device__ std::uint32_t slot(int query) const { return first_slot_ + 8 * query + lane() / 4; }

  /// Target n of block j is the strip's row 16 (n / 2) + 2 j + n % 2, which makes runs contiguous.
  __device__ __forceinline__ void fetch(std::uint32_t strip, int part, Stage& stage) const {
    constexpr int kWarps = S::kThreads / 32;
    const int n = lane() / 4;
    const std::size_t first =
        std::size_t{strip} * kStripRows + kRunRows * (n / 2) + n % 2 + 2 * part * S::kStageBlocks;
    const auto* from = reinterpret_cast<const Piece*>(rows_ + first * S::kRowBytes) + quarter();
#pragma unroll
    for (int i = 0; i < S::kStageBlocks * S::kPieces / kWarps; ++i) {
      const int index = i * kWarps + threadIdx.x / 32 % kWarps;
      const int block = index / S::kPieces;
      const int piece = index % S::kPieces;
      __pipeline_memcpy_async(&stage.pieces[block][piece][lane()],
                              from + 4 * (2 * block * S::kPieces + piece), sizeof(Piece));
    }
    if (threadIdx.x < kStripRows / 2) {
      const Score* biases = biases_ + std::size_t{strip} * kStripRows;
      __pipeline_memcpy_async(&stage.biases[2 * threadIdx.x], biases + kRunRows * quarter() + 2 * n,
                              2 * sizeof(Score));
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ void load_queries() {
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const std::uint32_t query = search_.query(task_, min(slot(i), task_.end_slot - 1));
      const std::uint8_t* row = task_.queries.rows + std::size_t{query} * S::kStride;
#pragma unroll
      for (int piece = 0; piece < S::kPieces; ++piece) {
        std::uint32_t words[2 * S::kPieceSteps];
        if constexpr (S::kIsFloat) {
          const FloatDigest digest(task_.targets, S::kStride / 4);
          const float scale = digest.scale();
          unit_ = 1 / (scale * scale);
          S::unpack(digest.to_halves(reinterpret_cast<const float*>(row),
                                     8 * (4 * piece + quarter()), scale, norms_[i]),
                    words);
        } else {
          S::unpack(__ldg(reinterpret_cast<const Piece*>(row) + 4 * piece + quarter()), words);
        }
#pragma unroll
        for (int k = 0; k < 2 * S::kPieceSteps; ++k) {
          queries_[i / 2][piece * S::kPieceSteps + k / 2][i % 2 + k % 2 * 2] = words[k];
        }
      }
      if constexpr (!S::kIsFloat && !kSumsAreCosts) {
        norms_[i] = reinterpret_cast<const Score*>(task_.queries.digest)[query] >> kRunBits;
      }
    }
  }

  /// The cost less the query's norm; for integers, above the row's place in its run.
  __device__ __forceinline__ static Score score_of(Score sum, Score bias) {
    if constexpr (kSumsAreCosts) {
      return bias == kNoBias ? kNoBias : sum * kRunRows + (bias & (kRunRows - 1));
    } else {
      return bias + sum * (S::kIsFloat ? -2 : -2 * kRunRows);
    }
  }

  __device__ __forceinline__ static Score least_of(Score a, Score b, Score c) {
    if constexpr (S::kIsFloat) {
      return fminf(a, fminf(b, c));
    } else {
      return __vimin3_s32(a, b, c);
    }
  }

  __device__ __forceinline__ void score(const Stage& stage, int part, Score (&least)[kQueries]) {
#pragma unroll
    for (int block = 0; block < S::kStageBlocks; ++block) {
      Score sums[S::kQueryBlocks][4] = {};
#pragma unroll
      for (int piece = 0; piece < S::kPieces; ++piece) {
        std::uint32_t words[2 * S::kPieceSteps];
        S::unpack(Piece(stage.pieces[block][piece][lane()]), words);
#pragma unroll
        for (int k = 0; k < S::kPieceSteps; ++k) {
#pragma unroll
          for (int i = 0; i < S::kQueryBlocks; ++i) {
            add_products<typename S::RowKind, Turing>(
                sums[i], queries_[i][piece * S::kPieceSteps + k], words + 2 * k);
          }
        }
      }
      struct alignas(8) Two {
        Score first, second;
      };
      const int place = part * S::kStageBlocks + block;
      const Two biases = reinterpret_cast<const Two*>(stage.biases)[4 * place + quarter()];
#pragma unroll
      for (int i = 0; i < kQueries; ++i) {
        const Score first = score_of(sums[i / 2][i % 2 * 2], biases.first);
        const Score second = score_of(sums[i / 2][i % 2 * 2 + 1], biases.second);
        least[i] = least_of(place == 0 ? first : least[i], first, second);
      }
    }
  }

  const Search& search_;
  const Task& task_;
  std::uint32_t first_slot_;  // The warp's.
  const Score* biases_;
  const std::uint8_t* rows_;
  std::uint32_t queries_[S::kQueryBlocks][S::kSteps][4];
  Score norms_[kQueries] = {};
  float unit_ = 1;  // Of costs, from a float digest's scale to the set's.
  Ranking<Score> rankings_[kQueries];
};

template <class S, bool ForceTuring>
__global__ void __launch_bounds__(S::kThreads, S::kResidentBlocks)
    screen_tiles(const __grid_constant__ Search search, typename S::Leads* leads,
                 std::uint32_t slices) {
  using Block = Screen<S, ForceTuring || kIsTuring>;
  __shared__ typename Block::Stage stages[2];
  const std::uint32_t first_slot = blockIdx.x / slices * kTileSlots;
  const std::uint32_t slice = blockIdx.x % slices;
  const Task task = search.task(first_slot);
  if (first_slot >= task.end_slot) return;
  Block block(search, task, first_slot);
  block.run(Slice(task.targets, slice, slices), stages);
  block.write(leads, slice, slices);
}

}  // namespace tiepoint::matching
