#pragma once

// How a read of any size is kept from holding up the writer. It is first tried there, where most reads are
// over in microseconds. One that outlasts a turn is thrown away and begun again on a thread of its own, from
// which it borrows the writer a turn at a time, and filters and formats in between.
//
// So a read may run twice, and must change nothing. The ledger moves on between turns: keep copies and
// cursors, never pointers.

#include <chrono>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "net/aws/api_error.h"
#include "service/writer/work.h"

namespace berth::server {

inline constexpr std::chrono::milliseconds kTurnLength{2};

// A page ends early at this size, so that Berth's own clients and replicas can take it whole.
inline constexpr std::size_t kFullPageBytes = std::size_t{48} << 20;

template <typename Row = std::monostate>
class Turn;

// A read's way to the ledger. Once it has failed, that failure is the answer, whatever the read goes on to
// return: a part is never taken for the whole.
class Reader {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void(service::Work&)>;

  // What a read on its own thread is given.
  struct Loan {
    std::function<aws::ApiResult<>(const Task&)> run_on_writer;  // returns once what it saw is durable
    std::function<aws::ApiResult<>()> may_go_on;
  };

  // On the writer, until the deadline.
  explicit Reader(service::Work& work, Clock::time_point deadline = Clock::time_point::max())
      : work_(&work), deadline_(deadline) {}

  explicit Reader(Loan loan) : loan_(std::move(loan)) {}

  // Only while on the writer.
  service::Work& work() const;

  // Runs `task`, which is short and gives an ApiResult, on the writer.
  template <typename Task, typename Seen = std::invoke_result_t<Task, service::Work&>>
  Seen look(const Task& task) {
    std::optional<Seen> seen;
    BERTH_TRY(on_writer([&](service::Work& work) { seen.emplace(task(work)); }));
    return *std::move(seen);
  }

  // The same for a task that copies what must be seen at one instant. What follows never runs on the writer.
  template <typename Task, typename Seen = std::invoke_result_t<Task, service::Work&>>
  Seen copy(const Task& task) {
    BERTH_TRY(leave_writer());
    return look(task);
  }

  // `produce(work, turn)` runs on the writer, and gives the turn rows for as long as it has time. It is
  // called again, to carry on from its own cursor, until it returns with time left. `consume(row)` gets each
  // row in order, perhaps off the writer, and says whether it wants more.
  template <typename Row, typename Produce>
  aws::ApiResult<> scan(const Produce& produce, const std::function<bool(const Row&)>& consume);

  // A scan that gives no rows.
  template <typename Task>
  aws::ApiResult<> in_turns(const Task& task) {
    return scan<std::monostate>(task, {});
  }

  // Fails if this is the try on the writer, so that the read begins again on its own thread.
  aws::ApiResult<> leave_writer();

  bool is_on_own_thread() const { return loan_.has_value(); }
  bool may_go_on();
  const std::optional<aws::ApiError>& failure() const { return failure_; }

 private:
  aws::ApiResult<> on_writer(const Task& task);
  aws::ApiResult<> status() const;

  service::Work* work_ = nullptr;
  Clock::time_point deadline_;
  std::optional<Loan> loan_;
  std::optional<aws::ApiError> failure_;
};

// One visit of a scan to the writer.
template <typename Row>
class Turn {
 public:
  // Ask before each row, and return at the first no. The time starts with the first asking, so that every
  // turn makes progress.
  bool has_time() {
    if (reader_.is_on_own_thread()) {
      const auto now = Reader::Clock::now();
      if (!ends_at_) ends_at_ = now + kTurnLength;
      cut_short_ = now > *ends_at_;
    } else {
      cut_short_ = !wanted_ || !reader_.may_go_on();
      just_asked_ = !cut_short_;
    }
    return !cut_short_;
  }

  template <typename Value = Row>
  void give(Value&& row) {
    if (reader_.is_on_own_thread()) {
      rows_.push_back(std::forward<Value>(row));
    } else {
      pass_on(row);
    }
  }

 private:
  friend class Reader;

  Turn(Reader& reader, const std::function<bool(const Row&)>& consume) : reader_(reader), consume_(consume) {}

  void pass_on(const Row& row) {
    wanted_ = wanted_ && (std::exchange(just_asked_, false) || reader_.may_go_on()) && consume_(row);
  }

  Reader& reader_;
  const std::function<bool(const Row&)>& consume_;
  std::vector<Row> rows_;
  std::optional<Reader::Clock::time_point> ends_at_;
  bool cut_short_ = false;
  bool wanted_ = true;
  bool just_asked_ = false;  // so the next row need not read the clock again
};

template <typename Row, typename Produce>
aws::ApiResult<> Reader::scan(const Produce& produce, const std::function<bool(const Row&)>& consume) {
  for (bool more = true; more;) {
    Turn<Row> turn(*this, consume);
    BERTH_TRY(look([&](service::Work& work) -> aws::ApiResult<> { return produce(work, turn); }));
    for (const Row& row : turn.rows_) turn.pass_on(row);
    more = turn.cut_short_ && turn.wanted_;
  }
  return status();
}

// Few enough that the largest rows are read within a turn or two.
inline constexpr std::size_t kStoredRowsPerRead = 100;

// Scans one of the store's tables, from the page's start to the table's end. `read` is such as &Work::events.
template <typename Row, typename Read>
aws::ApiResult<> scan_history(Reader& reader, store::Page page, const Read& read,
                              const std::function<bool(const Row&)>& consume) {
  page.limit = kStoredRowsPerRead;
  const auto produce = [&](service::Work& work, Turn<Row>& turn) -> aws::ApiResult<> {
    while (turn.has_time()) {
      std::vector<Row> rows = std::invoke(read, work, page);
      if (!rows.empty()) page.after = rows.back().serial;
      for (Row& row : rows) turn.give(std::move(row));
      if (rows.size() < page.limit) break;
    }
    return {};
  };
  return reader.scan<Row>(produce, consume);
}

}  // namespace berth::server
