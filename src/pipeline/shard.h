// What a cluster's driver and its workers tell each other. Features do not travel in it: workers
// save them in a folder that all can see.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/workers.h"

namespace tiepoint {

struct ShardImage {
  std::string name;
  Camera camera;
  bool focal_is_known = false;
  bool is_mirrored = false;
  std::uint64_t key = 0;  ///< Of its saved features, or 0 if they are yet to be found.
};

/// Find or recall the features of these images, and try these pairs of them.
struct Shard {
  std::string photo_folder;
  std::string saved_folder;
  WorkOptions work;
  std::size_t max_memory = 0;
  std::size_t max_gpu_memory = 0;
  std::vector<ShardImage> images{};
  PairList pairs{};
};

struct DescribedImage {
  std::uint64_t key = 0;
  std::string fault;  ///< If it was skipped.
  bool is_reused = false;
};

struct ShardAnswer {
  std::vector<DescribedImage> images;
  std::string pairs;  ///< The verified ones, as append_pair() writes them, keyed by their index.
  std::vector<std::string> messages;
};

std::string to_bytes(const Shard& shard);
std::string to_bytes(const ShardAnswer& answer);

/// Throw an InputError unless this build made the bytes.
Shard parse_shard(std::string_view bytes);
ShardAnswer parse_answer(std::string_view bytes);

}  // namespace tiepoint
