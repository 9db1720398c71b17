#include "colmap_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

#include "console.h"

namespace tiepoint::cli {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// Without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto part = trimmed(text.substr(0, end)); !part.empty()) parts.emplace_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

bool is_one_of(std::string_view text, std::span<const std::string_view> words) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::equal(text, word, {}, lower, lower);
  });
}

template <class T>
void parse_number(std::string_view text, T& value, const char* expected) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end) throw UsageError(expected);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void parse_value(std::string_view text, bool& value) {
  constexpr std::string_view kYes[] = {"1", "true", "yes", "on"};
  constexpr std::string_view kNo[] = {"0", "false", "no", "off"};
  value = is_one_of(text, kYes);
  if (!value && !is_one_of(text, kNo)) throw UsageError("expected 1, 0, true or false");
}

void parse_value(std::string_view text, int& value) {
  parse_number(text, value, "expected a whole number");
}

void parse_value(std::string_view text, double& value) {
  parse_number(text, value, "expected a number");
}

void parse_value(std::string_view text, float& value) {
  parse_number(text, value, "expected a number");
}

void parse_value(std::string_view text, std::vector<double>& values) {
  values.clear();
  for (const std::string& part : split(text, ",; \t\r\n")) {
    parse_number(part, values.emplace_back(), "expected numbers with commas between them");
  }
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names) {
  // A name that lacks its group is nearest to the same one in a group.
  const bool has_group = name.contains('.');
  return std::ranges::min(names, {}, [&](std::string_view each) {
    return edit_distance(name, has_group ? each : each.substr(each.find('.') + 1));
  });
}

void Options::add_action(std::string_view names, std::string help,
                         std::function<void(std::string_view)> action) {
  options_.push_back({split(names, kBlanks), std::move(help), std::move(action)});
}

void Options::add_list(std::string_view names, std::optional<std::vector<std::string>>& target,
                       std::string_view help, ListOf kind) {
  add_action(names, std::string(help), [&target, kind](std::string_view path) {
    target = path.empty() ? std::nullopt : std::optional(read_list(path, kind));
  });
}

void Options::require(std::string_view name, std::filesystem::path& target, std::string_view help) {
  add(name, target, fmt::format("{} (required)", help));
  options_.back().is_missing = true;
}

void Options::allow_only(std::string_view names, std::initializer_list<std::string_view> values) {
  const std::string list = fmt::format("{}", fmt::join(values, " or "));
  add_action(names, "Only " + list, [list, allowed = std::vector(values)](std::string_view value) {
    if (!is_one_of(value, allowed)) throw UsageError("only " + list + " is supported");
  });
}

void Options::allow_only_flag(std::string_view names, bool value) {
  add_action(names, fmt::format("Only {:d}", value), [value](std::string_view text) {
    bool given = false;
    parse_value(text, given);
    if (given != value) throw UsageError(fmt::format("only {:d} is supported", value));
  });
}

void Options::ignore(std::string_view group, std::string_view names) {
  for (const std::string& name : split(names, kBlanks)) {
    options_.push_back({{std::string(group) + name}, {}, {}});
  }
}

std::vector<Options::Option*> Options::find(std::string_view name, bool may_be_cut_short) {
  const auto fits = [&](std::string_view own) {
    if (own.ends_with('*')) return name.starts_with(own.substr(0, own.size() - 1));
    return may_be_cut_short ? own.starts_with(name) : own == name;
  };
  std::vector<Option*> found;
  for (Option& option : options_) {
    if (std::ranges::any_of(option.names, fits)) found.push_back(&option);
  }
  return found;
}

Options::Option& Options::resolve(std::string_view name) {
  if (const auto exact = find(name, false); !exact.empty()) return *exact.front();
  if (const auto longer = find(name, true); longer.size() == 1) return *longer.front();
  std::vector<std::string_view> names;
  for (const Option& option : options_) {
    names.append_range(option.names);
  }
  throw UsageError(fmt::format("{} has no option --{}; the nearest is --{}", command_, name,
                               nearest_name(name, names)));
}

void Options::apply(Option& option, std::string_view name, std::string_view value) {
  if (!option.action) {
    if (!std::ranges::contains(inert_, name)) inert_.emplace_back(name);
    return;
  }
  try {
    option.action(value);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--{} is '{}': {}", name, value, error.what()));
  }
  if (!value.empty()) option.is_missing = false;
}

/// One file serves all commands, so what this one does not know is another's.
void Options::read_project(const std::filesystem::path& path) {
  std::string group;
  for (const std::string_view line : read_list(path, ListOf::kValues)) {
    if (line.starts_with('[')) group = fmt::format("{}.", line.substr(1, line.find(']') - 1));
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = fmt::format("{}{}", group, trimmed(line.substr(0, equals)));
    const auto found = find(name, false);
    try {
      if (!found.empty()) apply(*found.front(), name, trimmed(line.substr(equals + 1)));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", path.string(), error.what()));
    }
  }
}

void Options::show_help() const {
  fmt::print("Usage: tiepoint {} [--name value | --name=value]...\n\n", command_);
  for (const Option& option : options_) {
    if (option.action)
      fmt::print("  --{}\n      {}\n", fmt::join(option.names, ", --"), option.help);
  }
  fmt::print("\nCOLMAP's other options for this command are accepted, and have no effect.\n");
}

bool Options::parse() {
  ignore("",
         "random_seed default_random_seed log_to_stderr log_level log_target log_path "
         "log_severity log_color");
  add_action("project_path", "An .ini file of options, which the command line overrides",
             [](std::string_view /*path*/) {});
  std::vector<std::pair<std::string_view, std::string_view>> given;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const std::string_view word = arguments_[i];
    if (word == "-h" || word == "--help") {
      show_help();
      return false;
    }
    if (!word.starts_with("--")) {
      throw UsageError(fmt::format("'{}' belongs to no option: expected --name value", word));
    }
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(2, equals - 2);
    const bool is_project = &resolve(name) == &options_.back();
    if (equals != std::string_view::npos) {
      given.emplace_back(name, word.substr(equals + 1));
    } else if (i + 1 < arguments_.size() && !arguments_[i + 1].starts_with("--")) {
      given.emplace_back(name, arguments_[++i]);
    } else {
      throw UsageError(fmt::format("--{} needs a value", name));
    }
    if (is_project) read_project(given.back().second);
  }
  for (const auto& [name, value] : given) apply(resolve(name), name, value);
  for (const Option& option : options_) {
    if (option.is_missing)
      throw UsageError(fmt::format("{} needs --{}", command_, option.names[0]));
  }
  if (!inert_.empty()) {
    Console().say(
        fmt::format("no effect, as they tune COLMAP's internals: --{}", fmt::join(inert_, ", --")));
  }
  return true;
}

}  // namespace tiepoint::cli
