#include "cli/shared/changes.h"

#include <set>

#include "base/core/text.h"

namespace berth::cli {
namespace {

std::string differences(const Json& before, const Json& after) {
  std::set<std::string> keys;
  for (const Json* record : {&before, &after}) {
    for (const auto& [key, value] : record->members()) keys.insert(key);
  }
  const auto shown = [](const Json& value) { return value.text().empty() ? value.compact() : value.text(); };
  std::vector<std::string> parts;
  for (const std::string& key : keys) {
    if (before[key] == after[key]) continue;
    parts.push_back(fmt::format("{} from {} to {}", key, shown(before[key]), shown(after[key])));
  }
  return join(parts, ", ");
}

}  // namespace

Changes ChangeTracker::update(const Answer& answer) {
  std::map<std::string, Records> current;
  for (const Json& record : answer.records)
    current[record["region"].text()].emplace(kind_.identity(record), record);

  Changes changes;
  for (const client::RegionStatus& status : answer.regions) {
    if (status.is_gap()) continue;
    Records& now = current[status.region];
    const auto [known, first] = by_region_.try_emplace(status.region);
    for (const auto& [identity, record] : now) {
      const auto before = known->second.find(identity);
      if (before == known->second.end()) {
        (first ? changes.initial : changes.added).push_back(record);
      } else if (!kind_.same(before->second, record)) {
        changes.changed.push_back(Json::object({{"before", before->second}, {"after", record}}));
      }
    }
    for (const auto& [identity, record] : known->second) {
      if (!now.contains(identity)) changes.removed.push_back(record);
    }
    known->second = std::move(now);
  }
  return changes;
}

std::vector<std::string> ChangeTracker::describe(const Changes& changes) const {
  std::vector<std::string> lines;
  for (const Json& record : changes.initial) lines.push_back("initial: " + kind_.label(record));
  for (const Json& record : changes.added) lines.push_back("added: " + kind_.label(record));
  for (const Json& record : changes.removed) lines.push_back("removed: " + kind_.label(record));
  for (const Json& pair : changes.changed) {
    lines.push_back(fmt::format("changed: {}: {}", kind_.label(pair["after"]),
                                differences(pair["before"], pair["after"])));
  }
  return lines;
}

}  // namespace berth::cli
