// A worker of a cluster.
#include <algorithm>
#include <filesystem>

#include "compute/gpu_memory.h"
#include "core/fail.h"
#include "pipeline/local_workers.h"
#include "pipeline/shard.h"
#include "pipeline/work_bytes.h"
#include "tiepoint/cluster.h"

namespace tiepoint {
namespace {

void require_shared(const std::filesystem::path& folder) {
  if (std::error_code unknown; is_directory(folder, unknown)) return;
  fail<FileError>("a worker cannot see {}: every machine needs it, under that path",
                  folder.string());
}

PhotoSet photos_of(const Shard& shard) {
  PhotoSet photos{shard.photo_folder, {}, std::vector<std::string>(shard.images.size())};
  for (const ShardImage& given : shard.images) {
    if (given.is_mirrored) photos.mirrored.insert(photos.capture.images.size());
    CaptureImage& image = photos.capture.images.emplace_back();
    image.name = given.name;
    image.camera = photos.capture.cameras.size();
    photos.capture.cameras.push_back({given.camera, given.focal_is_known});
  }
  return photos;
}

ShardAnswer work_on(const Shard& shard, const MemoryPlan& plan, Monitor& monitor) {
  PhotoSet photos = photos_of(shard);
  std::vector<std::uint64_t> keys(shard.images.size());
  std::ranges::transform(shard.images, keys.begin(), &ShardImage::key);
  const std::filesystem::path folder = shard.saved_folder;
  SavedWork saved(folder, photos.capture, shard.work, monitor);
  SavedWork no_pairs("", photos.capture, {}, monitor);  // The driver saves those.
  Findings findings(photos.capture, no_pairs, false, monitor);
  LocalWorkers(photos, shard.work, plan, folder.parent_path(), saved, findings, monitor, keys)
      .describe_and_try(shard.pairs);

  ShardAnswer answer;
  for (std::uint32_t image = 0; image < keys.size(); ++image) {
    answer.images.push_back({saved.key_of(image), photos.faults[image], findings.is_reused(image)});
  }
  for (const ImagePair& pair : photos.capture.pairs) {
    const auto place = std::ranges::lower_bound(shard.pairs, pair.images, comes_before);
    append_pair(answer.pairs, place - shard.pairs.begin(), pair);
  }
  return answer;
}

}  // namespace

std::string run_shard(std::string_view shard, const std::string& device, int threads) {
  const Shard job = parse_shard(shard);
  require_shared(job.photo_folder);
  require_shared(std::filesystem::path(job.saved_folder).parent_path());
  const Device chosen = choose_device(device).device;
  const GpuMemoryLimit limit(chosen, job.max_gpu_memory);
  Monitor monitor;
  ShardAnswer answer;
  with_threads(threads, [&] {
    run_within_memory(chosen, job.max_memory, monitor,
                      [&](const MemoryPlan& plan) { answer = work_on(job, plan, monitor); });
  });
  answer.messages = monitor.take_messages();
  return to_bytes(answer);
}

}  // namespace tiepoint
