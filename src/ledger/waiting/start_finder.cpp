#include "ledger/waiting/start_finder.h"

#include <algorithm>
#include <iterator>

#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

// For moving others' holds, in all of one pass. After that a request must fit as things stand.
constexpr int kPassSteps = 3 * Packer::kStepBudget;

// The end of the stretch that the time is in, or else the time itself.
Time skip(const std::map<Time, Time>& stretches, Time time) {
  const auto after = stretches.upper_bound(time);
  return after == stretches.begin() ? time : std::max(time, std::prev(after)->second);
}

void add_stretch(std::map<Time, Time>& stretches, Span span) {
  auto next = stretches.upper_bound(span.start);
  if (next != stretches.begin() && std::prev(next)->second >= span.start) --next;
  for (; next != stretches.end() && next->first <= span.end; next = stretches.erase(next))
    span = {std::min(span.start, next->first), std::max(span.end, next->second)};
  stretches.emplace_hint(next, span.start, span.end);
}

}  // namespace

std::optional<Time> StartFinder::first(const Choice& choice, Duration length, Span starts) {
  const std::tuple key{choice.pool, choice.count, choice.cluster};
  auto found = known_.find(key);
  if (found == known_.end())
    found = known_.emplace(key, Known{{state_, *choice.pool, choice.count, choice.cluster}}).first;
  PoolScan& scan = found->second.scan;
  std::map<Time, Time>& ruled_out = found->second.ruled_out[length];
  scan.allow_moving(true);
  for (Time from = skip(ruled_out, starts.start); from < starts.end; from = skip(ruled_out, from)) {
    const Span window = clock_.lasting(clock_.boundary_from(from), length);
    if (window.start >= starts.end) break;
    if (steps_ >= kPassSteps) scan.allow_moving(false);
    const int before = scan.steps();
    const bool fits = scan.fits(window);
    steps_ += scan.steps() - before;
    if (fits) return window.start;
    add_stretch(ruled_out, {from, std::max(window.start + kSecond, scan.next_chance(window))});
  }
  return std::nullopt;
}

void StartFinder::note_sale(const Choice& choice) {
  for (auto& [key, known] : known_) {
    if (&std::get<const Pool*>(key)->nodes() == &choice.pool->nodes()) known.scan.forget_hosts();
  }
}

}  // namespace berth::ledger
