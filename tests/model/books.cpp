#include "model/books.h"

#include "model/finding.h"

namespace berth::model {

void Books::apply(const RecordChange& change) {
  const auto write = [&]<typename R>(const R& record) {
    auto& table = std::get<std::map<std::string, R>>(tables_);
    if (change.retired) {
      table.erase(record.id);
    } else {
      table.insert_or_assign(record.id, record);
    }
  };
  std::visit(write, change.record);
}

void Books::require_same(const State& state) const {
  for_each([&]<typename R>(const std::map<std::string, R>& table) {
    for (const auto& [id, record] : table) {
      const R* other = state.find<R>(id);
      require(other != nullptr, "{} was lost", id);
      require(*other == record, "{} differs from what was committed", id);
    }
    require(state.all<R>().size() == table.size(), "there is a record that was never committed");
  });
}

}  // namespace berth::model
