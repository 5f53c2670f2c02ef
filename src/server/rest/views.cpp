#include "server/rest/views.h"

#include "ledger/billing/billing.h"
#include "ledger/queries.h"

namespace berth::server::rest {
namespace {

using ledger::Reservation;

Json view_rates(const Reservation& reservation) {
  Json::Array rates;
  for (const ledger::Lot& lot : lots_of(reservation)) {
    rates.push_back(
        Json::object({{"count", lot.count}, {"rate", view(lot.rate)}, {"idle_rate", view(lot.idle_rate)}}));
  }
  return rates;
}

Json view_pod_terms(const Reservation& reservation) {
  if (reservation.form != Form::pods) return {};
  const ledger::PodTerms& pods = reservation.pods;
  return Json::object({{"cluster", pods.cluster},
                       {"namespaces", view(pods.namespaces)},
                       {"shape", view(pods.shape)},
                       {"idle_rate", view(pods.idle_rate)}});
}

// The ledger counts a node as delivered from when it is chosen, which is before the cluster has it.
int ready_in(const ledger::State& state, const Reservation& reservation, const std::string& cluster) {
  return static_cast<int>(std::ranges::count_if(state.instances_in(reservation.id), [&](const auto& entry) {
    const ledger::Instance& instance = *entry.second;
    return instance.cluster == cluster && instance.state == ledger::InstanceState::running &&
           state.get<ledger::Node>(instance.node).cluster == cluster;
  }));
}

void add_owners_part(Json& json, const ledger::State& state, const Reservation& reservation) {
  Money fee;
  Json::Array periods;
  for (const ledger::Period& period : reservation.periods) {
    fee += period.fee;
    periods.push_back(Json::object({{"start", view(period.span.start)},
                                    {"end", view(period.span.end)},
                                    {"rate", view(period.rate)},
                                    {"fee", view(period.fee)},
                                    {"bought_at", view(period.bought_at)}}));
  }
  Json::Array associations;
  for (const ledger::Association& association : reservation.associations) {
    const std::string waits =
        reservation.finished() ? "" : association_waits_for(state, reservation, association);
    associations.push_back(Json::object({{"cluster", association.cluster},
                                         {"count", association.count},
                                         {"delivered", association.delivered},
                                         {"ready", ready_in(state, reservation, association.cluster)},
                                         {"waiting_for", or_null(waits)}}));
  }
  json.set("fee", view(fee))
      .set("idle_cost", idle_cost(reservation, state.now()).text())
      .set("periods", std::move(periods))
      .set("instalments", view(reservation.instalments))
      .set("associations", std::move(associations))
      .set("shared_with", view(reservation.shared_with))
      .set("tags", view(reservation.tags))
      .set("account_name", account_name(state, reservation.account));
}

}  // namespace

Json view(Time time) {
  return time >= kForever ? Json() : Json(format_time(time));
}

Json view(Money amount) {
  return format_money(amount);
}

Json view(const ledger::Tags& pairs) {
  return Json::object_of({pairs.begin(), pairs.end()});
}

Json view(const std::set<std::string>& names) {
  return Json::Array(names.begin(), names.end());
}

Json view(const std::set<Form>& forms) {
  Json::Array names;
  for (const Form form : forms) names.push_back(view(form));
  return names;
}

Json view(const ledger::PodShape& shape) {
  return Json::object({{"accelerator", shape.accelerator},
                       {"gpus", shape.gpus},
                       {"millicpus", shape.millicpus},
                       {"memory_mib", shape.memory_mib}});
}

Json view(const std::vector<ledger::Instalment>& instalments) {
  Json::Array items;
  for (const ledger::Instalment& instalment : instalments) {
    items.push_back(Json::object({{"due", view(instalment.month.start)},
                                  {"amount", view(instalment.amount)},
                                  {"charged", instalment.charged}}));
  }
  return items;
}

Json view(const ledger::SetAside& mark) {
  return mark.marked() ? Json::object({{"since", view(mark.since)}}) : Json();
}

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json account_name(const ledger::State& state, const std::string& id) {
  const auto* account = state.find<ledger::Account>(id);
  return account == nullptr ? Json() : Json(account->name);
}

Json view_quotas(const ledger::State& state, const ledger::Account& account) {
  Json::Array quotas;
  for (const std::string_view name : ledger::names_of<ledger::Quota>()) {
    const ledger::Quota quota = *ledger::parse_name<ledger::Quota>(name);
    const std::optional<int> limit = quota_limit(state, account, quota);
    quotas.push_back(
        Json::object({{"name", name},
                      {"limit", limit ? Json(*limit) : Json()},
                      {"used", state.holdings(account.id).usage_of(quota).load_at(state.now())}}));
  }
  return quotas;
}

Json view_reservation(const ledger::State& state, const Reservation& reservation, bool as_owner) {
  Json::Array islands;
  for (const ledger::Share& share : reservation.shares) {
    islands.push_back(Json::object({{"name", share.island}, {"count", share.count}}));
  }
  Json json = Json::object({{"id", reservation.id},
                            {"arn", arn_of(reservation)},
                            {"account_id", reservation.account},
                            {"form", view(reservation.form)},
                            {"state", view(reservation.state)},
                            {"instance_type", reservation.instance_type},
                            {"region", reservation.region},
                            {"zone", reservation.zone},
                            {"open", reservation.open},
                            {"count", reservation.count},
                            {"used", reservation.used()},
                            {"available", reservation.available()},
                            {"short_by", reservation.short_by()},
                            {"at_risk", reservation.at_risk()},
                            {"created_at", view(reservation.created_at)},
                            {"start", view(reservation.span.start)},
                            {"end", view(reservation.span.end)},
                            {"finished_at", view(reservation.finished_at)},
                            {"warn_at", view(reservation.timetable.warn_at)},
                            {"terminate_at", view(reservation.timetable.terminate_at)},
                            {"rate", view(reservation.rate)},
                            {"rates", view_rates(reservation)},
                            {"set_aside", view(reservation.set_aside)},
                            {"islands", std::move(islands)},
                            {"pods", view_pod_terms(reservation)}});
  static const Reservation nothing;
  add_owners_part(json, state, as_owner ? reservation : nothing);
  return json;
}

}  // namespace berth::server::rest
