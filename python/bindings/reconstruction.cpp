#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "tiepoint/cluster.h"
#include "tiepoint/reconstruct.h"
#include "tiepoint/synthetic.h"

namespace tiepoint::python {
namespace {

namespace fs = std::filesystem;

nb::bytes to_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

/// Of a tiepoint.Cluster.
class PythonCluster final : public Cluster {
 public:
  explicit PythonCluster(nb::handle cluster) : cluster_(cluster) {}

  void submit(std::size_t id, std::string shard) override {
    const nb::gil_scoped_acquire held;
    cluster_.attr("submit")(id, to_bytes(shard));
  }

  std::optional<ShardResult> collect() override {
    const nb::gil_scoped_acquire held;
    const nb::object result = cluster_.attr("collect")();
    if (result.is_none()) return std::nullopt;
    const auto [id, bytes] = nb::cast<std::pair<std::size_t, nb::bytes>>(result);
    return ShardResult{id, {bytes.c_str(), bytes.size()}};
  }

 private:
  nb::handle cluster_;
};

nb::bytes work_on_shard(const nb::bytes& shard, const std::string& device, int threads) {
  const std::string_view bytes(shard.c_str(), shard.size());
  return to_bytes(without_gil([&] { return run_shard(bytes, device, threads); }));
}

/// Returns the largest model, and the name and reason of each photo that is in none.
std::pair<nb::object, nb::list> run_reconstruction(
    const fs::path& photos, const fs::path& out, const std::string& device, int threads,
    const std::string& features, int max_features, const std::string& camera,
    const std::vector<std::string>& exports, bool resume, const fs::path& masks, int max_frames,
    const std::string& pairs, std::size_t max_memory, std::size_t max_gpu_memory,
    nb::handle cluster, nb::handle on_progress, nb::handle on_message) {
  ReconstructOptions options;
  options.device = device;
  options.threads = threads;
  options.features = features;
  options.max_features = max_features;
  options.camera = camera;
  options.resume = resume;
  options.masks = masks;
  options.max_frames = max_frames;
  options.pairs = pairs;
  options.max_memory = max_memory;
  options.max_gpu_memory = max_gpu_memory;
  PythonCluster workers(cluster);
  if (!cluster.is_none()) options.cluster = &workers;
  for (const std::string& name : exports) options.exports.push_back(parse_export_format(name));
  options.on_progress = [&](const Progress& progress) {
    const nb::gil_scoped_acquire held;
    check_signals();
    on_progress(progress.stage, progress.done, progress.total, progress.fraction,
                progress.seconds_left);
  };
  options.on_message = [&](const std::string& message) {
    const nb::gil_scoped_acquire held;
    on_message(from_file_name(message));
  };
  Reconstruction result = without_gil([&] { return reconstruct(photos, out, options); });
  nb::list left_out;
  for (const LeftOut& photo : result.left_out) {
    left_out.append(nb::make_tuple(from_file_name(photo.name), from_file_name(photo.reason)));
  }
  return {from_model(std::move(result.models.front())), left_out};
}

nb::object render(const fs::path& folder, int images, int width, int height, std::uint64_t seed,
                  bool exif, const std::string& capture, const std::string& device) {
  const RenderOptions options{images, width, height, seed, exif, capture, device};
  return from_model(without_gil([&] { return render_scene(folder, options); }));
}

}  // namespace

void bind_reconstruction(nb::module_& module) {
  using namespace nb::literals;
  module.def("reconstruct", run_reconstruction, "photos"_a, "out"_a, "device"_a, "threads"_a,
             "features"_a, "max_features"_a, "camera"_a, "exports"_a, "resume"_a, "masks"_a,
             "max_frames"_a, "pairs"_a, "max_memory"_a, "max_gpu_memory"_a, "cluster"_a.none(),
             "on_progress"_a, "on_message"_a);
  module.def("run_shard", work_on_shard, "shard"_a, "device"_a, "threads"_a);
  module.def("render_scene", render, "folder"_a, "images"_a, "width"_a, "height"_a, "seed"_a,
             "exif"_a, "capture"_a, "device"_a);
}

}  // namespace tiepoint::python
