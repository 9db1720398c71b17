#include "report/report.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "io/file_batch.h"
#include "io/mirror.h"
#include "io/observation_error.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

/// With its style and scripts inside: see cmake/page.cmake.
constexpr char kPage[] =
#include "report_page.inc"
    ;

// Floats are short as text, and as exact as a picture needs.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

// page/data.js reads these two.
struct ShownPoint {
  std::array<float, 3> position;
  Color color;
  std::uint8_t error;  ///< In 1/64 pixel.
};
struct ShownPair {
  ImageIds images;
  std::uint32_t matches;
};
static_assert(sizeof(ShownPoint) == 16 && sizeof(ShownPair) == 12);

std::string base64(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text(4 * divide_up(bytes.size(), std::size_t{3}), '=');
  const auto encode = [&](std::size_t group) {
    const std::size_t count = min(std::size_t{3}, bytes.size() - 3 * group);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) {
      bits |= std::to_integer<std::uint32_t>(bytes[3 * group + i]) << (16 - 8 * i);
    }
    for (std::size_t i = 0; i <= count; ++i) {
      text[4 * group + i] = kDigits[(bits >> (18 - 6 * i)) & 63U];
    }
  };
  parallel_for(text.size() / 4, encode, 1U << 14U);
  return text;
}

/// Only a "<" could end the block or change how it is parsed, and JSON can spell that otherwise.
std::string json_block(std::string_view id, std::string_view json) {
  std::string block = fmt::format(R"(<script type="application/json" id="{}">)", id);
  for (const char letter : json) {
    if (letter == '<') {
      block += "\\u003c";
    } else {
      block += letter;
    }
  }
  return block + "</script>\n";
}

template <class T>
void append_block(const FileBatch::Append& append, std::string_view id,
                  const std::vector<T>& records) {
  append(fmt::format(R"(<script type="application/octet-stream" id="{}">)", id));
  append(base64(std::as_bytes(std::span(records))));
  append("</script>\n");
}

std::array<float, 3> floats_of(const Vec3d& vector) {
  const Vec3f narrow = vector.cast<float>();
  return {narrow[0], narrow[1], narrow[2]};
}

/// Steps of the golden section visit each point once, and any first few are an even sample.
std::vector<ShownPoint> sample_points(const Model& model, std::size_t count) {
  const std::size_t all = model.points.size();
  auto step = static_cast<std::size_t>(static_cast<double>(all) / std::numbers::phi);
  while (std::gcd(step, all) != 1) ++step;
  std::vector<ShownPoint> shown(count);
  const auto show = [&](std::size_t i) {
    const std::size_t point = i * step % all;
    shown[i] = {floats_of(model.points[point]), model.colors[point],
                static_cast<std::uint8_t>(std::clamp(64 * model.errors[point] + 0.5F, 0.F, 255.F))};
  };
  parallel_for(count, show, 4096);
  return shown;
}

std::vector<ShownPair> strongest_pairs(const Capture& capture, std::size_t most) {
  std::vector<ShownPair> shown;
  shown.reserve(capture.pairs.size());
  for (const ImagePair& pair : capture.pairs) {
    shown.push_back({pair.images, static_cast<std::uint32_t>(pair.matches.size())});
  }
  if (shown.size() <= most) return shown;
  std::ranges::nth_element(shown, shown.begin() + static_cast<std::ptrdiff_t>(most),
                           std::ranges::greater(), &ShownPair::matches);
  shown.resize(most);
  return shown;
}

struct ImageErrors {
  double sum = 0;
  std::size_t count = 0;
};

/// The points are cut into a fixed number of parts, so the sums do not depend on the threads.
std::vector<ImageErrors> errors_by_image(const Model& model) {
  constexpr std::size_t kParts = 32;
  std::vector parts(kParts, std::vector<ImageErrors>(model.images.size()));
  parallel_for(kParts, [&](std::size_t part) {
    const std::size_t all = model.points.size();
    for (std::size_t point = all * part / kParts; point < all * (part + 1) / kParts; ++point) {
      for (const Observation& seen : model.track(point)) {
        parts[part][seen.image].sum += observation_error(model, point, seen);
        ++parts[part][seen.image].count;
      }
    }
  });
  for (std::size_t part = 1; part < kParts; ++part) {
    for (std::size_t image = 0; image < model.images.size(); ++image) {
      parts[0][image].sum += parts[part][image].sum;
      parts[0][image].count += parts[part][image].count;
    }
  }
  return std::move(parts[0]);
}

Json lenses_of(const Model& model) {
  std::vector<std::size_t> photos(model.cameras.size());
  for (const PosedImage& image : model.images) ++photos[image.camera];
  Json lenses = Json::array();
  for (const Camera& camera : model.cameras) {
    lenses.push_back({{"kind", name_of(camera.model)},
                      {"width", camera.width},
                      {"height", camera.height},
                      {"focal", is_mirrored(camera) ? camera.parameters[1] : camera.focal_length()},
                      {"photos", photos[lenses.size()]}});
  }
  return lenses;
}

/// What the page knows of each photo and model.
std::string index_of(std::span<const Model> models, const Capture& capture) {
  std::vector<std::size_t> partners(capture.images.size());
  for (const ImagePair& pair : capture.pairs) {
    for (const std::uint32_t image : pair.images) ++partners[image];
  }
  Json photos = Json::array();
  std::map<std::string_view, std::size_t> by_name;
  for (const CaptureImage& image : capture.images) {
    by_name[image.name] = photos.size();
    photos.push_back({{"name", image.name},
                      {"features", image.keypoints.size()},
                      {"partners", partners[photos.size()]}});
  }
  Json described = Json::array();
  for (const Model& model : models) {
    const std::vector<ImageErrors> errors = errors_by_image(model);
    for (std::size_t i = 0; i < model.images.size(); ++i) {
      const PosedImage& image = model.images[i];
      const auto axis = [&](const Vec3d& own) {
        return floats_of(image.cam_from_world.rotation.inverse() * own);
      };
      Json& photo = photos[by_name.at(image.name)];
      photo["model"] = described.size();
      photo["camera"] = image.camera;
      photo["points"] = errors[i].count;
      photo["error"] = errors[i].sum / max(1.0, static_cast<double>(errors[i].count));
      photo["centre"] = floats_of(image.cam_from_world.origin());
      photo["axes"] = std::array{axis({1, 0, 0}), axis({0, 1, 0}), axis({0, 0, 1})};
    }
    described.push_back({{"lenses", lenses_of(model)}, {"up", {0, 0, 1}}});
  }
  const Json index{{"photos", std::move(photos)},
                   {"models", std::move(described)},
                   {"pairCount", capture.pairs.size()}};
  return index.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

void start_report(const std::filesystem::path& path, std::span<const Model> models,
                  const Capture& capture, const ReportLimits& limits) {
  std::size_t points = 0;
  for (const Model& model : models) points += model.points.size();
  FileBatch batch;
  batch.add(path, [&](const FileBatch::Append& append) {
    append({kPage, sizeof(kPage) - 1});
    append(json_block("index", index_of(models, capture)));
    append_block(append, "pairs", strongest_pairs(capture, limits.pairs));
    for (std::size_t i = 0; i < models.size(); ++i) {
      std::size_t count = models[i].points.size();
      if (points > limits.points) count = count * limits.points / points;
      append_block(append, fmt::format("points-{}", i), sample_points(models[i], count));
    }
  });
  batch.commit();
}

void finish_report(const std::filesystem::path& path, std::string_view summary) {
  std::ofstream file(path, std::ios::binary | std::ios::app);
  file << json_block("summary", summary);
  file.close();
  if (!file) fail<FileError>("cannot write '{}': is the disk full?", path.string());
}

}  // namespace tiepoint
