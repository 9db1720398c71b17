#include "graph/snapshot.h"

#include <algorithm>

#include "core/fail.h"

namespace tiepoint::graph {
namespace {

/// Copies the batch's share of a pool's values to the stream's device.
template <class T>
Buffer<T> upload(const Snapshot::Batch& batch, detail::FactorValues values, std::size_t value_bytes,
                 const Stream& stream) {
  if (values.first == nullptr) return {};
  const std::size_t length = value_bytes / sizeof(T);
  if (values.stride == 0) return to_device(std::span(values.of<T>(0), length), stream);
  if (batch.places.empty())
    return to_device(std::span(values.of<T>(0), batch.size * length), stream);
  Buffer<T> chosen(batch.size * length, Stream());
  for (std::size_t i = 0; i < batch.size; ++i) {
    std::copy_n(values.of<T>(batch.places[i]), length, chosen.data() + i * length);
  }
  return stream.is_cuda() ? to_device(chosen, stream) : std::move(chosen);
}

}  // namespace

Snapshot::Snapshot(const AnyGraph::Content& content) : content_(content) {
  for (const auto& pool : content.variables) {
    shape_.sets.push_back({pool->places.taken(), pool->type->dimension});
  }
  for (const auto& pool : content.factors) {
    Batch batch{pool.get(), pool->places.size(), {}};
    if (pool->places.taken() < batch.size || content.retired_variables > 0 ||
        content.inactive_levels.any()) {
      for (Index place = 0; place < batch.size; ++place) {
        if (content.is_active(*pool, place)) batch.places.push_back(place);
      }
      batch.size = batch.places.size();
    }
    if (batch.size == 0) continue;
    shape_.batches.push_back({batch.size, pool->sets});
    batches_.push_back(std::move(batch));
  }
}

Problem Snapshot::problem(const Plan& plan, std::string_view request) const {
  Problem problem{Stream(choose(plan, request))};
  for (const auto& pool : content_.variables) {
    problem.add_variables(*pool->type, pool->states, pool->free);
  }
  const Stream& stream = problem.stream;
  for (const Batch& batch : batches_) {
    const FactorPool& pool = *batch.pool;
    const std::size_t data_bytes = pool.type->data_bytes;
    FactorBatch factors{
        pool.type,
        {},
        upload<std::byte>(batch, {pool.data.data(), data_bytes}, data_bytes, stream),
        upload<std::byte>(batch, pool.needed_roots(), pool.roots.value_bytes(), stream),
        upload<std::byte>(batch, pool.needed_losses(), pool.losses.value_bytes(), stream)};
    for (std::size_t slot = 0; slot < pool.sets.size(); ++slot) {
      const auto* variables = reinterpret_cast<const std::byte*>(pool.variables[slot].data());
      factors.slots.push_back({pool.sets[slot], upload<Index>(batch, {variables, sizeof(Index)},
                                                              sizeof(Index), stream)});
    }
    problem.batches.push_back(std::move(factors));
  }
  return problem;
}

Device Snapshot::choose(const Plan& plan, std::string_view request) const {
  std::string obstacle;
  for (const auto& pool : content_.variables) {
    if (pool->type->kernels.gpu || pool->places.size() == 0) continue;
    obstacle = fmt::format("no .cu file names the variable {} with TIEPOINT_GPU_VARIABLE",
                           pool->type->id->name());
  }
  for (const Batch& batch : batches_) {
    const FactorType& type = *batch.pool->type;
    if (type.kernels.gpu) continue;
    obstacle = type.id == nullptr ? "it has factors that a callback computes"
                                  : fmt::format(
                                        "no .cu file names the factor {} with "
                                        "TIEPOINT_GPU_FACTOR",
                                        type.id->name());
  }
  if (request == "auto" && !(obstacle.empty() && suits_gpu(shape_, plan))) return Device::cpu();
  const Device device = choose_device(request).device;
  if (device.is_cuda() && !obstacle.empty()) {
    fail<DeviceError>("the graph cannot go to a GPU: {}", obstacle);
  }
  return device;
}

}  // namespace tiepoint::graph
