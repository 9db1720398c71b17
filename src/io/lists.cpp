#include "tiepoint/lists.h"

#include "core/limits.h"
#include "io/file.h"
#include "io/image_name.h"
#include "io/text_reader.h"

namespace tiepoint {
namespace {

std::string_view entry_of(std::string_view line, ListOf kind) {
  if (kind == ListOf::kImages) return name_before_comment(line);
  if (line.starts_with('#')) return {};
  if (kind == ListOf::kPairs) return line;
  return trimmed(line.substr(0, min(line.find(" #"), line.find("\t#"))));
}

}  // namespace

std::vector<std::string> read_list(const std::filesystem::path& path, ListOf kind) {
  std::error_code unknown;
  TextReader text =
      is_fifo(path, unknown) ? TextReader(path.string(), read_pipe(path)) : TextReader(path);
  const bool has_pairs = kind == ListOf::kPairs;
  const std::size_t longest = (has_pairs ? 3 : 1) * kMaxNameBytes;
  std::vector<std::string> entries;
  while (text.find_line()) {
    text.count_record(has_pairs ? kMaxListedPairs : kMaxImages, "entries");
    const std::string_view entry = entry_of(text.take_rest_of_line(), kind);
    if (entry.size() > longest) {
      text.refuse(fmt::format("the entry is over the limit of {} bytes", longest));
    }
    if (!entry.empty()) entries.emplace_back(entry);
  }
  return entries;
}

}  // namespace tiepoint
