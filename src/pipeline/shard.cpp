#include "pipeline/shard.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "pipeline/build_id.h"

namespace tiepoint {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Camera, model, width, height, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureStageOptions, max_features, max_side, mask_folder,
                                   common_mask, kind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkOptions, features, may_approximate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardImage, name, camera, focal_is_known, is_mirrored, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, photo_folder, saved_folder, work, max_memory,
                                   max_gpu_memory, images, pairs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescribedImage, key, fault, is_reused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardAnswer, images, pairs, messages)

namespace {

// A message is the build's id, and then MessagePack, whose strings may hold any bytes.

template <class Message>
std::string encode(const Message& message) {
  std::string bytes = build_id();
  nlohmann::json::to_msgpack(message, bytes);
  return bytes;
}

template <class Message>
Message decode(std::string_view bytes) try {
  const std::string build = build_id();
  if (!bytes.starts_with(build)) {
    fail("a shard comes from another build of Tiepoint: install the same one on every machine");
  }
  return nlohmann::json::from_msgpack(bytes.substr(build.size())).get<Message>();
} catch (const nlohmann::json::exception& error) {
  fail("a shard is damaged: {}", error.what());
}

}  // namespace

std::string to_bytes(const Shard& shard) { return encode(shard); }
std::string to_bytes(const ShardAnswer& answer) { return encode(answer); }
Shard parse_shard(std::string_view bytes) { return decode<Shard>(bytes); }
ShardAnswer parse_answer(std::string_view bytes) { return decode<ShardAnswer>(bytes); }

}  // namespace tiepoint
