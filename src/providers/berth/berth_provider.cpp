#include <algorithm>
#include <set>

#include "api/accounts.h"
#include "api/budgets.h"
#include "api/instances.h"
#include "api/market.h"
#include "api/reservations.h"
#include "api/session.h"
#include "client/api_client.h"
#include "providers/ec2_provider.h"

namespace berth::providers {
namespace {

using Quotas = std::vector<api::Quota>;

std::optional<Quota> named_quota(const Quotas& rows, api::QuotaName name, int per_instance = 1,
                                 const char* unit = "instances") {
  for (const api::Quota& row : rows) {
    if (row.name == api::name_of(name) && row.limit) return Quota{*row.limit, row.used, per_instance, unit};
  }
  return std::nullopt;
}

Allowance allowance_in(const api::Budget& budget) {
  Allowance left{fmt::format("the {}ly budget of {} that renews at {}", api::name_of(budget.per),
                             budget.user.value_or("the account"), format_time(budget.renews_at)),
                 {budget.start, budget.renews_at}};
  if (budget.gpu_hours_limit) left.gpu_hours = *budget.gpu_hours_limit - budget.gpu_hours;
  if (budget.spend_limit) left.money = MoneySum(*budget.spend_limit) - budget.spend;
  return left;
}

class BerthProvider final : public Ec2Provider {
 public:
  using Ec2Provider::Ec2Provider;

  Outcome<std::string> account_id() override { return BERTH_TRY(library().identity()).account_id; }
  Viewpoint viewpoint_at(Time now) const override { return {.now = now, .on_berth = true}; }

  // A member can neither change nor count on what is not theirs, so plans leave it out.
  List<Reservation> reservations(const RegionRef& region, const ReservationFilter& filter) override {
    return without_teammates(BERTH_TRY(Ec2Provider::reservations(region, filter)));
  }

  Outcome<Survey<Reservation>> find_reservations(const Names& regions,
                                                 const ReservationFilter& filter) override {
    Survey<Reservation> survey = BERTH_TRY(Ec2Provider::find_reservations(regions, filter));
    survey.items = BERTH_TRY(without_teammates(std::move(survey.items)));
    return survey;
  }

  // EC2's protocol launches into a subscription, but does not list one.
  Outcome<std::optional<Reservation>> reservation(const RegionRef& region, const std::string& id) override {
    if (!id.starts_with("sub-")) return Ec2Provider::reservation(region, id);
    const api::Reservation held = BERTH_TRY(server().call(api::kGetReservation, {}, {id}));
    return std::optional(Reservation{.id = held.id,
                                     .owner_id = held.account_id,
                                     .instance_type = held.instance_type,
                                     .region = held.region,
                                     .zone = held.zone,
                                     .state = api::name_of(held.state),
                                     .available = held.available,
                                     .size = held.count,
                                     .start = held.start,
                                     .end = held.end,
                                     .used = held.used});
  }

  Outcome<std::optional<SoldTerms>> sold_terms(const std::string& id) override {
    const api::Reservation sale = BERTH_TRY(server().call(api::kGetReservation, {}, {id}));
    SoldTerms terms{.highest_rate = sale.rate};
    for (const api::Lot& lot : sale.rates) {
      terms.highest_rate = std::max(terms.highest_rate, lot.rate);
      terms.lots.push_back({lot.count, lot.idle_rate, lot.rate});
    }
    if (sale.end && sale.terminate_at) terms.terminate_before = *sale.end - *sale.terminate_at;
    terms.can_start_lending = sale.lending && sale.lending->count == 0;
    terms.can_give_back = sale.change_terms.has_value();
    if (sale.guests.empty()) return std::optional(terms);
    const auto guest = std::ranges::find(sale.guests, BERTH_TRY(account_id()), &api::Guest::account_id);
    if (guest != sale.guests.end()) {
      terms.has_guest_terms = true;
      terms.guest_rate = guest->rate;
      if (guest->max_count) terms.guest_room = std::max(0, *guest->max_count - guest->used);
    }
    return std::optional(terms);
  }

  List<Activity> activities() override {
    std::vector<Activity> found;
    const auto add = [&](const auto& it) {
      if (!it.activity) return;
      found.push_back({it.id, it.instance_type, it.region, it.activity->busy_percent,
                       it.activity->average_busy_percent, it.activity->idle_since, it.activity->reclaim_at});
    };
    for (const api::Reservation& reservation : BERTH_TRY(server().list(api::kListReservations))) {
      if (reservation.state == api::State::active) add(reservation);
    }
    for (const api::Instance& machine : BERTH_TRY(server().list(api::kListInstances))) {
      if (machine.state == api::InstanceState::running && !machine.reservation_id) add(machine);
    }
    return found;
  }

  Outcome<std::optional<Quota>> quota(const RegionRef& /*region*/, const Hardware& hardware,
                                      Span span) override {
    const Quotas now = BERTH_TRY(server().list(api::kListQuotas));
    const std::optional<Quota> instances = named_quota(now, api::QuotaName::instances);
    const std::optional<Quota> gpus = BERTH_TRY(gpus_during(now, hardware, span));
    return gpus && (!instances || gpus->instances_left() < instances->instances_left()) ? gpus : instances;
  }

  Outcome<std::optional<Quota>> gpu_quota(const Hardware& hardware, Span span) override {
    return gpus_during(BERTH_TRY(server().list(api::kListQuotas)), hardware, span);
  }

  List<Allowance> allowances(Time until) override {
    const auto terms = server().call(api::kGetTerms);
    if (!terms && terms.error().code == "UnknownRoute") return {};  // a server from before there were budgets
    std::vector<Allowance> found;
    if (const std::optional<Money> most = BERTH_TRY(terms).max_owed)
      found.push_back({"what the account may owe", {Time{}, kForever}, {}, MoneySum(*most) - terms->owed});
    for (api::BudgetQuery query; query.at.value_or(Time{}) < until;) {
      Time next = kForever;
      for (const api::Budget& budget : BERTH_TRY(server().list(api::kListBudgets, query))) {
        if (!budget.gpu_hours_limit && !budget.spend_limit) continue;
        next = std::min(next, budget.renews_at);
        if (!query.at || budget.start == *query.at) found.push_back(allowance_in(budget));
      }
      query.at = next;
    }
    return found;
  }

  Outcome<std::optional<int>> block_limit() override {
    const std::optional<Quota> found =
        named_quota(BERTH_TRY(server().list(api::kListQuotas)), api::QuotaName::block_instances);
    return found ? std::optional(found->limit) : std::nullopt;
  }

  std::string block_quota_risk(const RegionRef& /*region*/, const std::string& /*type*/) override {
    return "";
  }

  Outcome<std::optional<std::vector<Money>>> split_fees(const std::string& type, const std::string& zone,
                                                        int count, int pieces, Span span) override {
    return std::optional(
        BERTH_TRY(server().call(api::kQuoteSplit, {type, zone, count, pieces, span.start, span.end})).fees);
  }

  // EC2's DryRun tries permission alone. The JSON API's decides the whole request, and keeps nothing.
  Outcome<Reservation> purchase_block(const RegionRef& region, const BlockPurchase& purchase) override {
    Reservation block = BERTH_TRY(Ec2Provider::purchase_block(region, purchase));
    if (purchase.dry_run)
      BERTH_TRY(server().call(api::kPurchaseBlock, {.offering_id = purchase.offering_id, .dry_run = true}));
    return block;
  }

  Outcome<BlockExtension> purchase_extension(const RegionRef& region,
                                             const ExtensionPurchase& purchase) override {
    BlockExtension extension = BERTH_TRY(Ec2Provider::purchase_extension(region, purchase));
    if (purchase.dry_run)
      BERTH_TRY(server().call(api::kExtendBlock, {purchase.offering_id, true}, {purchase.reservation_id}));
    return extension;
  }

  // EC2's DryRun checks every field, so a new one belongs here only if it decides whether there is room.
  Outcome<Reservation> create_reservation(const RegionRef& region, const NewReservation& request) override {
    if (request.dry_run) {
      BERTH_TRY(server().call(api::kCreateReservation, {.instance_type = request.instance_type,
                                                        .zone = request.zone,
                                                        .platform = request.platform,
                                                        .count = request.count,
                                                        .open = !request.targeted,
                                                        .start = request.start,
                                                        .end = request.end,
                                                        .tags = request.tags,
                                                        .dry_run = true}));
    }
    return Ec2Provider::create_reservation(region, request);
  }

 private:
  ApiClient server() const { return ApiClient(library()); }

  List<Reservation> without_teammates(std::vector<Reservation> found) const {
    if (found.empty()) return found;
    const api::Whoami caller = BERTH_TRY(server().call(api::kWhoami));
    if (caller.role != api::Role::member) return found;
    std::set<std::string> others;
    for (const api::Reservation& held : BERTH_TRY(server().list(api::kListReservations, {.history = true}))) {
      if (held.account_id == caller.account_id && held.user != caller.user) others.insert(held.id);
    }
    std::erase_if(found, [&](const Reservation& reservation) { return others.contains(reservation.id); });
    return found;
  }

  // A server that is too old to be asked about a span has no quota in GPUs either.
  Outcome<std::optional<Quota>> gpus_during(const Quotas& now, const Hardware& hardware, Span span) const {
    const int each = hardware.accelerators ? hardware.accelerators->count : 0;
    if (each == 0 || !named_quota(now, api::QuotaName::gpus)) return {};
    api::QuotaQuery query{.start = span.start};
    if (span.end != kForever) query.end = span.end;
    return named_quota(BERTH_TRY(server().list(api::kListQuotas, query)), api::QuotaName::gpus, each, "GPUs");
  }
};

}  // namespace

std::shared_ptr<Provider> open_berth(const Client& client) {
  return std::make_shared<BerthProvider>(client,
                                         Capabilities{.name = "Berth",
                                                      .idempotent_purchase = true,
                                                      .quota_scope = Capabilities::QuotaScope::account,
                                                      .keeps_own_clock = true,
                                                      .dry_run_checks_capacity = true,
                                                      .reclaims_nodes = true,
                                                      .operator_sets_catalog = true,
                                                      .has_json_api = true});
}

}  // namespace berth::providers
