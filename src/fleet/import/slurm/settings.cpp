#include "fleet/import/slurm/settings.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/words.h"
#include "fleet/input.h"

namespace berth::fleet {
namespace {

constexpr int kMostIncludedFiles = 256;
constexpr std::size_t kMostSettings = 256;  // on one line
constexpr std::size_t kLongestPath = 4096;

std::string_view leading_key(std::string_view text) {
  const auto end = std::ranges::find_if_not(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  });
  const std::size_t sign = text.find_first_not_of(" \t", static_cast<std::size_t>(end - text.begin()));
  if (sign == std::string_view::npos || text[sign] != '=') return {};
  return {text.begin(), end};
}

// Up to the first '#' that has no backslash before it.
std::string_view without_comment(std::string_view line) {
  std::size_t at = line.find('#');
  while (at != std::string_view::npos && at > 0 && line[at - 1] == '\\') at = line.find('#', at + 1);
  return line.substr(0, at);
}

// Takes a line off `text`, with each that a backslash joins to it, and counts them in `line`.
std::string take_joined(std::string_view& text, int& line) {
  std::string joined;
  while (!text.empty()) {
    ++line;
    std::string_view part = without_comment(take_line(text));
    part = part.substr(0, part.find_last_not_of(" \t") + 1);
    joined += part;
    if (!part.ends_with('\\')) break;
    joined.pop_back();
  }
  return replaced(trim(joined), "\\#", "#");
}

Statement parse_statement(std::string_view text, Origin origin) {
  Statement statement{.origin = std::move(origin), .kind = first_key(text)};
  while (statement.settings.size() < kMostSettings) {
    const std::string_view key = leading_key(text);
    if (key.empty()) break;
    const std::string_view value = trim(text.substr(text.find('=') + 1));
    const bool is_quoted = value.starts_with('"');
    const std::size_t end =
        is_quoted ? value.find('"', 1) : std::min(value.find_first_of(" \t"), value.size());
    if (end == std::string_view::npos) break;
    statement.settings.push_back(
        {std::string(key), std::string(is_quoted ? value.substr(1, end - 1) : value.substr(0, end))});
    text = trim(value.substr(is_quoted ? end + 1 : end));
  }
  statement.rest = text;
  return statement;
}

struct StatementReader {
  const FileReader* read;
  const std::function<void(const Statement&)>* visit;
  std::string cluster_name;
  int files = 0;
  std::size_t bytes = 0;

  // NOLINTNEXTLINE(misc-no-recursion): kMostIncludedFiles bounds it.
  Parsed<> read_all(std::string_view text, const std::string& path, const std::string& file) {
    constexpr std::string_view kInclude = "include ";
    for (int line = 0; !text.empty();) {
      const Origin origin{line + 1, file};
      const std::string joined = replaced(take_joined(text, line), "\t", " ");
      if (to_lower(joined.substr(0, kInclude.size())) == kInclude) {
        const std::string name(trim(joined.substr(kInclude.size(), kLongestPath)));
        const std::string included = named_by(path, replaced(name, "%c", cluster_name));
        const auto contents = load(included);
        if (!contents) return tl::unexpected(origin.fault(contents.error().message));
        BERTH_TRY(read_all(*contents, included, included));
      } else if (!joined.empty()) {
        const Statement statement = parse_statement(joined, origin);
        if (statement.kind == "clustername")
          cluster_name = to_lower(statement.value("clustername").substr(0, kLongestPath));
        (*visit)(statement);
      }
    }
    return {};
  }

  Result<std::string> load(const std::string& path) {
    if (++files > kMostIncludedFiles) {
      return fail("more than {} files are included; does one include itself?", kMostIncludedFiles);
    }
    auto text = read_text(*read, path);
    if (!text) {
      return fail(
          "{}. It is included here, and may list nodes: supply it, remove this line, or import the output of "
          "'scontrol show nodes'",
          text.error().message);
    }
    bytes += text->size();
    if (bytes <= kMostInventoryBytes) return text;
    return fail("the included files are larger than the limit of {} MiB", kMostInventoryBytes >> 20);
  }
};

}  // namespace

Fault Origin::fault(const std::string& message) const {
  if (file.empty()) return {line, message};
  return {0, fmt::format("in {}, line {}: {}", quote(std::filesystem::path(file).filename().string()), line,
                         message)};
}

std::string_view Statement::value(std::string_view key) const {
  for (const auto& setting : std::views::reverse(settings)) {
    if (to_lower(setting.key) == key) return setting.value;
  }
  return {};
}

std::string first_key(std::string_view line) {
  return to_lower(leading_key(trim(line)));
}

Parsed<> read_statements(std::string_view text, const std::string& path, const std::string& file,
                         const FileReader& read, const std::function<void(const Statement&)>& visit) {
  return StatementReader{.read = &read, .visit = &visit}.read_all(text, path, file);
}

Result<std::string> read_text(const FileReader& read, const std::string& path) {
  if (!read) return fail("cannot read {}", quote(path));
  auto text = decode_input(BERTH_TRY(read(path)), kMostInventoryBytes);
  if (!text) return fail("cannot read {}: {}", quote(path), text.error().message);
  return without_colours(*text);
}

std::string named_by(const std::string& path, std::string_view name) {
  return (std::filesystem::path(path).parent_path() / name).string();
}

}  // namespace berth::fleet
