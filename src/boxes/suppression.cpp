#include "boxes/suppression.h"

#include <algorithm>
#include <bit>

#include "boxes/candidate_kernels.h"
#include "boxes/link_kernel.h"
#include "boxes/settle_kernel.h"
#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "tiepoint/interrupt.h"

namespace tiepoint::boxes {
namespace {

/// Deals arrays out of one allocation, as a small call on a GPU has no time for ten. Without
/// memory, it only adds up their sizes.
class Arena {
 public:
  explicit Arena(std::byte* memory = nullptr) : memory_(memory) {}

  /// Null for no elements.
  template <class T>
  T* take(std::size_t count) {
    const std::size_t first = std::exchange(used_, used_ + round_up(count * sizeof(T), 128));
    return memory_ == nullptr || count == 0 ? nullptr : reinterpret_cast<T*>(memory_ + first);
  }

  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
};

template <class Shape>
struct Workspace {
  Workspace(Arena& arena, const Detections& detections, std::size_t images, const Plan& plan) {
    const std::size_t total = detections.scores.size;
    const auto each = static_cast<std::uint32_t>(total / images);
    keys = arena.take<std::uint64_t>(plan.counts_ranks ? 0 : total);
    shapes = arena.take<Shape>(total);
    candidates = {each, arena.take<std::uint32_t>(total),
                  arena.take<Bounds>(total + Candidates::kSpare),
                  arena.take<float>(total + Candidates::kSpare),
                  arena.take<std::int64_t>(detections.labels.size())};
    links = {plan.batch, arena.take<LinkSummary>(images * plan.batch),
             arena.take<Link>(images * plan.batch * (plan.batch / kWordBits))};
    if (each <= plan.batch) return;

    index.cells = std::bit_ceil(each);
    buckets = images * index.buckets_per_image();
    index.members = arena.take<std::uint32_t>(2 * total);
    const std::size_t before = arena.used();
    index.begins = arena.take<std::uint32_t>(buckets);
    index.sizes = arena.take<std::uint32_t>(buckets);
    index.levels = arena.take<LevelRange>(images);
    zeroed = {reinterpret_cast<std::byte*>(index.begins), arena.used() - before};
  }

  std::uint64_t* keys;
  Shape* shapes;
  Candidates candidates;
  BatchLinks links;
  KeptIndex index;  ///< Not in use if there is only one batch.
  std::size_t buckets = 0;
  std::span<std::byte> zeroed;
};

template <class Score>
void rank(const Ranking<Score>& ranking, std::size_t images, std::uint64_t* keys, const Plan& plan,
          const Stream& stream) {
  const std::size_t total = images * ranking.each;
  if (plan.counts_ranks) {
    for_each(total, CountRanks<Score>{ranking}, stream);
    return;
  }
  for_each(total, KeyByScore<Score>{ranking, keys}, stream);
  sort_by_key(std::span(keys, total), std::span(ranking.rows, total), 8 * sizeof(Score), stream);
  if (images == 1) return;
  for_each(total, KeyByImage{ranking.each, ranking.rows, keys}, stream);
  sort_by_key(std::span(keys, total), std::span(ranking.rows, total), std::bit_width(images - 1),
              stream);
}

template <class Shape>
void suppress_shapes(const Detections& detections, const NmsOptions& options,
                     const NmsOutput& output, const Plan& plan, const Stream& stream) {
  const std::size_t images = output.counts.size();
  Arena sizes;
  static_cast<void>(Workspace<Shape>(sizes, detections, images, plan));
  Buffer<std::byte> memory(sizes.used(), stream);
  Arena arena(memory.data());
  const Workspace<Shape> space(arena, detections, images, plan);

  const std::uint32_t each = space.candidates.each;
  const std::size_t share = output.indices.size() / images;
  const Results results{output.indices.data(), output.counts.data(), output.bad_row, share,
                        static_cast<std::int64_t>(min(share, options.max_output))};
  const auto rank_by = [&]<class Score>(const Score* scores) {
    rank(Ranking<Score>{scores, each, space.candidates.rows, results}, images, space.keys, plan,
         stream);
  };
  fill_bytes(space.zeroed, 0, stream);
  double score_threshold = options.score_threshold;
  if (detections.scores.is_double) {
    rank_by(static_cast<const double*>(detections.scores.data));
  } else {
    rank_by(static_cast<const float*>(detections.scores.data));
    score_threshold = static_cast<float>(score_threshold);
  }

  using Read = ReadCandidates<Shape>;
  for_each(images * divide_up(each, Read::kGroupSize),
           Read{detections.boxes, detections.scores, detections.format, detections.labels.data(),
                score_threshold, options.iou_threshold < 1, space.candidates, space.shapes,
                space.index, results},
           stream);
  exclusive_scan({space.index.begins, space.buckets}, stream);

  for (std::uint32_t first = 0; first < each; first += plan.batch) {
    InterruptCheck::poll();
    const Batch batch{
        first, min(plan.batch, each - first), space.candidates, space.links, space.index, results};
    for_each(images * batch.size,
             LinkBatch<Shape>{batch, space.shapes, Threshold(options.iou_threshold)}, stream);
    for_each(images, SettleBatch{batch}, stream);
  }
}

}  // namespace

Plan plan_for(std::size_t images, std::size_t boxes_per_image, const Stream& stream) {
  // Pairs within a batch are tested without the index. So the CPU takes batches just large enough
  // to share among threads, and a GPU ones that are worth their launches.
  std::size_t batch = std::clamp<std::size_t>(boxes_per_image / 64, 64, 512);
  if (stream.is_cuda()) {
    constexpr std::size_t kMostPairs = std::size_t{1} << 27U;  // Their links take 32 MiB.
    batch = kLargestBatch;
    while (batch > 256 && images * square(min(batch, boxes_per_image)) > kMostPairs) batch /= 2;
  }
  const double comparisons = images * square(static_cast<double>(boxes_per_image));
  return {static_cast<std::uint32_t>(round_up(min(batch, boxes_per_image), kWordBits)),
          stream.is_cuda() ? comparisons < 1e8 : boxes_per_image <= 64};
}

void suppress(const Detections& detections, const NmsOptions& options, const NmsOutput& output,
              const Plan& plan, const Stream& stream) {
  if (detections.scores.size == 0) {
    fill_bytes(output.indices, 0xff, stream);
    fill_bytes(output.counts, 0, stream);
    fill_bytes(std::span(output.bad_row, 1), 0xff, stream);
    return;
  }
  with_shape(detections.format, [&]<class Shape>(const Shape&) {
    suppress_shapes<Shape>(detections, options, output, plan, stream);
  });
}

}  // namespace tiepoint::boxes
