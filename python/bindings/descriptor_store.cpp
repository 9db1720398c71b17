#include "tiepoint/descriptor_store.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.h"
#include "descriptors_argument.h"
#include "host_array.h"

namespace tiepoint::python {
namespace {

/// Brings each batch to the host one batch late, so that the GPU is not left waiting meanwhile.
class Downloads {
 public:
  struct Batch {
    std::vector<std::size_t> which;
    std::vector<std::uint32_t> offsets;
    Buffer<Match> indices;
    Buffer<float> distances;
  };

  explicit Downloads(const Stream& source) : source_(source), stream_(source.device()) {}

  void add(std::span<const std::size_t> which, Matches matches) {
    finish();
    stream_.wait_for(source_);
    batches.push_back({{which.begin(), which.end()}, {}, {}, {}});
    pending_ = std::move(matches);
  }

  void finish() {
    if (batches.empty()) return;
    Batch& batch = batches.back();
    batch.offsets = to_host(pending_.offsets.span(), stream_);
    const std::size_t count = batch.offsets.back();
    batch.indices = {count, Stream()};
    batch.distances = {count, Stream()};
    copy(pending_.indices.span().first(count), batch.indices.data(), stream_);
    copy(pending_.distances.span().first(count), batch.distances.data(), stream_);
    stream_.synchronize();
  }

  std::vector<Batch> batches;

 private:
  Stream source_, stream_;
  Matches pending_;
};

/// It is made on the device of the first descriptors that it gets.
class Store {
 public:
  Store(const KindTuple& kind, std::optional<std::size_t> gpu_budget,
        std::optional<std::size_t> host_budget, const std::optional<std::filesystem::path>& folder)
      : options_{to_set_options(kind), gpu_budget.value_or(StoreOptions::kUnlimited),
                 host_budget.value_or(StoreOptions::kUnlimited), folder.value_or("")} {}

  std::uint32_t add(nb::handle descriptors, bool has_metric) {
    Call call;
    Argument argument = call.take("descriptors", descriptors);
    const DescriptorView view = to_descriptors(argument, has_metric);
    DescriptorStore& store = on(call.stream().device());
    return without_gil([&] { return store.add(view, call.stream()); });
  }

  nb::list match(const std::vector<std::pair<std::uint32_t, std::uint32_t>>& ids,
                 const FilterTuple& filters) {
    std::vector<DescriptorStore::Pair> pairs;
    pairs.reserve(ids.size());
    for (const auto& [first, second] : ids) pairs.push_back({first, second});
    DescriptorStore empty(Device::cpu());
    DescriptorStore& store = store_ ? *store_ : empty;
    const Stream stream = stream_;
    Downloads downloads(stream);
    without_gil([&] {
      store.match(pairs, to_match_options(filters), std::bind_front(&Downloads::add, &downloads),
                  stream);
      downloads.finish();
    });
    nb::list batches;
    for (Downloads::Batch& batch : downloads.batches) {
      const std::size_t count = batch.indices.size();
      batches.append(nb::make_tuple(batch.which,
                                    to_numpy<std::int32_t>(std::move(batch.indices), {count, 2}),
                                    to_numpy<float>(std::move(batch.distances)), batch.offsets));
    }
    return batches;
  }

  /// The number of images, and the bytes on the GPU, the host and disk.
  [[nodiscard]] std::tuple<std::size_t, std::size_t, std::size_t, std::size_t> sizes() const {
    if (!store_) return {};
    const nb::gil_scoped_release released;  // Another thread may hold the store, and need the GIL.
    const auto [gpu, host, disk] = store_->usage();
    return {store_->size(), gpu, host, disk};
  }

 private:
  DescriptorStore& on(Device device) {
    if (store_) return *store_;
    stream_ = Stream(device);
    return store_.emplace(device, options_);
  }

  StoreOptions options_;
  Stream stream_;
  std::optional<DescriptorStore> store_;
};

}  // namespace

void bind_descriptor_store(nb::module_& module) {
  using namespace nb::literals;
  using Budget = std::optional<std::size_t>;
  nb::class_<Store>(module, "Store")
      .def(
          nb::init<const KindTuple&, Budget, Budget, const std::optional<std::filesystem::path>&>(),
          "kind"_a, "gpu_budget"_a.none(), "host_budget"_a.none(), "folder"_a.none())
      .def("add", &Store::add, "descriptors"_a.none(), "has_metric"_a)
      .def("match", &Store::match, "pairs"_a, "filters"_a)
      .def("sizes", &Store::sizes);
}

}  // namespace tiepoint::python
