#include "mapper/registration.h"

#include <algorithm>
#include <limits>
#include <span>

#include "compute/collect.h"
#include "mapper/candidate.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kLeastInliers = 20;
constexpr double kLeastInlierShare = 0.2;  // Of the keypoints that see a point.
constexpr double kReadyShare = 0.3;        // Of the round's best support.
constexpr double kRetryGrowth = 1.25;

std::uint32_t seeing(const Candidate& candidate) { return candidate.seeing_keypoints; }

/// 0 for a placement that is not to be trusted.
std::uint32_t inliers(const Candidate& candidate) {
  const auto count = static_cast<std::uint32_t>(candidate.placement.inliers.size());
  return count >= kLeastInliers && count >= kLeastInlierShare * seeing(candidate) ? count : 0;
}

/// Sorts the candidates by falling `support`, and counts those that are nearly as good as the
/// first.
std::size_t ready_count(std::span<Candidate> candidates,
                        std::uint32_t (*support)(const Candidate&)) {
  std::ranges::stable_sort(candidates, std::greater(), support);
  return std::ranges::count_if(candidates, [&](const Candidate& candidate) {
    return support(candidate) >= kReadyShare * support(candidates.front());
  });
}

const ImagePair& best_placed_pair(const PartialModel& model, std::uint32_t image) {
  return **std::ranges::find_if(model.graph().pairs(image), [&](const ImagePair* pair) {
    return model.is_placed(pair->images[0]) || model.is_placed(pair->images[1]);
  });
}

/// Keeps the points that the best placed partner sees, if those are enough.
void trust_best_partner(const PartialModel& model, Candidate& candidate) {
  const auto [first, second] = best_placed_pair(model, candidate.image).images;
  const std::uint32_t partner = first == candidate.image ? second : first;
  std::vector<Sighting> trusted = candidate.sightings;
  std::erase_if(trusted, [&](const Sighting& each) { return !model.sees(partner, each.second); });
  if (trusted.size() < 2 * kLeastInliers) return;
  candidate.seeing_keypoints = min<std::uint32_t>(candidate.seeing_keypoints, trusted.size());
  candidate.sightings = std::move(trusted);
}

/// Moves to the front, and counts, the candidates that share nearly as much with a placed image as
/// any does.
std::size_t closest_count(const PartialModel& model, std::span<Candidate> candidates) {
  const auto closeness = [&](const Candidate& candidate) {
    return static_cast<double>(best_placed_pair(model, candidate.image).matches.size());
  };
  const double least =
      Registrar::kCloseShare * closeness(*std::ranges::max_element(candidates, {}, closeness));
  const auto others = std::ranges::stable_partition(
      candidates, [&](const Candidate& candidate) { return closeness(candidate) >= least; });
  return candidates.size() - others.size();
}

std::vector<std::uint32_t> place(PartialModel& model, std::span<const Candidate> candidates) {
  const std::vector<int> users = model.camera_users();
  std::vector<bool> is_set(users.size());
  std::vector<std::uint32_t> images;
  for (const Candidate& candidate : candidates) {
    const std::uint32_t camera = model.capture().images[candidate.image].camera;
    // One image settles a new camera's focal length before others rely on it.
    if (users[camera] == 0 && is_set[camera]) continue;
    is_set[camera] = true;
    model.cameras[camera] = candidate.placement.camera;
    model.place(candidate.image, candidate.placement.cam_from_world);
    images.push_back(candidate.image);
    for (const auto& [node, point] : candidate.placement.inliers) model.attach(node, point);
  }
  model.update_rays(images);
  return images;
}

}  // namespace

Registrar::Registrar(const std::vector<bool>& is_available, Order order) : order_(order) {
  for (const bool available : is_available) {
    points_needed_.push_back(available ? kLeastInliers : std::numeric_limits<std::uint32_t>::max());
  }
}

std::vector<std::uint32_t> Registrar::place_ready_images(PartialModel& model,
                                                         const Stream& stream) {
  const auto collect = [&](std::size_t i, auto& found) {
    const auto image = static_cast<std::uint32_t>(i);
    const auto is_placed = [&](std::uint32_t each) { return model.is_placed(each); };
    if (is_placed(image) || std::ranges::none_of(model.graph().partners(image), is_placed)) return;
    Candidate candidate = candidate_for(model, image);
    if (order_ == Order::kByPartners) trust_best_partner(model, candidate);
    if (seeing(candidate) >= points_needed_[image]) found.push_back(std::move(candidate));
  };
  auto candidates = parallel_collect<Candidate>(points_needed_.size(), collect);
  const auto raise_bar = [&](const Candidate& candidate) {
    points_needed_[candidate.image] = static_cast<std::uint32_t>(kRetryGrowth * seeing(candidate));
  };

  // A model at most doubles, so that its intrinsics settle before much rests on them.
  const std::size_t most = model.placed().size();
  for (std::span rest(candidates); !rest.empty();) {
    const auto due = order_ == Order::kByPartners ? rest.first(closest_count(model, rest)) : rest;
    const auto tried = due.first(min(most, ready_count(due, seeing)));
    rest = rest.subspan(tried.size());
    find_placements(model, tried, stream);
    for (const Candidate& candidate : tried) {
      if (inliers(candidate) == 0) raise_bar(candidate);
    }
    const auto ready = tried.first(ready_count(tried, inliers));
    if (inliers(ready.front()) == 0) continue;
    std::vector<std::uint32_t> images = place(model, ready);
    // Should one be removed again, that counts as a failure.
    for (const Candidate& candidate : ready) {
      if (model.is_placed(candidate.image)) raise_bar(candidate);
    }
    return images;
  }
  return {};
}

}  // namespace tiepoint
