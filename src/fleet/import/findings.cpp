#include "fleet/import/findings.h"

#include <algorithm>

#include "base/core/text.h"

namespace berth::fleet {

void Findings::warn_of(std::string_view nodes, const std::string& trait, std::string_view detail,
                       std::size_t count) {
  Group& group = groups_[trait];
  group.count += count;
  group.nodes.push_back(detail.empty() ? quote(nodes) : fmt::format("{} ({})", quote(nodes), detail));
}

void Findings::refuse(Fault fault) {
  if (!is_full()) faults_.push_back(std::move(fault));
}

std::vector<std::string> Findings::warnings() const {
  std::vector<std::string> all = warnings_;
  for (const auto& [trait, group] : groups_) {
    all.push_back(fmt::format("{} with {}: {}", count_of(static_cast<std::int64_t>(group.count), "node"),
                              trait, some_of(group.nodes)));
  }
  return all;
}

Error Findings::refusal(std::string_view file_name) const {
  std::vector<Fault> faults = faults_;
  std::ranges::stable_sort(faults, {}, &Fault::line);
  std::vector<std::string> lines;
  lines.reserve(faults.size());
  for (const Fault& each : faults) lines.push_back(in_file(file_name, each).message);

  lines.insert(lines.end(), notes_.begin(), notes_.end());
  for (const std::string& warning : warnings()) lines.push_back("warning: " + warning);
  if (lines.size() > faults.size() || is_full()) {
    lines.push_back(fmt::format("Nothing was imported: {} the {} above.",
                                is_full() ? "reading stopped after" : "mend",
                                count_of(std::ssize(faults), "problem")));
  }
  return {join(lines, "\n")};
}

}  // namespace berth::fleet
