#include "pipeline/results.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "report/report.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/model_io.h"

namespace tiepoint {

void write_models(const Reconstruction& result, const Capture& capture,
                  const std::filesystem::path& folder) {
  create_directories(folder / "sparse");
  parallel_for(result.models.size() + 2, [&](std::size_t i) {
    if (i < result.models.size()) {
      write_model(result.models[i], folder / "sparse" / std::to_string(i));
    } else if (i == result.models.size()) {
      write_ply(result.models.front(), folder / "points.ply");
    } else {
      start_report(folder / "report.html", result.models, capture);
    }
  });
}

void write_summary(const Reconstruction& result, const std::filesystem::path& folder) {
  using Json = nlohmann::ordered_json;
  Json summary{{"device", to_string(result.device.device)},
               {"device_reason", result.device.reason},
               {"seconds", result.seconds},
               {"stage_seconds", Json::object()},
               {"reused", {{"photos", result.reused.photos}, {"pairs", result.reused.pairs}}},
               {"pairs", {{"tried", result.pairs.tried}, {"verified", result.pairs.verified}}},
               {"models", Json::array()},
               {"left_out", Json::array()}};
  for (const auto& [stage, seconds] : result.stage_times) summary["stage_seconds"][stage] = seconds;
  for (const Model& model : result.models) {
    summary["models"].push_back({{"cameras", model.cameras.size()},
                                 {"images", model.images.size()},
                                 {"points", model.points.size()},
                                 {"observations", model.observations.size()},
                                 {"mean_error_px", model.mean_error()}});
    if (const auto& place = model.georeference) {
      summary["models"].back()["origin"] = {{"latitude", place->latitude},
                                            {"longitude", place->longitude},
                                            {"altitude", place->altitude},
                                            {"gps_fixes", place->fixes},
                                            {"median_gps_miss_m", place->median_miss}};
    }
  }
  for (const auto& [name, reason, advice] : result.left_out) {
    summary["left_out"].push_back({{"name", name}, {"reason", reason}, {"advice", advice}});
  }
  // A file's name need not be UTF-8, which JSON must be.
  const std::string text = summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  finish_report(folder / "report.html", text);
  const std::filesystem::path path = folder / "summary.json";
  std::ofstream file(path);
  file << text;
  file.close();
  if (!file) fail<FileError>("cannot write '{}': is the disk full?", path.string());
}

}  // namespace tiepoint
