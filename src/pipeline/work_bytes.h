// Features and verified pairs as bytes, for a later run or another process of the same build.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "scene/capture.h"
#include "tiepoint/features.h"

namespace tiepoint {

/// Fills `values` from the front of `bytes`, and drops that. False if they are too few.
template <class T>
bool take_bytes(std::string_view& bytes, std::span<T> values) {
  if (bytes.size() < values.size_bytes()) return false;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), values.size_bytes()));
  return true;
}

/// The features are on the host.
void append_features(std::string& bytes, const Features& features);

/// Nothing unless the bytes are whole features.
std::optional<Features> parse_features(std::string_view bytes);

/// Its images are left out: the key stands for them. A rejected pair takes 16 bytes.
void append_pair(std::string& bytes, std::uint64_t key, const ImagePair& pair);

/// By key. None unless the bytes are whole pairs.
std::unordered_map<std::uint64_t, ImagePair> parse_pairs(std::string_view bytes);

/// Whether the images have the keypoints that a parsed pair's matches name.
bool matches_fit(const ImagePair& pair, const Capture& capture);

}  // namespace tiepoint
