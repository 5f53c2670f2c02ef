#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/shared/finder.h"

namespace berth::cli {

// How the records of one of `berth watch`'s queries are told apart and described.
struct RecordKind {
  std::string (*identity)(const Json& record);
  std::string (*label)(const Json& record);
  bool (*same)(const Json& before, const Json& after);  // for two of one identity
};

struct Changes {
  Json::Array initial;  // in a region's first answer, so that nobody knows how new they are
  Json::Array added;
  Json::Array removed;
  Json::Array changed;  // {"before", "after"}

  bool any() const { return !added.empty() || !removed.empty() || !changed.empty(); }
};

// Remembers each region's last answer. A region that did not answer has not changed.
class ChangeTracker {
 public:
  explicit ChangeTracker(RecordKind kind) : kind_(kind) {}

  Changes update(const Answer& answer);

  // A line for each: "added: ...".
  std::vector<std::string> describe(const Changes& changes) const;

 private:
  using Records = std::map<std::string, Json>;

  RecordKind kind_;
  std::map<std::string, Records> by_region_;
};

}  // namespace berth::cli
