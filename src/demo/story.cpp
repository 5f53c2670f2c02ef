#include "demo/story.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "api/accounts.h"
#include "api/admin.h"
#include "api/bookings.h"
#include "api/budgets.h"
#include "api/fleet.h"
#include "api/users.h"
#include "api/wait_list.h"
#include "demo/sample.h"

namespace berth::demo {
namespace {

constexpr Money kDollar{1'000'000};
constexpr Money kGuestsRate{15 * kDollar.micros};

api::Tags named(std::string_view name) {
  return {{"Name", std::string(name)}};
}

class Story {
 public:
  Story(Cast& cast, Time today) : cast_(cast), today_(today), operator_(cast.api(kOperator)) {}

  Result<> play() {
    BERTH_TRY(add_people());
    for (const Holding& holding : sample_.holdings) {
      at(holding.start < kFarAhead ? std::min(holding.start, kPlanning) : kPresent,
         [&] { return buy(holding); });
      at(holding.start, [&] { return use(holding); });
    }
    for (const Wish& wish : sample_.wishes) at(wish.asked, [&] { return wait_for(wish); });
    for (const Breakdown& breakdown : sample_.breakdowns) {
      at(breakdown.start, [&] { return break_down(breakdown); });
      at(breakdown.start + breakdown.length, [&] { return repair(breakdown); });
    }
    for (const Upkeep& upkeep : sample_.upkeep) at(kPlanning, [&] { return schedule(upkeep); });
    // Last, since what a week or a month holds depends on the date, and a limit takes no booking away.
    at(kPresent, [&] { return set_budgets(); });

    Duration now = kOpening;
    for (const auto& [time, step] : steps_) {
      if (std::exchange(now, time) != time)
        BERTH_TRY(operator_.call(api::kMoveClock, {.set = today_ + time}));
      BERTH_TRY(step());
    }
    return {};
  }

 private:
  void at(Duration time, std::function<Result<>()> step) {
    if (time <= kPresent) steps_.emplace(time, std::move(step));
  }

  Result<> add_people() {
    for (const Team& team : sample_.teams)
      BERTH_TRY(operator_.call(api::kCreateAccount, {.name = std::string(team.name)}));
    for (const Person& person : sample_.people) {
      const api::AddedUser added = BERTH_TRY(operator_.call(
          api::kAddUser, {.name = user_of(person.who),
                          .role = person.role,
                          .email = fmt::format("{}@{}.example", user_of(person.who), team_of(person.who)),
                          .account = team_of(person.who)}));
      BERTH_TRY(cast_.add(person.who, {added.access_key_id, added.secret_access_key}));
    }
    return {};
  }

  Result<> buy(const Holding& holding) {
    const client::ApiClient buyer = cast_.api(holding.who);
    const std::string type(holding.pool.instance_type);
    const std::string zone(holding.pool.zone);
    const api::Tags tags = named(holding.name);
    std::string& id = ids_[&holding];
    if (holding.form == api::Form::subscriptions) {
      const api::NewSubscription order{
          .instance_type = type, .zone = zone, .count = holding.count, .months = 12, .tags = tags};
      id = BERTH_TRY(buyer.call(api::kCreateSubscription, order)).value_or(api::Reservation()).id;
    } else if (holding.form == api::Form::reservations) {
      const api::NewReservation order{
          .instance_type = type, .zone = zone, .count = holding.count, .tags = tags};
      id = BERTH_TRY(buyer.call(api::kCreateReservation, order)).value_or(api::Reservation()).id;
    } else if (holding.form == api::Form::blocks) {
      const api::NewBooking order{.instance_type = type,
                                  .count = holding.count,
                                  .zone = zone,
                                  .start = today_ + holding.start,
                                  .seconds = holding.length.count(),
                                  .tags = tags};
      id = BERTH_TRY(buyer.call(api::kBook, order)).value_or(api::Booking()).reservations.at(0).id;
    }
    return {};
  }

  Result<> use(const Holding& holding) {
    const std::string& id = ids_.at(&holding);
    const client::ApiClient holder = cast_.api(holding.who);
    BERTH_TRY(launch(holding, holding.who, holding.launched));
    if (holding.lends) BERTH_TRY(holder.call(api::kLendReservation, {}, {id}));
    if (holding.guest.empty()) return {};
    const api::Sharing terms{
        .add = {team_of(holding.guest)}, .max_count = std::optional(2), .rate = kGuestsRate};
    BERTH_TRY(holder.call(api::kShareReservation, terms, {id}));
    return launch(holding, holding.guest, 1);
  }

  Result<> launch(const Holding& holding, std::string_view who, int count) {
    const std::string_view zone = holding.pool.zone;
    client::Launch machines{.instance_type = std::string(holding.pool.instance_type),
                            .count = count,
                            .zone = std::string(zone),
                            .reservation_id = ids_.at(&holding),
                            .image_id = "ami-training",
                            .tags = named(holding.name)};
    if (holding.form == api::Form::blocks) machines.market_type = "capacity-block";
    if (holding.form == api::Form::on_demand) machines.market_type = "spot";
    BERTH_TRY(cast_.ec2(who, std::string(zone.substr(0, zone.size() - 1))).run_instances(machines));
    return {};
  }

  Result<> wait_for(const Wish& wish) {
    const api::NewWaitingRequest request{.instance_type = std::string(wish.pool.instance_type),
                                         .count = wish.count,
                                         .zone = std::string(wish.pool.zone),
                                         .start = today_ + wish.start,
                                         .start_by = today_ + wish.start_by,
                                         .seconds = wish.length.count(),
                                         .tags = named(wish.name)};
    BERTH_TRY(cast_.api(wish.who).call(api::kJoinWaitList, request));
    return {};
  }

  Result<> break_down(const Breakdown& breakdown) {
    BERTH_TRY(operator_.call(api::kFailNode, {std::string(breakdown.reason)}, {std::string(breakdown.node)}));
    return {};
  }

  Result<> repair(const Breakdown& breakdown) {
    BERTH_TRY(operator_.call(api::kRestoreNode, {}, {std::string(breakdown.node)}));
    return {};
  }

  Result<> schedule(const Upkeep& upkeep) {
    BERTH_TRY(operator_.call(api::kScheduleMaintenance, {.island = std::string(upkeep.island),
                                                         .reason = std::string(upkeep.reason),
                                                         .count = upkeep.count,
                                                         .start = today_ + upkeep.start,
                                                         .end = today_ + upkeep.start + upkeep.length}));
    return {};
  }

  Result<> set_budgets() {
    for (const Team& team : sample_.teams) {
      const api::BudgetLimits limits{.spend_per_month =
                                         std::optional(kDollar.scaled(team.dollars_a_month, 1))};
      BERTH_TRY(operator_.call(api::kSetTerms, {.limits = limits}, {std::string(team.name)}));
      BERTH_TRY(allow({.account = std::string(team.name)}, team.gpu_hours_a_week_each));
    }
    for (const Person& person : sample_.people)
      BERTH_TRY(
          allow({.account = team_of(person.who), .user = user_of(person.who)}, person.gpu_hours_a_week));
    return {};
  }

  Result<> allow(api::AllowanceChange change, int gpu_hours_a_week) {
    if (gpu_hours_a_week == 0) return {};
    change.limits.gpu_hours_per_week = std::optional(gpu_hours_a_week);
    BERTH_TRY(operator_.call(api::kSetAllowance, change));
    return {};
  }

  const Sample sample_ = sample();
  Cast& cast_;
  Time today_;
  client::ApiClient operator_;
  std::multimap<Duration, std::function<Result<>()>> steps_;  // Those of one time keep their order.
  std::map<const Holding*, std::string> ids_;                 // Empty for spot work.
};

}  // namespace

Result<> play_story(Cast& cast, Time today) {
  return Story(cast, today).play();
}

std::string team_of(std::string_view who) {
  return std::string(who.substr(0, who.find('/')));
}

std::string user_of(std::string_view who) {
  return std::string(who.substr(who.find('/') + 1));
}

}  // namespace berth::demo
