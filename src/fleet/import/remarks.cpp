#include "fleet/import/remarks.h"

#include "base/core/text.h"
#include "fleet/import/gpus.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kLongestTitle = 60;  // anything longer is prose

bool mentions_trouble(const Words& words) {
  return mentions_retirement(words) || words.has("broken faulty dead rma");
}

}  // namespace

void RemarkFinder::watch(std::size_t index, std::string_view heading) {
  const Words words(heading);
  watched_.push_back({.index = index,
                      .place = "under " + quote(heading),
                      .is_about_slices = mentions_slices(words),
                      .is_hedged = hedges(words),
                      .is_for_notes = words.has("note* comment* remark* description sharing mode config*")});
}

void RemarkFinder::see_title(std::string_view line) {
  if (title_has_rows_ || line.starts_with('#')) title_.clear();
  title_has_rows_ = false;
  if (line.size() > kLongestTitle) return;
  const Words words(line);
  if (mentions_trouble(words) || mentions_slices(words) || words.has("planned future")) title_ = quote(line);
}

std::vector<Remark> RemarkFinder::about(const Row& row) {
  std::vector<Remark> remarks;
  title_has_rows_ = true;
  if (!title_.empty()) remarks.push_back({"above it", title_});
  for (const Watched& column : watched_) {
    if (column.index >= row.cells.size()) break;
    const std::string& cell = row.cells[column.index];
    if (is_nothing(cell) || is_listed(to_lower(cell), "0 n no false off disabled")) continue;
    const Words words(cell);
    const bool is_mentioned = mentions_slices(words);
    if (!column.is_about_slices && !is_mentioned && !mentions_trouble(words)) continue;
    const bool is_said = is_mentioned ? column.is_about_slices || column.is_for_notes
                                      : column.is_about_slices && words.has("y yes true on enabled");
    remarks.push_back({column.place, quote(cell), is_said && !column.is_hedged && !hedges(words)});
  }
  return remarks;
}

}  // namespace berth::fleet
