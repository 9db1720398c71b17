#include "report/report.h"

#include <gtest/gtest.h>

#include <cstring>

#include "io/file.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

/// The records in a block of the page, as four bytes of any type each.
template <class Word, std::size_t Count>
std::vector<std::array<Word, Count>> block(const std::string& page, const std::string& id) {
  const std::string digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string opening = "id=\"" + id + "\">";
  std::string bytes;
  std::size_t bits = 0;
  std::size_t held = 0;
  for (auto at = page.find(opening) + opening.size(); page[at] != '<' && page[at] != '='; ++at) {
    bits = bits << 6U | digits.find(page[at]);
    held += 6;
    if (held >= 8) bytes += static_cast<char>(bits >> (held -= 8));
  }
  std::vector<std::array<Word, Count>> records(bytes.size() / (4 * Count));
  EXPECT_EQ(records.size() * 4 * Count, bytes.size());
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * 4 * Count);
  return records;
}

Model points_in_a_row(int count) {
  Model model;
  for (int i = 0; i < count; ++i) model.points.push_back({static_cast<double>(i), 0, 0});
  model.colors.resize(count);
  model.errors.resize(count);
  model.track_starts.resize(count + 1);
  return model;
}

TEST(Report, PastItsLimitsShowsAnEvenSampleAndTheStrongestPairs) {
  Capture capture;
  capture.images.resize(5);
  for (const auto& [image, matches] : {std::pair(1U, 20), {2U, 50}, {3U, 15}, {4U, 40}}) {
    capture.pairs.push_back({{0, image}, std::vector<KeypointMatch>(matches)});
  }
  const std::vector models{points_in_a_row(3000), points_in_a_row(1000), points_in_a_row(0)};
  const ScratchFolder scratch;
  start_report(scratch.path() / "report.html", models, capture, {.points = 400, .pairs = 2});
  const std::string page = read_file(scratch.path() / "report.html");

  const auto pairs = block<std::uint32_t, 3>(page, "pairs");
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_EQ(pairs[0][2] + pairs[1][2], 90);
  EXPECT_EQ((block<float, 4>(page, "points-1").size()), 100);
  EXPECT_EQ((block<float, 4>(page, "points-2").size()), 0);
  const auto points = block<float, 4>(page, "points-0");
  ASSERT_EQ(points.size(), 300);
  std::array<int, 10> in_tenth{};
  for (int i = 0; i < 100; ++i) ++in_tenth.at(static_cast<int>(points[i][0]) / 300);
  for (const int count : in_tenth) EXPECT_NEAR(count, 10, 2);
}

}  // namespace
}  // namespace tiepoint
