// Why a booking by GPUs or by the hour, a change to a block, or a cancellation must or may be refused.

#include <algorithm>

#include "model/grounds.h"
#include "model/queue.h"
#include "model/wishes.h"

namespace berth::model {
namespace {

constexpr int kMostGpus = 100'000;

bool is_within_quotas(const Scene& scene, const std::string& account, const Pick& more, Span span) {
  return more.count <= quota_left(scene, account, Quota::block_instances, span) &&
         more.gpus <= quota_left(scene, account, Quota::gpus, span);
}

// Says whether the booking is unusable, whatever its dates.
bool weigh_wish(Grounds& grounds, const BookBlocks& it) {
  const Fleet& fleet = grounds.scene.fleet;
  const bool by_type = !it.instance_type.empty();
  grounds.may(Code::unsupported, is_slurm(grounds.scene, it.cluster) &&
                                     grounds.scene.stored.find<Cluster>(it.cluster)->roster.empty());
  grounds.tags(it.tags);
  grounds.form(it.caller.account, Form::blocks);
  return grounds.must(Code::invalid_combination, by_type == it.gpus.has_value() ||
                                                     (by_type && !it.accelerator.empty()) ||
                                                     (it.every_days != 0 && !it.start)) ||
         grounds.must(Code::invalid_value,
                      !is_sold_length(fleet.policy, it.length) || is_too_long(fleet.policy, it.length)) ||
         (!it.zone.empty() && grounds.zone(it.caller, it.zone)) ||
         (!it.cluster.empty() && grounds.usable_cluster(it.caller.account, it.cluster) == nullptr) ||
         grounds.count(it.gpus.value_or(it.count), by_type ? fleet.policy.max_block_size : kMostGpus) ||
         grounds.must(Code::invalid_value, by_type && !fleet.instance_types.contains(it.instance_type) &&
                                               !find_builtin_instance_type(it.instance_type));
}

// Every set of dates that would do: one, unless it names no start. None if its dates are not sold.
std::vector<std::vector<Span>> dates_that_would_do(const Scene& scene, const BookBlocks& it) {
  const Policy& policy = scene.fleet.policy;
  const Time horizon = scene.now + policy.booking_horizon;
  std::vector<std::vector<Span>> options;
  if (!it.start) {
    for (Time start = boundary_from(policy, soonest_start(scene)); start <= horizon;
         start += policy.block_step)
      options.push_back(dates_from(policy, it, start));
    return options;
  }
  const std::optional<Time> start = sold_start(scene, *it.start);
  if (!start) return {};
  const std::vector<Span> dates = dates_from(policy, it, *start);
  const bool regular = start == it.start && start == boundary_from(policy, *start) && it.until > *start &&
                       it.length <= it.every_days * kDay;
  if (is_too_long(policy, dates.front().length()) || dates.back().start > horizon ||
      (it.every_days != 0 && !regular))
    return {};
  return {dates};
}

// Says whether the new span is unusable.
bool weigh_new_span(Grounds& grounds, const Reservation& block, const ChangeBlock& it,
                    std::optional<Span> span) {
  const Scene& scene = grounds.scene;
  const Policy& policy = scene.fleet.policy;
  const bool moves = it.start && it.start != block.span.start;
  if (grounds.must(Code::incorrect_state, moves && block.span.start <= scene.now) ||
      grounds.must(Code::invalid_value, !span || (it.length && !is_sold_length(policy, *it.length)))) {
    return true;
  }
  const Time terminate_at = block.timetable.terminate_at + (span->end - block.span.end);
  return grounds.must(Code::invalid_value,
                      (span->length() > block.span.length() && is_too_long(policy, span->length())) ||
                          (span->end < block.span.end && terminate_at <= std::max(scene.now, span->start)));
}

// On the island that it has, leaving aside that it could go elsewhere or use what it gives up.
bool has_room_in_place(const Scene& scene, const Reservation& block, Span span) {
  const Span hold{std::max(scene.now, span.start), block.timetable.held_until + (span.end - block.span.end)};
  const auto is_full = [&](const Association& it) {
    const Island& island = *scene.floors.at(block.placements.at(0).island).island;
    return span.end > block.span.end &&
           room_in_cluster(scene, island, it.cluster, {block.timetable.held_until, hold.end}) < block.count;
  };
  if (std::ranges::any_of(block.associations, is_full)) return false;
  if (span.start == block.span.start)
    return span.end < block.span.end || has_room_to_extend(scene, block, span.end);
  const Place place{block.zone, block.instance_type};
  if (is_too_late_for_block(scene, place, span.start) || !block.associations.empty()) return false;
  return block.count <= room_on_one_island(scene, place, Form::blocks, hold);
}

}  // namespace

void weigh(Grounds& grounds, const BookBlocks& it) {
  const Scene& scene = grounds.scene;
  if (weigh_wish(grounds, it)) return;
  const std::vector<Pick> picks = picks_for(scene, it);
  // One block cannot have that many, or none is sold.
  grounds.may(Code::invalid_value, picks.empty() && it.gpus > scene.fleet.policy.max_block_size);
  if (grounds.must(Code::unsupported, picks.empty())) return;
  const std::vector<std::vector<Span>> options = dates_that_would_do(scene, it);
  if (grounds.must(Code::invalid_value, options.empty())) return;
  grounds.may(Code::offering_expired, it.max_total.has_value());

  const auto any_option = [&](const auto& test) {
    return std::ranges::any_of(options, [&](const std::vector<Span>& dates) {
      return std::ranges::any_of(picks, [&](const Pick& pick) {
        return std::ranges::all_of(dates, [&](Span date) { return test(pick, date); });
      });
    });
  };
  const auto allowed = [&](const Pick& pick, Span date) {
    return is_within_quotas(scene, it.caller.account, pick, date);
  };
  const auto forbidden = [&](const Pick& pick) {
    return !std::ranges::all_of(options.front(), [&](Span date) { return allowed(pick, date); });
  };
  const auto lacks_room = [&](const Pick& pick) {
    return !std::ranges::all_of(options.front(), [&](Span date) { return plainly_fits(scene, pick, date); });
  };
  // Dates that touch get in each other's way, by their turnaround.
  const bool touch = it.every_days != 0 && hold_for(scene, options[0][0]).length() > it.every_days * kDay;
  if (!touch && any_option([&](const Pick& pick, Span date) {
        return allowed(pick, date) && plainly_fits(scene, pick, date);
      }))
    return;
  grounds.must(Code::quota_exceeded, !any_option(allowed));
  grounds.may(Code::quota_exceeded, std::ranges::any_of(picks, forbidden));
  grounds.may(Code::insufficient_capacity, touch || std::ranges::any_of(picks, lacks_room));
}

void weigh(Grounds& grounds, const JoinWaitList& it) {
  const Scene& scene = grounds.scene;
  const Policy& policy = scene.fleet.policy;
  const BookBlocks& booking = it.booking;
  if (grounds.must(Code::invalid_combination, booking.every_days != 0) || weigh_wish(grounds, booking))
    return;
  std::vector<Pick> picks = picks_for(scene, booking);
  grounds.may(Code::invalid_value, picks.empty() && booking.gpus > policy.max_block_size);
  if (grounds.must(Code::unsupported, picks.empty())) return;
  grounds.must(Code::invalid_value,
               !window_for(scene, it) || (booking.start && dates_that_would_do(scene, booking).empty()));
  std::erase_if(picks, [&](const Pick& pick) { return !is_possible(scene, pick); });
  if (grounds.must(Code::insufficient_capacity, picks.empty())) return;
  grounds.must(
      Code::invalid_value,
      booking.max_total && std::ranges::all_of(picks, [&](const Pick& pick) {
        const Money rate =
            scene.fleet.prices.at(pick.place.instance_type).scaled(policy.price_floor_permille, 1000);
        return rate.scaled(pick.count * booking.length.count(), kHour.count()) > *booking.max_total;
      }));
  const auto waiting = std::ranges::count_if(scene.stored.all<WaitingRequest>(), [&](const auto& entry) {
    return entry.second.account == booking.caller.account;
  });
  grounds.must(policy.wait_list_limit == 0 ? Code::unsupported_operation : Code::quota_exceeded,
               waiting >= policy.wait_list_limit);
}

void weigh(Grounds& grounds, const ChangeBlock& it) {
  const Scene& scene = grounds.scene;
  const Reservation* block = grounds.own_live_reservation(it.caller, it.id);
  if (block == nullptr || grounds.must(Code::invalid_value, block->form() != Form::blocks) ||
      grounds.must(Code::invalid_combination, !it.start && !it.length && !it.gpus)) {
    return;
  }
  const std::optional<Span> span = changed_span(scene, *block, it);
  if (weigh_new_span(grounds, *block, it, span) || (it.gpus && grounds.count(*it.gpus, kMostGpus))) return;
  grounds.may(Code::offering_expired, it.max_total.has_value());

  // Which size it gets is judged once it has one.
  const int each = gpus_of(scene, block->instance_type);
  const bool may_resize = it.gpus && *it.gpus != block->count * each;
  const bool shortens = span->end < block->span.end;
  const bool gains_time = span->intersect(block->span) != *span;
  const Time notice = std::min(block->timetable.warn_at, block->timetable.terminate_at - kInterruptionNotice);
  grounds.must(Code::unsupported_operation,
               !block->changeable() && (span->start != block->span.start || shortens));
  grounds.must(Code::incorrect_state, *span != block->span && block->warned);
  grounds.must(Code::incorrect_state,
               shortens && block->used() > 0 && notice + (span->end - block->span.end) < scene.now);
  if (gains_time) grounds.form(block->account, Form::blocks);
  if (may_resize) {
    grounds.may(Code::invalid_value, *it.gpus > scene.fleet.policy.max_block_size);
    grounds.may(Code::unsupported_operation, !block->changeable());
    grounds.may(Code::incorrect_state, block->warned || block->used() > 0 || !block->associations.empty());
    for (const Association& association : block->associations)
      grounds.may(Code::not_found,
                  Grounds(scene).usable_cluster(block->account, association.cluster) == nullptr);
    grounds.may(Code::suspended, grounds.is_suspended(block->account));
    grounds.may(Code::unauthorized, !grounds.may_buy(block->account, Form::blocks));
  }
  const bool has_sizes = std::ranges::any_of(scene.fleet.islands, [&](const Island& island) {
    return island.zone == block->zone && !island.sizes.empty();
  });
  const bool may_grow = may_resize && (has_sizes || *it.gpus > block->count * each);
  if (!gains_time && !may_grow) return;
  const int gpus = may_resize ? (*it.gpus + 7) / 8 * 8 : block->count * each;
  grounds.may(Code::quota_exceeded,
              !is_within_quotas(scene, block->account, {{}, may_resize ? gpus : block->count, gpus}, *span));
  grounds.may(Code::insufficient_capacity, may_grow || !has_room_in_place(scene, *block, *span));
}

void weigh(Grounds& grounds, const CancelReservation& it) {
  const Reservation* named =
      it.series ? grounds.own_reservation(it.caller, it.id) : grounds.own_live_reservation(it.caller, it.id);
  if (named == nullptr || grounds.must(Code::invalid_value, it.series && named->series_id().empty())) return;
  const auto is_left = [&](const auto& entry) {
    return !entry.second.finished() && entry.second.series_id() == named->series_id();
  };
  grounds.must(Code::incorrect_state,
               it.series && std::ranges::none_of(grounds.scene.stored.all<Reservation>(), is_left));
  for (const auto& date : grounds.scene.stored.all<Reservation>())
    grounds.must(Code::unauthorized, it.series && is_left(date) && is_kept_from(it.caller, date.second.user));
  grounds.must(Code::unsupported_operation, named->prepaid() && !named->changeable());
  grounds.may(Code::offering_expired, it.min_refund > Money{});
}

}  // namespace berth::model
