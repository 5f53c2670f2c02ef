#pragma once

// Lists of any length, read in turns. See server/reader.h.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "server/rest/route.h"

namespace berth::server::rest {

struct Item {
  mutable Json json;  // whoever consumes the item may take it
  ledger::Serial position = 0;
};

// Gives items on the writer, carrying on in each turn from where it stopped.
using Producer = std::function<ApiResult<>(Work&, Turn<Item>&)>;

// {NAME: [...], next: CURSOR}, for items whose positions rise from after the page's start. A page of very
// large items ends before its limit.
Answer read_page(Reader& reader, std::string_view name, const store::Page& page, const Producer& produce);

ApiResult<Json::Array> read_all(Reader& reader, const Producer& produce);

// {NAME: [...]}, for a list that has no pages.
Answer read_whole(Reader& reader, std::string_view name, const Producer& produce);

// Gives a table's records after a serial, oldest first, as `view` shows them. It leaves out nulls. For the
// kinds that number thousands at most: their ids are gathered in one turn.
template <typename R>
ApiResult<Producer> from_table(Reader& reader, ledger::Serial after,
                               std::function<Json(Work&, const R&)> view) {
  std::vector<std::pair<ledger::Serial, std::string>> ids;
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const auto& [id, record] : work.state().template all<R>()) {
      if (record.serial > after) ids.emplace_back(record.serial, id);
    }
    return {};
  }));
  if (reader.may_go_on()) std::sort(ids.rbegin(), ids.rend());
  return [ids = std::move(ids), view = std::move(view)](Work& work, Turn<Item>& turn) mutable -> ApiResult<> {
    for (; !ids.empty() && turn.has_time(); ids.pop_back()) {
      const R* record = work.state().template find<R>(ids.back().second);
      Json json = record == nullptr ? Json() : view(work, *record);
      if (!json.is_null()) turn.give({std::move(json), record->serial});
    }
    return {};
  };
}

// The live reservations or instances that one account holds, or with an empty id all accounts, oldest first
// from after a serial. It merges the accounts' own lists, so a page does not cost the whole table.
// Good for one turn.
template <typename R>
class OldestFirst {
 public:
  OldestFirst(const ledger::State& state, ledger::BySerial<R> ledger::Holdings::* kind,
              const std::string& account, ledger::Serial after) {
    const auto add = [&](const std::string& id) {
      const ledger::BySerial<R>& records = state.holdings(id).*kind;
      const Rest rest{records.upper_bound(after), records.end()};
      if (rest.next != rest.end) heap_.push_back(rest);
    };
    if (account.empty()) {
      for (const auto& [id, each] : state.all<ledger::Account>()) add(id);
    } else {
      add(account);
    }
    std::ranges::make_heap(heap_, is_later);
  }

  // Null at the end.
  const R* front() const { return heap_.empty() ? nullptr : heap_.front().next->second; }

  // A shared reservation is in several lists.
  void pop() {
    for (const R* const record = front(); front() == record;) {
      std::ranges::pop_heap(heap_, is_later);
      if (++heap_.back().next == heap_.back().end) {
        heap_.pop_back();
      } else {
        std::ranges::push_heap(heap_, is_later);
      }
    }
  }

 private:
  struct Rest {
    typename ledger::BySerial<R>::const_iterator next;
    typename ledger::BySerial<R>::const_iterator end;
  };

  static bool is_later(const Rest& left, const Rest& right) { return left.next->first > right.next->first; }

  std::vector<Rest> heap_;
};

}  // namespace berth::server::rest
