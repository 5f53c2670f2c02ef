#include "server/rest/views.h"

#include "ledger/idle/measured_use.h"

namespace berth::server::rest {

std::optional<Time> unless_forever(Time time) {
  return time >= kForever ? std::nullopt : std::optional(time);
}

std::optional<std::int64_t> seconds_of(std::optional<Duration> length) {
  return length ? std::optional(length->count()) : std::nullopt;
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> account_name(const ledger::State& state, const std::string& id) {
  const auto* account = state.find<ledger::Account>(id);
  return account == nullptr ? std::nullopt : std::optional(account->name);
}

api::Names to_api(const std::set<std::string>& names) {
  return {names.begin(), names.end()};
}

std::vector<api::Form> to_api(const std::set<Form>& forms) {
  std::vector<api::Form> views;
  for (const Form form : forms) views.push_back(to_api<api::Form>(form));
  return views;
}

api::PodShape to_api(const ledger::PodShape& shape) {
  return {shape.accelerator, shape.gpus, shape.millicpus, shape.memory_mib};
}

std::vector<api::Instalment> to_api(const std::vector<ledger::Instalment>& instalments) {
  std::vector<api::Instalment> views;
  for (const ledger::Instalment& each : instalments)
    views.push_back({each.month.start, each.amount, each.charged});
  return views;
}

std::optional<api::SetAside> to_api(const ledger::SetAside& mark) {
  return mark.marked() ? std::optional(api::SetAside{mark.since}) : std::nullopt;
}

std::optional<api::Activity> view_activity(const ledger::Activity& activity, Time now) {
  if (activity.gpu_seconds == 0) return std::nullopt;
  api::Activity seen{.measured_at = activity.measured_at,
                     .average_busy_percent = static_cast<int>(
                         (activity.percent_seconds + activity.gpu_seconds / 2) / activity.gpu_seconds),
                     .reclaimed = activity.reclaimed};
  const bool fresh = now <= activity.measured_at + ledger::kFreshestReport;
  if (fresh) seen.busy_percent = activity.busy_percent;
  if (fresh || activity.reclaimed) seen.idle_since = unless_forever(activity.idle_since);
  if (fresh && !activity.reclaimed) seen.reclaim_at = unless_forever(activity.reclaim_at());
  return seen;
}

ledger::PodShape to_ledger(const api::PodShape& shape) {
  return {shape.accelerator, shape.gpus, shape.millicpus, shape.memory_mib};
}

}  // namespace berth::server::rest
