// What the ledger is told of the queue. It sells nodes on the strength of this, so every time in it errs
// late.

#include <algorithm>

#include "controllers/slurm/decide/cluster_view.h"
#include "controllers/slurm/decide/names.h"

namespace berth::slurm {
namespace {

// The longest job must still fit while the next step of its lease is on the way.
constexpr Duration kRenewalMargin = kMinute;

// A job with no limit is taken to last this long, counted anew each day.
constexpr Duration kEndless = 365 * kDay;

// A booking that Slurm has kept from its users for this long is no no-show.
constexpr Duration kLongestLockout = kMinute;

Time round_up_to(Time time, Duration step) {
  return time + (step - time.time_since_epoch() % step) % step;
}

void remember_fences(const ClusterView& view, Memory& memory) {
  const PlanInput& input = view.input;
  bool any_new = false;
  for (const auto& [name, fenced] : view.nodes) {
    const auto known = input.memory.fences.find(name);
    const bool is_new = known == input.memory.fences.end();
    if (is_new && !fenced.present_fence) continue;
    any_new = any_new || is_new;
    Memory::Fence fence = is_new ? Memory::Fence{} : known->second;
    const Time start = std::max(fenced.wanted_fence, fenced.present_fence.value_or(fence.start));
    if (start < fence.start) fence = {start, latest_fence(input.memory, name, input.now), input.now};
    fence.start = start;
    memory.fences.emplace_hint(memory.fences.end(), name, fence);
  }
  // What came before a node's first fence is unknown, so nothing is promised until that cannot come back.
  memory.saved_at = input.memory.saved_at;
  if (!any_new) return;
  for (const Reservation* fence : view.fences) {
    const Time made_at = fence_made_at(input.scope.cluster, fence->name).value_or(input.now);
    memory.saved_at = std::max(memory.saved_at, std::min(made_at, input.now) + kMayForget);
  }
}

void remember_use(const ClusterView& view, Memory& memory) {
  const PlanInput& input = view.input;
  const Memory& old = input.memory;
  // Slurm lists a job for MinJobAge after its end, so a shorter gap hides none.
  const Duration listed_for = input.cluster.config.min_job_age;
  const bool unbroken =
      old.watched.end != Time{} && (listed_for == Duration(0) || input.now - old.watched.end <= listed_for);
  memory.watched = {unbroken ? old.watched.start : input.now, input.now};

  for (const auto& [id, booking] : view.bookings) {
    if (booking.sold == nullptr || booking.sold->start > input.now) continue;
    const auto known = old.unusable_since.find(id);
    const Time since = known != old.unusable_since.end() ? known->second : input.now;
    if (!booking.open) memory.unusable_since.emplace(id, since);
    if (booking.has_had_jobs || old.used.contains(id) || input.now - since >= kLongestLockout)
      memory.used.insert(id);
  }
}

// By node. A time that moves with the clock is rounded up, so that it is news only once in a while.
std::map<std::string_view, Time> busy_times(const ClusterView& view) {
  const Time now = view.input.now;
  std::map<std::string_view, Time> times;
  const auto note = [&](std::string_view node, Time end) {
    Time& time = times[node];
    time = std::max(time, std::min(end, round_up_to(now + kEndless, kDay)));
  };
  for (const auto& [name, fenced] : view.nodes) {
    for (const NodeJob& holder : fenced.jobs) {
      if (!holder.booking.empty()) continue;
      const Time end = end_of(*holder.job, now);
      note(name, holder.job->state == Job::State::suspended ? round_up_to(end, kMinute) : end);
    }
  }
  for (const Reservation* reservation : view.site_reservations) {
    if (reservation->end <= now) continue;
    for (const std::string& name : reservation->nodes) {
      const auto fenced = view.nodes.find(name);
      if (fenced == view.nodes.end()) continue;
      if (reservation->start <= now || reservation->start < fenced->second.wanted_fence)
        note(name, reservation->end);
    }
  }
  return times;
}

Time lease_wanted(const PlanInput& input, const FencedNode& fenced, Duration length) {
  if (length == Duration(0)) return kClosed;
  if (length == kUnlimited) return fenced.wanted_fence;
  return round_up_to(input.now + length + kRenewalMargin, input.scope.lease_step);
}

// A partition lists even those that are FUTURE, or in the cloud and powered down.
void warn_of_hidden_nodes(const ClusterView& view, const std::map<std::string, Duration>& in_partitions,
                          RoundPlan& plan) {
  Names hidden;
  for (const auto& [name, length] : in_partitions) {
    if (!view.nodes.contains(name)) hidden.insert(name);
  }
  if (!hidden.empty())
    plan.warnings.push_back(
        fmt::format("Berth sells {}, which it cannot fence while Slurm hides them", hostlist_of(hidden)));
}

// A job within its lease is no news. One that should have ended is, for as long as it stays, since the ledger
// waits for it only a turnaround at a time, and at most a minute.
std::string gist_of(const ClusterView& view, api::QueueReport report) {
  bool overdue = false;
  for (api::QueueNode& node : report.nodes) {
    if (!node.busy_until) continue;
    const Time fence = view.nodes.at(node.name).wanted_fence;
    if (fence != kClosed && *node.busy_until <= fence) {
      node.busy_until.reset();
    } else {
      overdue = overdue || *node.busy_until <= view.input.now;
    }
  }
  const Duration reminder = std::max(std::min(view.ledger.turnaround, kMinute) / 3, kSecond);
  return json::compact(json::encode(report)) +
         (overdue ? format_time(round_up_to(view.input.now, reminder)) : "");
}

}  // namespace

Time latest_fence(const Memory& memory, const std::string& node, Time now) {
  const Memory::Fence& fence = memory.fences.at(node);
  const Time start =
      std::max(fence.start, now < fence.lowered_at + kMayForget ? fence.earlier_start : kClosed);
  return start > now ? start : kClosed;
}

void remember_for_report(const ClusterView& view, Memory& memory) {
  remember_fences(view, memory);
  remember_use(view, memory);
}

void plan_report(const ClusterView& view, RoundPlan& plan) {
  const PlanInput& input = view.input;
  if (view.nodes.empty()) plan.warnings.emplace_back("Slurm has none of the nodes that are to be fenced");
  if (input.now < plan.memory.saved_at) return;
  std::map<std::string, Duration> lengths = lease_lengths(input.scope, view.ledger, input.cluster.partitions);
  if (const Result<> finite = check_lease_lengths(lengths); !finite)
    plan.warnings.push_back(finite.error().message);
  warn_of_hidden_nodes(view, lengths, plan);

  api::QueueReport report{.watched_since = plan.memory.watched.start};
  const std::map<std::string_view, Time> busy = busy_times(view);
  for (const auto& [name, fenced] : view.nodes) {
    // One that is no longer in scope leaves the ledger, and then its fence, once its booking has ended.
    if (!input.scope.fences(fenced.island->name) && fenced.member->reservation.empty()) continue;
    api::QueueNode& node = report.nodes.emplace_back(api::QueueNode{
        name, lease_wanted(input, fenced, lengths[name]), latest_fence(plan.memory, name, input.now)});
    if (const auto found = busy.find(name); found != busy.end()) node.busy_until = found->second;
  }
  for (const auto& [id, booking] : view.bookings) {
    const bool used = plan.memory.used.contains(id);
    // The ledger releases only what is reported, and one that is not yet open has had no chance.
    if (!booking.open && !used) continue;
    api::QueueBooking& entry = report.bookings.emplace_back(api::QueueBooking{.id = id, .used = used});
    if (booking.present != nullptr && booking.present->end != kForever) entry.ends_at = booking.present->end;
  }
  plan.report_gist = gist_of(view, report);
  plan.report = std::move(report);
}

}  // namespace berth::slurm
