#include "pipeline/front_end.h"

#include <algorithm>
#include <utility>

#include "compute/gpu.h"
#include "pipeline/cluster_workers.h"
#include "pipeline/local_workers.h"
#include "pipeline/pair_search.h"

namespace tiepoint {
namespace {

/// For so few, exact matching takes the CPU no longer than the rest of the work.
constexpr std::size_t kMostImagesMatchedExactly = 16;
constexpr int kNextByName = 2;
constexpr std::size_t kNearestByGps = 8;
constexpr std::size_t kTrialsPerImage = 18;
/// It reaches past the many near-duplicates of a video's frame.
constexpr std::size_t kRankingLength = 192;

/// The most pairs that are matched one and all: a fraction of a second on a GPU. On the CPU it is
/// as many as a search would try, and cannot go by the cores, which must not change the result.
std::size_t cheap_pair_count(Device device) {
  constexpr std::size_t kOnCpu = 500;
  constexpr std::size_t kPerMultiprocessor = 100;
  if (!device.is_cuda()) return kOnCpu;
  return max(kOnCpu, kPerMultiprocessor * gpu_properties(device).multiprocessors);
}

bool matches_all(const ReconstructOptions& options, std::size_t image_count, Device device) {
  if (options.pairs != "auto") return options.pairs == "all";
  return image_count * (image_count - 1) / 2 <= cheap_pair_count(device);
}

/// What is worth trying before anything is known of the photos' content. Wrong names or fixes cost
/// these few trials and no more.
PairList neighbours(std::span<const CaptureImage> images) {
  PairList pairs = sequential_pairs(images, kNextByName, false);
  const PairList near = spatial_pairs(images, {.most = kNearestByGps, .least = kNearestByGps});
  pairs.append_range(near);
  return tidied(std::move(pairs));
}

/// Returns how many pairs it tried.
std::size_t search(const Capture& capture, Workers& workers, Findings& findings, Monitor& monitor) {
  const std::size_t count = capture.images.size();
  const PairList first = neighbours(capture.images);
  std::size_t tried = first.size();
  // Until the end, the total is a guess that stays ahead of what is done.
  const auto announce = [&] {
    monitor.set_total(Stage::kMatching, max(tried + 1, count * kTrialsPerImage * 3 / 4));
  };
  announce();
  workers.describe_and_try(first);
  PairSearch search(findings.take_ranking(kRankingLength), [&](const PairList& pairs) {
    tried += pairs.size();
    announce();
    workers.try_pairs(pairs);
    return findings.inliers_of(pairs);
  });
  search.record(first, findings.inliers_of(first));
  search.grow(kTrialsPerImage);
  search.join_groups();
  monitor.set_total(Stage::kMatching, tried);
  return tried;
}

std::size_t try_all(const Capture& capture, Workers& workers, Monitor& monitor) {
  const PairList pairs = all_pairs(capture.images.size());
  monitor.set_total(Stage::kMatching, pairs.size());
  workers.describe_and_try(pairs);
  return pairs.size();
}

Shard blank_shard(const PhotoSet& photos, WorkOptions work, const ReconstructOptions& options,
                  const std::filesystem::path& saved) {
  for (std::filesystem::path* path : {&work.features.mask_folder, &work.features.common_mask}) {
    if (!path->empty()) *path = absolute(*path);
  }
  return {absolute(photos.folder), absolute(saved), std::move(work), options.max_memory,
          options.max_gpu_memory};
}

}  // namespace

FrontEndResult find_pairs(PhotoSet& photos, const FeatureStageOptions& features,
                          const ReconstructOptions& options, const FrontEndFolders& folders,
                          Device device, Monitor& monitor) {
  Capture& capture = photos.capture;
  const bool is_all = matches_all(options, capture.images.size(), device);
  const WorkOptions work{features, capture.images.size() > kMostImagesMatchedExactly};
  FrontEndResult result;
  const auto open_saved = [&](const std::filesystem::path& folder) -> SavedWork& {
    result.saved.reset();  // An earlier attempt finishes its writing first.
    result.saved = std::make_unique<SavedWork>(folder, capture, work, monitor);
    return *result.saved;
  };
  const auto run = [&](Workers&& workers, Findings& findings) {
    result.pairs.tried =
        is_all ? try_all(capture, workers, monitor) : search(capture, workers, findings, monitor);
    result.pairs.verified = capture.pairs.size();
    result.reused = findings.reused();
  };

  if (options.cluster == nullptr) {
    run_within_memory(device, options.max_memory, monitor, [&](const MemoryPlan& plan) {
      SavedWork& saved = open_saved(folders.saved);
      Findings findings(capture, saved, !is_all, monitor);
      run(LocalWorkers(photos, work, plan, folders.scratch, saved, findings, monitor), findings);
    });
  } else {
    // Workers hand features over as saved work, also where none is to be kept.
    const auto folder = folders.saved.empty() ? folders.scratch / kResumeFolder : folders.saved;
    SavedWork& saved = open_saved(folder);
    Findings findings(capture, saved, !is_all, monitor);
    run(ClusterWorkers(*options.cluster, blank_shard(photos, work, options, folder), photos, saved,
                       findings, monitor),
        findings);
    if (folders.saved.empty()) {
      open_saved("");
      remove_all(folder);
    }
  }
  std::ranges::sort(capture.pairs, comes_before, &ImagePair::images);
  if (!is_all) release_idle_memory();
  return result;
}

}  // namespace tiepoint
