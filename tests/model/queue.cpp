#include "model/queue.h"

#include <algorithm>
#include <map>

#include "model/finding.h"
#include "model/grounds.h"

namespace berth::model {
namespace {

// Starts with room that are tried for one request, where a price or a quota is all that stands in the way.
constexpr int kMostLooks = 24;

BookBlocks booking_of(const WaitingRequest& it) {
  return {.caller = {it.account, it.region, it.user, it.personal},
          .gpus = it.gpus,
          .accelerator = it.accelerator,
          .instance_type = it.instance_type,
          .count = it.count,
          .zone = it.zone,
          .length = it.length,
          .cluster = it.cluster};
}

std::vector<Pick> possible_picks(const Scene& scene, const WaitingRequest& request) {
  std::vector<Pick> picks;
  for (const Pick& pick : picks_for(scene, booking_of(request))) {
    const auto is_there_too = [&](const Pick& it) { return it.place.zone == pick.place.zone; };
    if (is_possible(scene, pick) && std::ranges::none_of(picks, is_there_too)) picks.push_back(pick);
  }
  return picks;
}

// A cluster's nodes come and go, but a request's choices are made again only when the fleet changes.
std::vector<Pick> picks_of(const Scene& scene, const WaitingRequest& request) {
  if (request.cluster.empty()) return possible_picks(scene, request);
  std::vector<Pick> picks;
  for (const RequestChoice& it : request.choices)
    picks.push_back({{it.zone, it.instance_type},
                     it.count,
                     it.count * gpus_of(scene, it.instance_type),
                     request.cluster});
  return picks;
}

Pick pick_of(const Scene& scene, const Reservation& block) {
  return {{block.zone, block.instance_type},
          block.count,
          block.count * gpus_of(scene, block.instance_type),
          block.associations.empty() ? "" : block.associations.front().cluster};
}

Span span_from(const Scene& scene, const WaitingRequest& request, Time start) {
  return {start, boundary_from(scene.fleet.policy, start + request.length)};
}

Time last_start(const Scene& scene, const WaitingRequest& request) {
  if (scene.now >= request.created_at + kDay) return request.latest_start;
  return std::min(request.latest_start, scene.now + scene.fleet.policy.booking_horizon);
}

bool may_start_at_once(const Scene& scene, const WaitingRequest& request) {
  return scene.fleet.policy.block_step == kHour && request.earliest_start <= scene.now;
}

// A later start has more room only once something has ended, or there is time to give notice.
Time next_release(const Scene& scene, const std::string& zone, Time after) {
  Time next = scene.now + notice_and_turnaround(scene);
  if (next <= after) next = kForever;
  const auto look_at = [&](const std::vector<Span>& bars) {
    for (const Span bar : bars) next = bar.end > after ? std::min(next, bar.end) : next;
  };
  for (const auto& [name, floor] : scene.floors) {
    if (floor.island->zone != zone) continue;
    look_at(floor.admitted);
    look_at(floor.forced);
    for (const auto& [number, host] : floor.hosts) look_at(host.gpus);
  }
  return next;
}

bool may_buy_blocks(const Scene& scene, const std::string& id) {
  const Account& account = *scene.stored.find<Account>(id);
  return !account.suspension && account.forms.contains(Form::blocks);
}

bool is_within_quota(const Scene& scene, const std::string& account, const Pick& pick, Span span) {
  return pick.count <= allowed_more(scene, account, Quota::block_instances, pick.gpus / pick.count, span);
}

void require_as_asked(const Scene& scene, const JoinWaitList& command, const WaitingRequest& it) {
  const BookBlocks& asked = command.booking;
  const Window window = window_for(scene, command).value();
  require(it.account == asked.caller.account && it.user == asked.caller.user && it.gpus == asked.gpus &&
              it.instance_type == asked.instance_type && it.count == asked.count && it.zone == asked.zone &&
              it.length == asked.length && it.max_total == asked.max_total && it.cluster == asked.cluster &&
              it.created_at == scene.now,
          "{} is not what was asked for", it.id);
  require(it.earliest_start == window.earliest && it.latest_start <= window.latest &&
              boundary_from(scene.fleet.policy, it.latest_start + kSecond) > window.latest,
          "{} has the wrong window", it.id);
  for (const auto& [id, other] : scene.stored.all<WaitingRequest>())
    require(other.serial < it.serial, "{} went in front of {}", it.id, id);
}

bool is_withdrawn_by(const Command* command, const std::string& id) {
  const auto names_it = [&]<typename C>(const C& it) {
    if constexpr (kIsOneOf<C, LeaveWaitList, Revoke>) return it.id == id;
    return false;
  };
  return command != nullptr && std::visit(names_it, *command);
}

// What does not depend on how the floor lay.
void require_as_requested(const Scene& scene, const WaitingRequest& request, const Reservation& block,
                          Money fee) {
  const Policy& policy = scene.fleet.policy;
  const Time start = block.span.start;
  const auto is_given = [&](const Pick& it) {
    return it.place.zone == block.zone && it.place.instance_type == block.instance_type &&
           it.count == block.count && it.cluster == pick_of(scene, block).cluster;
  };
  require(std::ranges::any_of(picks_of(scene, request), is_given) && block.account == request.account &&
              block.user == request.user && block.tags == request.tags,
          "{} is not the block that was asked for", block.id);
  require(start >= request.earliest_start && start <= last_start(scene, request),
          "{} was filled outside its window", block.id);
  require((start == scene.now && may_start_at_once(scene, request)) ||
              (start >= soonest_start(scene) && start == boundary_from(policy, start)),
          "{} has a start that is not sold", block.id);
  const Money list =
      scene.fleet.prices.at(block.instance_type).scaled(block.count * block.span.length().count(), 3600);
  require(
      fee >= list.scaled(policy.price_floor_permille, 1000) &&
          fee <= std::min(list.scaled(policy.price_ceiling_permille, 1000), request.max_total.value_or(fee)),
      "{} was filled for ${}", block.id, format_money(fee));
  require(may_buy_blocks(scene, block.account), "{} was sold to an account that may not buy it", block.id);
  require(is_within_quota(scene, block.account, pick_of(scene, block), block.span),
          "{} was filled over its quota", block.id);
}

}  // namespace

std::optional<Window> window_for(const Scene& scene, const JoinWaitList& command) {
  const Policy& policy = scene.fleet.policy;
  const std::optional<Time> asked = command.booking.start;
  const std::optional<Time> earliest = asked ? sold_start(scene, *asked) : scene.now;
  if (!earliest) return std::nullopt;
  const Time first = boundary_from(policy, std::max(*earliest, soonest_start(scene)));
  const Time far = scene.now + std::min(2 * policy.booking_horizon, 366 * kDay);
  const Time latest = command.latest_start.value_or(asked ? first : std::max(first, far));
  if (latest < first || latest > std::max(first, scene.now + 366 * kDay)) return std::nullopt;
  return Window{*earliest, latest};
}

void require_requests_kept(const BookingClerk::Step& step, const Command* command) {
  const Scene& scene = step.before;
  std::map<std::string, const WaitingRequest*> seen;
  for (const RecordChange& change : step.changes.records) {
    const auto* it = std::get_if<WaitingRequest>(&change.record);
    if (it == nullptr) continue;
    const auto* before = seen.contains(it->id) ? seen.at(it->id) : scene.stored.find<WaitingRequest>(it->id);
    seen[it->id] = it;
    require(change.retired == (it->state != RequestState::waiting), "{} left the list in the wrong state",
            it->id);
    if (before == nullptr) {
      const auto* join = command != nullptr ? std::get_if<JoinWaitList>(command) : nullptr;
      require(join != nullptr, "{} came from nowhere", it->id);
      require_as_asked(scene, *join, *it);
      continue;
    }
    require(before->state == RequestState::waiting && scene.stored.find<Reservation>(it->id) == nullptr,
            "{} was answered twice", it->id);
    require(it->serial == before->serial && it->wanted() == before->wanted() &&
                it->max_total == before->max_total,
            "{} lost its place or its terms", it->id);
    require((it->state == RequestState::cancelled) == is_withdrawn_by(command, it->id),
            "{} was cancelled unasked, or not when asked", it->id);
    require(it->state != RequestState::expired || step.after.now() == it->latest_start + kSecond ||
                possible_picks(scene, *it).empty(),
            "{} expired at the wrong time", it->id);
  }
}

bool moves_holds(const StoredRecords& stored, const Changes& changes) {
  const auto same_place = [](const Placement& one, const Placement& other) {
    return one.site() == other.site() && one.count == other.count;
  };
  std::map<std::string, const Reservation*> fresh;
  return std::ranges::any_of(changes.records, [&](const RecordChange& change) {
    if (const auto* slot = std::get_if<PodSlot>(&change.record)) {
      const auto* before = stored.find<PodSlot>(slot->id);
      return before != nullptr && before->site != slot->site;
    }
    const auto* it = std::get_if<Reservation>(&change.record);
    if (it == nullptr || it->finished()) return false;
    const auto* before = stored.find<Reservation>(it->id);
    if (before == nullptr) before = fresh.try_emplace(it->id, it).first->second;
    return !std::ranges::equal(before->placements, it->placements, same_place);
  });
}

// At the highest price, since the ledger may have met another at a start that only it found room for.
bool Usher::may_pass_budget(const Scene& scene, const WaitingRequest& request, const Pick& pick,
                            Span span) const {
  if (!has_any_limit(scene.stored)) return false;
  const Money rate =
      scene.fleet.prices.at(pick.place.instance_type).scaled(scene.fleet.policy.price_ceiling_permille, 1000);
  const Money fee = rate.scaled(pick.count * span.length().count(), kHour.count());
  StoredRecords after = scene.stored;
  after.apply({Reservation{.id = request.id.text(),
                           .account = request.account,
                           .terms = BlockTerms{.periods = {{.span = span, .rate = rate, .fee = fee}}},
                           .count = pick.count,
                           .span = span,
                           .instance_type = pick.place.instance_type,
                           .user = request.user}});
  const Changes sale{.charges = {{.account = request.account, .amount = fee}}};
  const Treasurer::Step step{scene.fleet, scene.stored, after,
                             sale,        scene.now,    {{request.account, request.user}}};
  return !treasurer_.passed_by(step, accountant_, state_, -Treasurer::kRounding).empty();
}

Usher::Verdict Usher::try_start(const Scene& scene, const WaitingRequest& request, const Pick& pick,
                                Time start) const {
  const Span span = span_from(scene, request, start);
  if (!plainly_fits(scene, pick, span)) return Verdict::no_room;
  if (is_too_long(scene.fleet.policy, span.length()) ||
      (request.max_total && block_fee(scene, pick.place, pick.count, span) > *request.max_total) ||
      !is_within_quota(scene, request.account, pick, span))
    return Verdict::refused;
  return may_pass_budget(scene, request, pick, span) ? Verdict::over_budget : Verdict::fits;
}

Time Usher::first_fit(const Scene& scene, const WaitingRequest& request, const Pick& pick) const {
  const Policy& policy = scene.fleet.policy;
  bool may_skip_a_week = true;
  Time from = std::max(request.earliest_start, soonest_start(scene));
  for (int looks = 0; looks < kMostLooks && from <= last_start(scene, request);) {
    const Time start = boundary_from(policy, from);
    if (start > last_start(scene, request)) break;
    switch (try_start(scene, request, pick, start)) {
      case Verdict::fits:
        return start;
      case Verdict::no_room:
        from = next_release(scene, pick.place.zone, start);
        break;
      case Verdict::refused:
        ++looks;
        from = start + kSecond;
        break;
      case Verdict::over_budget:
        from = std::exchange(may_skip_a_week, false) ? week_or_month(policy, true, start).end : kForever;
    }
  }
  return kForever;
}

// kForever if it plainly fits nowhere.
Time Usher::first_fit(const Scene& scene, const WaitingRequest& request) const {
  Time first = kForever;
  if (!may_buy_blocks(scene, request.account) ||
      (!request.cluster.empty() &&
       Grounds(scene).usable_cluster(request.account, request.cluster) == nullptr))
    return first;
  for (const Pick& pick : picks_of(scene, request)) first = std::min(first, first_fit(scene, request, pick));
  return first;
}

void Usher::require_in_turn(const Scene& before, const WaitingRequest& request,
                            const Reservation& block) const {
  const Time first = first_fit(before, request);
  require(first >= block.span.start, "{} could have started at {}", block.id, format_time(first));
  const bool waits_for_the_hour = block.span.start > before.now &&
                                  block.span.start == soonest_start(before) &&
                                  may_start_at_once(before, request);
  require(
      !waits_for_the_hour || try_start(before, request, pick_of(before, block), before.now) != Verdict::fits,
      "{} could have started at once", block.id);
  for (const auto& [id, other] : before.stored.all<WaitingRequest>()) {
    require(other.serial >= request.serial || first_fit(before, other) == kForever,
            "{} was filled out of turn: {} is older, and fitted", block.id, id);
  }
}

// Each is undone on paper, the last first, to see what it was sold into.
void Usher::note_fills(const Changes& changes, bool holds_moved, Promises& promises) {
  std::optional<StoredRecords> undone;
  for (auto change = changes.records.rbegin(); change != changes.records.rend(); ++change) {
    const auto* request = std::get_if<WaitingRequest>(&change->record);
    if (request == nullptr || request->state != RequestState::filled) continue;
    const auto* block = scene_.stored.find<Reservation>(request->id);
    require(block != nullptr && block->form() == Form::blocks, "{} was filled with nothing", request->id);
    require(scene_.now >= state_.counters().down_until, "{} was filled while the server was down",
            request->id);
    if (!undone) undone = scene_.stored;
    const StoredRecords sold = *undone;
    undone->apply({*block, true});
    undone->apply({*request});
    const Floors floors = draw_floors(scene_.fleet, *undone, scene_.now);
    const Scene before{scene_.fleet, *undone, floors, scene_.now};

    Money fee;
    for (const Charge& charge : changes.charges) {
      if (charge.resource_id == block->id.text() && charge.kind == ChargeKind::block_fee)
        fee += charge.amount;
    }
    require_as_requested(before, *request, *block, fee);
    const std::string passed = treasurer_.passed_by({scene_.fleet, *undone, sold, {}, scene_.now},
                                                    accountant_, state_, Treasurer::kRounding);
    require(passed.empty(), "{} was filled past {}", block->id, passed);
    promises.note_block(block->id, block->count, span_from(scene_, *request, block->span.start));
    accountant_.note_owed(block->account, fee);
    if (holds_moved) continue;
    require(fee == block_fee(before, {block->zone, block->instance_type}, block->count, block->span),
            "{} has the wrong fee", block->id);
    require_in_turn(before, *request, *block);
  }
}

void Usher::require_none_left() const {
  for (const auto& [id, request] : scene_.stored.all<WaitingRequest>()) {
    require(scene_.now <= request.latest_start && !picks_of(scene_, request).empty(),
            "{} has no chance left, and did not expire", id);
    if (scene_.now < state_.counters().down_until) continue;
    const Time start = first_fit(scene_, request);
    require(start == kForever, "{} was left waiting, though it fits at {}", id,
            start == kForever ? "" : format_time(start));
  }
}

}  // namespace berth::model
