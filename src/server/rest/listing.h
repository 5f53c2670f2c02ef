#pragma once

// Lists of any length, read in turns. See server/reads/reader.h.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "server/rest/route.h"

namespace berth::server::rest {

// Writes {"KEY": [...]} an item at a time.
class ListWriter {
 public:
  explicit ListWriter(std::string_view key) : text_(fmt::format(R"({{"{}":[)", key)) {}

  void add(const json::Value& item) { text_.append(count_++ > 0 ? "," : "").append(json::compact(item)); }
  bool fills(const store::Page& page) const { return count_ == page.limit || text_.size() >= kFullPageBytes; }
  std::string finish() { return std::move(text_) + "]}"; }
  std::string finish_page(std::optional<ledger::Serial> next) {
    return std::move(text_) + (next ? fmt::format(R"(],"next":"{}"}})", *next) : R"(],"next":null})");
  }

 private:
  std::string text_;
  std::size_t count_ = 0;
};

template <typename T>
struct Item {
  T value;
  ledger::Serial position = 0;
};

template <typename T>
using PageOf = ApiResult<Encoded<api::Page<T>>>;
template <typename T>
using ListOf = ApiResult<Encoded<api::List<T>>>;

// `produce(work, turn)` gives a Turn<Item<T>> its items on the writer, carrying on in each turn from where it
// stopped. Their positions rise from after the page's start. A page of very large items ends before its
// limit.
template <typename T, typename Produce>
PageOf<T> read_page(Reader& reader, const store::Page& page, const Produce& produce) {
  ListWriter list(T::kListKey);
  ledger::Serial last = page.after;
  std::optional<ledger::Serial> next;
  BERTH_TRY(reader.scan<Item<T>>(produce, [&](const Item<T>& item) {
    if (list.fills(page)) {
      next = last;
      return false;
    }
    last = item.position;
    list.add(json::encode(item.value));
    return true;
  }));
  return Encoded<api::Page<T>>{list.finish_page(next)};
}

// The same for a list that has no pages.
template <typename T, typename Produce>
ListOf<T> read_list(Reader& reader, const Produce& produce) {
  ListWriter list(T::kListKey);
  BERTH_TRY(reader.scan<Item<T>>(produce, [&](const Item<T>& item) {
    list.add(json::encode(item.value));
    return true;
  }));
  return Encoded<api::List<T>>{list.finish()};
}

// Produces a table's records after a serial, oldest first, as `view` shows them, if it does. For the kinds
// that number thousands at most: their ids are gathered in one turn.
template <typename R, typename T, typename View>
ApiResult<std::function<ApiResult<>(Work&, Turn<Item<T>>&)>> from_table(Reader& reader, ledger::Serial after,
                                                                        View view) {
  std::vector<std::pair<ledger::Serial, std::string>> ids;
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const auto& [id, record] : work.state().template all<R>()) {
      if (record.serial > after) ids.emplace_back(record.serial, id);
    }
    return {};
  }));
  if (reader.may_go_on()) std::sort(ids.rbegin(), ids.rend());
  return [ids = std::move(ids), view](Work& work, Turn<Item<T>>& turn) mutable -> ApiResult<> {
    for (; !ids.empty() && turn.has_time(); ids.pop_back()) {
      const R* record = work.state().template find<R>(ids.back().second);
      if (record == nullptr) continue;
      if (std::optional<T> seen = view(work, *record)) turn.give({*std::move(seen), record->serial});
    }
    return {};
  };
}

// The live reservations, instances or requests that one account holds, or with an empty id all accounts,
// oldest first from after a serial. It merges the accounts' own lists, so a page does not cost the whole
// table. Good for one turn.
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

// Goes through the same records over many turns, from the page's start. Given a way to read those that have
// left memory, it takes them too, each in its place.
template <typename R>
class RecordWalk {
 public:
  using ReadPast = std::vector<R> (Work::*)(const store::Page&);

  RecordWalk(const store::Page& page, ledger::BySerial<R> ledger::Holdings::* kind,
             ReadPast read_past = nullptr)
      : cursor_{page.account, page.after, kStoredRowsPerRead}, kind_(kind), read_past_(read_past) {}

  template <typename Row, typename Visit>
  void go_on(Work& work, Turn<Row>& turn, const Visit& visit) {
    const ledger::Serial last = work.state().counters().last_serial;
    OldestFirst<R> live(work.state(), kind_, cursor_.account, cursor_.after);
    do {
      cursor_.through = last;
      const std::vector<R> past = read_past_ != nullptr ? next_past(work) : std::vector<R>();
      for (auto old = past.begin();;) {
        const R* next = live.front();
        const bool is_past = old != past.end() && (next == nullptr || old->serial < next->serial);
        if (is_past) next = &*old++;
        if (next == nullptr || next->serial > cursor_.through) break;
        if (!turn.has_time()) return;
        cursor_.after = next->serial;
        visit(*next);
        if (!is_past) live.pop();
      }
      cursor_.after = cursor_.through;
    } while (cursor_.after < last && turn.has_time());
  }

 private:
  // It sets the cursor's `through` to how far they are complete.
  std::vector<R> next_past(Work& work) {
    // Only one account's have an index. Everyone's may lie among millions of instances.
    constexpr ledger::Serial kSerialsPerRead = 4096;
    if (cursor_.account.empty()) cursor_.through = std::min(cursor_.through, cursor_.after + kSerialsPerRead);
    std::vector<R> past = (work.*read_past_)(cursor_);
    if (past.size() == cursor_.limit) cursor_.through = past.back().serial;
    return past;
  }

  store::Page cursor_;
  ledger::BySerial<R> ledger::Holdings::* kind_;
  ReadPast read_past_;
};

}  // namespace berth::server::rest
