#include "ledger/placement/calendar.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace berth::ledger {

// A node of an AVL tree. The load at any time is the sum of the steps up to it.
struct Calendar::Point {
  Time time;
  int step = 0;
  int height = 1;
  int sum = 0;              // of the subtree's steps
  int highest = 0;          // of the subtree's running sums
  std::int64_t moment = 0;  // the subtree's steps, each times its time
  std::unique_ptr<Point> left;
  std::unique_ptr<Point> right;
};

namespace {

using Point = Calendar::Point;
using Link = std::unique_ptr<Point>;

constexpr int kNothing = std::numeric_limits<int>::min();

int height_of(const Link& link) {
  return link ? link->height : 0;
}
int sum_of(const Link& link) {
  return link ? link->sum : 0;
}
std::int64_t moment_of(const Link& link) {
  return link ? link->moment : 0;
}
std::int64_t own_moment(const Point& point) {
  return point.step * point.time.time_since_epoch().count();
}

void summarise(Point& point) {
  const int here = sum_of(point.left) + point.step;
  point.height = 1 + std::max(height_of(point.left), height_of(point.right));
  point.sum = here + sum_of(point.right);
  point.moment = moment_of(point.left) + own_moment(point) + moment_of(point.right);
  point.highest = here;
  if (point.left) point.highest = std::max(point.highest, point.left->highest);
  if (point.right) point.highest = std::max(point.highest, here + point.right->highest);
}

// Lifts the child on the `heavy` side into its parent's place.
void rotate(Link& link, Link Point::* heavy, Link Point::* light) {
  Link child = std::move((*link).*heavy);
  (*link).*heavy = std::move((*child).*light);
  summarise(*link);
  (*child).*light = std::move(link);
  link = std::move(child);
  summarise(*link);
}

void rebalance(Link& link) {
  summarise(*link);
  const int lean = height_of(link->left) - height_of(link->right);
  if (lean >= -1 && lean <= 1) return;
  const auto heavy = lean > 0 ? &Point::left : &Point::right;
  const auto light = lean > 0 ? &Point::right : &Point::left;
  Link& child = (*link).*heavy;
  if (height_of((*child).*light) > height_of((*child).*heavy)) rotate(child, light, heavy);
  rotate(link, heavy, light);
}

Link detach_first(Link& link) {
  if (!link->left) {
    Link first = std::move(link);
    link = std::move(first->right);
    return first;
  }
  Link first = detach_first(link->left);
  rebalance(link);
  return first;
}

void remove(Link& link) {
  const Link old = std::move(link);
  if (!old->right) {
    link = std::move(old->left);
    return;
  }
  link = detach_first(old->right);
  link->left = std::move(old->left);
  link->right = std::move(old->right);
}

void add_step(Link& link, Time time, int step) {
  if (!link) {
    link = std::make_unique<Point>(Point{.time = time, .step = step});
  } else if (time != link->time) {
    add_step(time < link->time ? link->left : link->right, time, step);
  } else {
    link->step += step;
    if (link->step == 0) remove(link);
  }
  if (link) rebalance(link);
}

// A subtree, the load just before it, and the times that it can hold.
struct Branch {
  const Point* point;
  int base = 0;
  Span bounds{Time::min(), Time::max()};

  int here() const { return base + sum_of(point->left) + point->step; }
  int highest() const { return point == nullptr ? kNothing : base + point->highest; }
  Branch left() const { return {point->left.get(), base, {bounds.start, point->time}}; }
  Branch right() const { return {point->right.get(), here(), {point->time + kSecond, bounds.end}}; }
  bool misses(Span span) const { return point == nullptr || !bounds.overlaps(span); }
};

// The highest load from `time` to the subtree's last point.
int highest_from(Branch branch, Time time) {
  int highest = kNothing;
  while (branch.point != nullptr) {
    const bool past = branch.point->time <= time;
    if (!past) highest = std::max({highest, branch.here(), branch.right().highest()});
    branch = past ? branch.right() : branch.left();
  }
  return std::max(highest, branch.base);
}

// The highest load at the subtree's points before `time`.
int highest_before(Branch branch, Time time) {
  int highest = kNothing;
  while (branch.point != nullptr) {
    const bool before = branch.point->time < time;
    if (before) highest = std::max({highest, branch.here(), branch.left().highest()});
    branch = before ? branch.right() : branch.left();
  }
  return highest;
}

// Looks only at the points within the span, not at the load with which it starts.
std::optional<Time> point_above(const Branch& branch, int limit, Span span, bool first) {
  if (branch.misses(span) || branch.highest() <= limit) return std::nullopt;
  if (const auto found = point_above(first ? branch.left() : branch.right(), limit, span, first))
    return found;
  if (span.contains(branch.point->time) && branch.here() > limit) return branch.point->time;
  return point_above(first ? branch.right() : branch.left(), limit, span, first);
}

void cut_at_points(const Point* point, Span inside, std::vector<Piece>& pieces) {
  if (point == nullptr) return;
  if (point->time > inside.start) cut_at_points(point->left.get(), inside, pieces);
  if (point->time > inside.start && point->time < inside.end) {
    pieces.back().span.end = point->time;
    pieces.push_back({{point->time, inside.end}, pieces.back().load + point->step});
  }
  if (point->time < inside.end) cut_at_points(point->right.get(), inside, pieces);
}

std::int64_t area_until(const Point* point, Time time) {
  std::int64_t sum = 0;
  std::int64_t moment = 0;
  while (point != nullptr) {
    const bool past = point->time <= time;
    if (past) {
      sum += sum_of(point->left) + point->step;
      moment += moment_of(point->left) + own_moment(*point);
    }
    point = past ? point->right.get() : point->left.get();
  }
  return sum * time.time_since_epoch().count() - moment;
}

}  // namespace

Calendar::Calendar() = default;
Calendar::Calendar(Calendar&&) noexcept = default;
Calendar& Calendar::operator=(Calendar&&) noexcept = default;
Calendar::~Calendar() = default;

void Calendar::add(Span span, int count) {
  if (span.empty() || count == 0) return;
  add_step(root_, span.start, count);
  if (span.end < kForever) add_step(root_, span.end, -count);
}

int Calendar::load_at(Time time) const {
  int load = 0;
  for (const Point* point = root_.get(); point != nullptr;) {
    const bool past = point->time <= time;
    if (past) load += sum_of(point->left) + point->step;
    point = past ? point->right.get() : point->left.get();
  }
  return load;
}

int Calendar::peak(Span span) const {
  // Down to the topmost point inside the span, then along each of its edges.
  for (Branch branch{root_.get()};;) {
    if (branch.point == nullptr) return branch.base;
    if (branch.point->time <= span.start) {
      branch = branch.right();
    } else if (branch.point->time >= span.end) {
      branch = branch.left();
    } else {
      return std::max(
          {highest_from(branch.left(), span.start), branch.here(), highest_before(branch.right(), span.end)});
    }
  }
}

std::int64_t Calendar::area(Span span) const {
  return area_until(root_.get(), span.end) - area_until(root_.get(), span.start);
}

std::optional<Time> Calendar::first_above(int limit, Span span) const {
  if (span.empty()) return std::nullopt;
  if (load_at(span.start) > limit) return span.start;
  return point_above({root_.get()}, limit, span, true);
}

std::optional<Time> Calendar::clear_after(int limit, Span span) const {
  if (const auto last = point_above({root_.get()}, limit, span, false)) return next_change(*last);
  if (load_at(span.start) > limit) return next_change(span.start);
  return std::nullopt;
}

Time Calendar::next_change(Time time) const {
  Time next = kForever;
  for (const Point* point = root_.get(); point != nullptr;) {
    const bool past = point->time <= time;
    if (!past) next = point->time;
    point = past ? point->right.get() : point->left.get();
  }
  return next;
}

std::vector<Piece> Calendar::pieces(Span span) const {
  if (span.empty()) return {};
  std::vector<Piece> pieces{{span, load_at(span.start)}};
  cut_at_points(root_.get(), span, pieces);
  return pieces;
}

void NetChange::add(Span span, int count) {
  if (span.empty()) return;
  for (const auto& [time, step] : {std::pair{span.start, count}, std::pair{span.end, -count}}) {
    int& sum = steps_[time];
    sum += step;
    if (sum == 0) steps_.erase(time);
  }
}

int NetChange::headroom(const Calendar& calendar, int limit, Span span) const {
  int room = std::numeric_limits<int>::max();
  for_each_piece(span, [&](Span piece, int net) {
    room = std::min(room, std::max(-net, limit - calendar.peak(piece)));
  });
  return room;
}

}  // namespace berth::ledger
