#pragma once

#include <map>
#include <string>
#include <tuple>

#include "ledger/engine/state.h"
#include "model/command.h"

namespace berth::model {

// The records as a store would have them: made from the ledger's changes, and from nothing else.
class StoredRecords {
 public:
  template <typename R>
  const std::map<std::string, R>& all() const {
    return std::get<std::map<std::string, R>>(tables_);
  }

  template <typename R>
  const R* find(const std::string& id) const {
    const auto found = all<R>().find(id);
    return found == all<R>().end() ? nullptr : &found->second;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    std::apply([&](const auto&... table) { (visit(table), ...); }, tables_);
  }

  void apply(const RecordChange& change);

  // The state has exactly these records.
  void require_same(const State& state) const;

  // A line for each thing that is on an island, for a failure's message.
  std::string summary() const;

 private:
  template <typename R>
  using Ordered = std::map<std::string, R>;
  ByKind<Ordered> tables_;
};

}  // namespace berth::model
