// The definition of run_ransac(), for the files that instantiate it.
#pragma once

#include "compute/for_each.h"
#include "geometry/ransac/batch.h"

namespace tiepoint {

template <class Estimator>
RansacResults<Estimator> run_ransac(const RansacProblems<Estimator>& problems,
                                    const Correspondences& data, const SamplingOptions& options,
                                    std::span<std::uint8_t> is_inlier, const Stream& stream) {
  if (problems.empty()) return {};
  const auto on_device = to_device(problems, stream);
  Buffer<RansacResult<typename Estimator::Model>> results(problems.size(), stream);
  for_each(problems.size(),
           Ransac<Estimator>{on_device.data(), data, options, results.data(), is_inlier.data()},
           stream);
  return to_host(results);
}

}  // namespace tiepoint

#define TIEPOINT_RANSAC(Estimator)                                                             \
  template RansacResults<Estimator> run_ransac(const RansacProblems<Estimator>&,               \
                                               const Correspondences&, const SamplingOptions&, \
                                               std::span<std::uint8_t>, const Stream&)
