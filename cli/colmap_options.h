// Command lines as COLMAP takes them.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tiepoint/lists.h"

namespace tiepoint::cli {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each throws a UsageError that says what it expected.
void parse_value(std::string_view text, bool& value);
void parse_value(std::string_view text, int& value);
void parse_value(std::string_view text, double& value);
void parse_value(std::string_view text, float& value);
void parse_value(std::string_view text, std::vector<double>& values);  ///< Between commas.
inline void parse_value(std::string_view text, std::string& value) { value = text; }
inline void parse_value(std::string_view text, std::filesystem::path& value) { value = text; }
template <class T>
void parse_value(std::string_view text, std::optional<T>& value) {
  parse_value(text, value.emplace());
}

/// The one that the fewest edits turn `name` into.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names);

/// The options of one command, which are declared and then parsed. Each is given as `--name value`
/// or `--name=value`, by any start of its name that no other has, or in the file of --project_path.
/// `names` are an option's spellings in COLMAP's versions, with blanks between them.
class Options {
 public:
  Options(std::string_view command, std::span<const std::string_view> arguments)
      : command_(command), arguments_(arguments) {}

  /// An option that is obeyed. `target` holds its default.
  template <class T>
  void add(std::string_view names, T& target, std::string_view help) {
    std::string text(help);
    if constexpr (std::is_arithmetic_v<T>) text += fmt::format(" [{}]", +target);
    add_action(names, std::move(text),
               [&target](std::string_view value) { parse_value(value, target); });
  }
  void add_action(std::string_view names, std::string help,
                  std::function<void(std::string_view)> action);
  /// A file of one entry on each line.
  void add_list(std::string_view names, std::optional<std::vector<std::string>>& target,
                std::string_view help, ListOf kind = ListOf::kImages);
  void require(std::string_view name, std::filesystem::path& target, std::string_view help);

  /// An option of which only some values, in any case, can be honoured.
  void allow_only(std::string_view names, std::initializer_list<std::string_view> values);
  /// A flag that can be honoured in one position alone.
  void allow_only_flag(std::string_view names, bool value);

  /// Options `group`name that only tune COLMAP's internals. The name * stands for all.
  void ignore(std::string_view group, std::string_view names);

  /// Sets the targets, and says which options have no effect. Returns false if it has shown the
  /// help instead.
  [[nodiscard]] bool parse();

 private:
  struct Option {
    std::vector<std::string> names;
    std::string help;
    std::function<void(std::string_view)> action;  ///< Empty if it has no effect.
    bool is_missing = false;
  };

  [[nodiscard]] std::vector<Option*> find(std::string_view name, bool may_be_cut_short);
  Option& resolve(std::string_view name);
  void apply(Option& option, std::string_view name, std::string_view value);
  void read_project(const std::filesystem::path& path);
  void show_help() const;

  std::string_view command_;
  std::span<const std::string_view> arguments_;
  std::vector<Option> options_;
  std::vector<std::string> inert_;  // Those that were given.
};

}  // namespace tiepoint::cli
