// NIST's 27 nonlinear regressions, each from both of its starts, against the certified answers.
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <numbers>
#include <sstream>

#include "testing/support.h"
#include "tiepoint/graph.h"

namespace tiepoint::graph {
namespace {

using Parameters = VectorVariable<9>;
using D = Dual<double, 9>;
using Formula = D (*)(const D* b, double x, double z);

constexpr double kPi = std::numbers::pi;

D decay(const D* b, double x) { return b[0] * exp(-b[1] * x); }
D bell(const D* b, double x) { return b[0] * exp(-square((x - b[1]) / b[2])); }
D wave(const D* b, const D& angle) { return b[0] * cos(angle) + b[1] * sin(angle); }
D polynomial(const D* b, int terms, double x) {
  D sum(0);
  for (int i = terms; i-- > 0;) sum = sum * x + b[i];
  return sum;
}

#define FORMULA(...) \
  [](const D* b, double x, [[maybe_unused]] double z) -> D { return __VA_ARGS__; }

/// By the start of a file's name.
std::map<std::string, Formula> formulas() {
  const Formula rise = FORMULA(b[0] * (1.0 - exp(-b[1] * x)));
  const Formula cubics = FORMULA(polynomial(b, 4, x) / (polynomial(b + 4, 3, x) * x + 1.0));
  return {
      {"Bennett", FORMULA(b[0] * pow(b[1] + x, -1.0 / b[2]))},
      {"BoxBOD", rise},
      {"Chwirut", FORMULA(exp(-b[0] * x) / (b[1] + b[2] * x))},
      {"DanWood", FORMULA(b[0] * pow(D(x), b[1]))},
      {"ENSO", FORMULA(b[0] + wave(b + 1, D(2 * kPi * x / 12)) + wave(b + 4, 2 * kPi * x / b[3]) +
                       wave(b + 7, 2 * kPi * x / b[6]))},
      {"Eckerle", FORMULA(b[0] / b[1] * exp(square((x - b[2]) / b[1]) * -0.5))},
      {"Gauss", FORMULA(decay(b, x) + bell(b + 2, x) + bell(b + 5, x))},
      {"Hahn", cubics},
      {"Kirby", FORMULA(polynomial(b, 3, x) / (polynomial(b + 3, 2, x) * x + 1.0))},
      {"Lanczos", FORMULA(decay(b, x) + decay(b + 2, x) + decay(b + 4, x))},
      {"MGH09", FORMULA(b[0] * (b[1] * x + x * x) / (b[2] * x + b[3] + x * x))},
      {"MGH10", FORMULA(b[0] * exp(b[1] / (b[2] + x)))},
      {"MGH17", FORMULA(b[0] + b[1] * exp(-b[3] * x) + b[2] * exp(-b[4] * x))},
      {"Misra1a", rise},
      {"Misra1b", FORMULA(b[0] * (1.0 - pow(b[1] * (x / 2) + 1.0, -2.0)))},
      {"Misra1c", FORMULA(b[0] * (1.0 - pow(b[1] * (2 * x) + 1.0, -0.5)))},
      {"Misra1d", FORMULA(b[0] * b[1] * x / (b[1] * x + 1.0))},
      {"Nelson", FORMULA(b[0] - b[1] * x * exp(-b[2] * z))},
      {"Rat42", FORMULA(b[0] / (exp(b[1] - b[2] * x) + 1.0))},
      {"Rat43", FORMULA(b[0] / pow(exp(b[1] - b[2] * x) + 1.0, 1.0 / b[3]))},
      {"Roszman", FORMULA(b[0] - b[1] * x - atan2(b[2], x - b[3]) / kPi)},
      {"Thurber", cubics},
  };
}

struct Sample : Joins<Parameters> {
  static constexpr int kResiduals = 1;
  struct Data {
    Formula formula;
    double y;
    double x;
    double z;
  };

  static Vector<D, 1> residual(const Data& data, const Vector<D, 9>& b) {
    return {data.formula(b.entries, data.x, data.z) - data.y};
  }
  static Vector<double, 1> residual(const Data& data, const Vector<double, 9>& b) {
    return {residual(data, b.cast<D>())[0].value};
  }
};

struct Regression {
  explicit Regression(const std::filesystem::path& file) {
    const std::string name = file.stem().string();
    const auto all = formulas();
    const Formula formula = std::prev(all.upper_bound(name))->second;
    std::ifstream text(file);
    std::string line;
    for (int number = 1; std::getline(text, line); ++number) {
      std::istringstream fields(line);
      std::string parameter;
      std::string sign;
      if (Sample::Data sample{formula, 0, 0, 0}; number > 60 && fields >> sample.y >> sample.x) {
        fields >> sample.z;
        if (name == "Nelson") sample.y = log(sample.y);
        samples.push_back(sample);
      } else if (number > 40 && fields >> parameter >> sign && sign == "=") {
        fields >> starts[0][count] >> starts[1][count] >> certified[count];
        ++count;
      }
    }
  }

  int count = 0;
  Vector<double, 9> starts[2]{};
  Vector<double, 9> certified{};
  std::vector<Sample::Data> samples;
};

/// The starts from which the search does not reach four digits.
std::vector<std::string> missed_starts(const std::filesystem::path& folder, bool jacobi_scaling) {
  int starts = 0;
  std::vector<std::string> missed;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const Regression regression(file.path());
    EXPECT_GE(regression.count, 2) << file;
    for (const auto& start : regression.starts) {
      Graph graph;
      const auto b = graph.add_variable<Parameters>(start);
      for (const Sample::Data& sample : regression.samples) graph.add_factor<Sample>({b}, sample);
      graph.solve(
          {.max_iterations = 10'000, .cost_tolerance = 0, .jacobi_scaling = jacobi_scaling});
      bool is_right = true;
      for (int i = 0; i < regression.count; ++i) {
        is_right = is_right && abs(graph.state(b)[i] / regression.certified[i] - 1) < 1e-4;
      }
      if (!is_right) missed.push_back(file.path().stem().string());
      ++starts;
    }
  }
  EXPECT_EQ(starts, 54);
  return missed;
}

TEST(Nist, AtLeast53Of54StartsReachFourDigitsWithOrWithoutScaling) {
  const auto folder = test_data("nist");
  if (!folder) GTEST_SKIP() << "needs TIEPOINT_DATA";
  for (const bool jacobi_scaling : {true, false}) {
    EXPECT_THAT(missed_starts(*folder, jacobi_scaling), ::testing::SizeIs(::testing::Le(1)));
  }
}

}  // namespace
}  // namespace tiepoint::graph
