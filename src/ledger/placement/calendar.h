#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/core/time.h"

namespace berth::ledger {

struct Piece {
  Span span;
  int load = 0;
};

// How many of something are taken at each instant. A balanced tree of the points where the load changes,
// so every operation is logarithmic in their number.
class Calendar {
 public:
  Calendar();
  Calendar(Calendar&&) noexcept;
  Calendar& operator=(Calendar&&) noexcept;
  ~Calendar();

  // A negative count takes back what was added.
  void add(Span span, int count);

  bool empty() const { return root_ == nullptr; }
  int load_at(Time time) const;

  // The highest load in a span that is not empty.
  int peak(Span span) const;

  // The integral of the load, in unit-seconds. The span must end.
  std::int64_t area(Span span) const;

  // The first instant in the span at which the load is above `limit`.
  std::optional<Time> first_above(int limit, Span span) const;

  // The end of the last stretch above `limit` that touches the span: no window of this length that starts
  // from the span's start until then stays within the limit.
  std::optional<Time> clear_after(int limit, Span span) const;

  // The first change after `time`, or kForever.
  Time next_change(Time time) const;

  // The span, cut wherever the load changes. It costs as much as there are pieces.
  std::vector<Piece> pieces(Span span) const;

  struct Point;

 private:
  std::unique_ptr<Point> root_;
};

// A few additions and removals, seen as their sum.
class NetChange {
 public:
  void add(Span span, int count);

  // Calls visit(piece, net) for each piece of the span over which the sum is constant, in order.
  template <typename Visit>
  void for_each_piece(Span span, Visit visit) const {
    int net = 0;
    Time from = span.start;
    for (const auto& [time, step] : steps_) {
      if (time >= span.end) break;
      if (time > from) {
        visit(Span{from, time}, net);
        from = time;
      }
      net += step;
    }
    if (from < span.end) visit(Span{from, span.end}, net);
  }

  // How much more fits throughout the span, on a calendar that already includes this change. Only
  // instants where the total adds load are held to the limit. Negative if too much was added already.
  int headroom(const Calendar& calendar, int limit, Span span) const;

 private:
  std::map<Time, int> steps_;
};

}  // namespace berth::ledger
