#include <gmock/gmock.h>

#include <array>
#include <locale>

#include "core/random.h"
#include "io/bal.h"
#include "io/file.h"
#include "io/image_name.h"
#include "io/manifest.h"
#include "testing/support.h"
#include "tiepoint/lists.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

TEST(TextReader, FindsEveryFieldAndLineWhereverItsWindowEnds) {
  constexpr std::array kEnds{"\n", "\r\n", "\r", " # 1\r\n"};
  constexpr std::size_t kWindow = std::size_t{1} << 18U;
  Random random(1);
  for (std::size_t padding = kWindow - 12; padding < kWindow + 2; ++padding) {
    for (const char* first_end : kEnds) {
      std::string text = std::string(padding, ' ') + "1" + first_end;
      for (int line = 2; line <= 9; ++line) {
        text += std::to_string(line) + (line == 9 ? "" : kEnds[random.below(kEnds.size())]);
      }
      TextReader reader("text", text);
      for (std::int64_t line = 1; line <= 9; ++line) {
        ASSERT_TRUE(reader.find_field());
        ASSERT_EQ(reader.take_integer("it"), line);
        ASSERT_EQ(reader.line(), line);
      }
      EXPECT_FALSE(reader.find_field());
    }
  }
}

TEST(Lists, TellCommentsFromNames) {
  const ScratchFolder scratch;
  const auto read = [&](const std::string& text, ListOf kind) {
    write_file(scratch.path() / "list", text);
    return read_list(scratch.path() / "list", kind);
  };
  EXPECT_THAT(
      read("#1.jpg\n# 2.jpg\n#3\nsite #4.jpg\n5.jpg #6.jpg\n\xEF\xBB\xBFx", ListOf::kImages),
      ElementsAre("#1.jpg", "site #4.jpg", "5.jpg", "x"));
  EXPECT_THAT(read("St.Paul #2/a.jpg\nSt.Paul #2/b.TIFF # c", ListOf::kImages),
              ElementsAre("St.Paul #2/a.jpg", "St.Paul #2/b.TIFF"));
  EXPECT_THAT(read("#1.jpg 2.jpg\na #3.jpg a #4.jpg", ListOf::kPairs),
              ElementsAre("a #3.jpg a #4.jpg"));
  EXPECT_THAT(read("#a=1\nb=/c/#2\t# 3", ListOf::kValues), ElementsAre("b=/c/#2"));
}

TEST(Lists, APairIsTheLongestReadingOfItsLine) {
  const auto find = [](std::string_view name) -> std::optional<std::uint32_t> {
    if (name == "a" || name == "b" || name == "b c") return name.size();
    return std::nullopt;
  };
  EXPECT_EQ(parse_pair("a \tb c 0.5", find), std::pair(1U, 3U));
  EXPECT_EQ(parse_pair("b c b d", find), std::pair(3U, 1U));
  EXPECT_EQ(parse_pair("a c", find), std::nullopt);
  std::string gaps = "a";
  for (int i = 0; i < 100'000; ++i) gaps += " x";  // Trying each with each would never end.
  EXPECT_EQ(parse_pair(gaps, find), std::nullopt);
}

TEST(TextModel, NamesThatLookLikeKeypointsOrCommentsAreKeptOrRefused) {
  const ScratchFolder scratch;
  Model model;
  model.cameras = {centred_camera(CameraModel::kPinhole, 64, 48, 50)};
  model.images = {{"no keypoints.jpg", 0, {}, {}}, {"", 0, {}, {{1, 2}, {3, 4}, {5, 6}}}};
  for (const char* name : {"2020 01 02 a.jpg", "site #2.jpg", "St.Paul #2/a.jpg", "#3.exr", "4"}) {
    model.images[1].name = name;
    write_model(model, scratch.path(), ModelFormat::kText);
    EXPECT_EQ(read_model(scratch.path()).images.at(1).name, name);
  }
  for (const char* name : {"1 2 3", "a.jpg # b", "# a.jpg", "a\rb.jpg"}) {
    model.images[1].name = name;
    EXPECT_THROW(write_model(model, scratch.path(), ModelFormat::kText), InputError) << name;
  }
}

TEST(Manifest, DropsNamesThatLeadOut) {
  const ScratchFolder scratch;
  write_file(scratch.path() / kManifest, "1 ../a\n2 /b\r\nx c\n4 d e \r\n");
  EXPECT_EQ(read_manifest(scratch.path() / kManifest), (Manifest{{"d e ", 4}}));
  write_file(scratch.path() / kManifest, "1 ..\0/a\n"s);  // The system stops reading at the NUL.
  EXPECT_TRUE(read_manifest(scratch.path() / kManifest).empty());
}

class FrenchNumbers : public ::testing::Test {
  struct Marks : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };

  void SetUp() override { std::locale::global({std::locale::classic(), new Marks}); }
  void TearDown() override { std::locale::global(std::locale::classic()); }
};

TEST_F(FrenchNumbers, ChangeNothingThatIsReadOrWritten) {
  const ScratchFolder scratch;
  Model model;
  model.cameras = {centred_camera(CameraModel::kSimplePinhole, 4000, 3000, 1234.5)};
  write_model(model, scratch.path(), ModelFormat::kText);
  EXPECT_THAT(read_file(scratch.path() / "cameras.txt"),
              ::testing::EndsWith("1 SIMPLE_PINHOLE 4000 3000 1234.5 2000 1500\n"));
  EXPECT_EQ(read_model(scratch.path()).cameras.at(0).parameters, model.cameras[0].parameters);

  const std::string bal = "0 1 0\n1234.5\n1\n100000.25\n";
  TextReader text("text", bal);
  EXPECT_EQ(format_bal(read_bal(text)), bal);

  const Manifest manifest{{"abc.ply", 0x123456789}};
  write_manifest(manifest, scratch.path() / kManifest);
  EXPECT_EQ(read_manifest(scratch.path() / kManifest), manifest);
}

}  // namespace
}  // namespace tiepoint
