#include "cli/shared/budgets.h"

#include "base/core/text.h"
#include "cli/output/terminal.h"

namespace berth::cli {

Options budget_options() {
  return {
      {.name = "--gpu-hours", .value = "N", .help = "A budget in GPU-hours; or none"},
      {.name = "--spend", .value = "USD", .help = "A budget in dollars; or none"},
      {.name = "--per", .value = "PERIOD", .help = "How often that budget renews", .choices = "week|month"},
      ignored_yes_option()};
}

Result<std::optional<Money>> money_or_none(const Arguments& arguments, std::string_view option) {
  if (arguments.text(option) == "none") return std::nullopt;
  return BERTH_TRY(arguments.money(option));
}

Result<json::Omittable<api::BudgetLimits>> read_budget_limits(const Arguments& arguments) {
  const bool given = arguments.has("--gpu-hours") || arguments.has("--spend");
  if (!given && arguments.has("--per")) return fail("--per goes with --gpu-hours or --spend");
  if (!given) return json::Omittable<api::BudgetLimits>();
  if (!arguments.has("--per")) return fail("say which budget, with --per week or --per month");
  const bool weekly = arguments.text("--per") == "week";
  api::BudgetLimits limits;
  if (arguments.has("--gpu-hours")) {
    std::optional<int>& hours = (weekly ? limits.gpu_hours_per_week : limits.gpu_hours_per_month).emplace();
    if (arguments.text("--gpu-hours") != "none") hours = BERTH_TRY(arguments.integer("--gpu-hours"));
  }
  if (arguments.has("--spend"))
    (weekly ? limits.spend_per_week : limits.spend_per_month)
        .emplace(BERTH_TRY(money_or_none(arguments, "--spend")));
  return json::Omittable<api::BudgetLimits>(limits);
}

std::string describe_limits(const api::BudgetLimits& limits) {
  std::vector<std::string> parts;
  const auto add = [&](const auto& hours, const auto& spend, std::string_view period) {
    if (hours && *hours) parts.push_back(fmt::format("{} a {}", count_of(**hours, "GPU-hour"), period));
    if (spend && *spend) parts.push_back(fmt::format("{} a {}", dollars(**spend), period));
  };
  add(limits.gpu_hours_per_week, limits.spend_per_week, "week");
  add(limits.gpu_hours_per_month, limits.spend_per_month, "month");
  return parts.empty() ? "none" : join(parts, ", ");
}

Exit show_terms(const Arguments& arguments, const Received<api::AccountTerms>& terms,
                const json::Object& more) {
  if (const Format format = output_format(arguments); format == Format::json || format == Format::yaml)
    return show(arguments, terms.document);
  json::Object lines{{"account", terms.name},
                     {"budget", describe_limits(terms.limits)},
                     {"each_user", describe_limits(terms.each_user)},
                     {"over_budget", json::name_of(terms.over_budget)}};
  if (terms.owed != MoneySum() || terms.max_owed) lines["owed"] = dollars(terms.owed);
  if (terms.max_owed) lines["max_owed"] = dollars(*terms.max_owed);
  if (terms.discount_percent > 0) lines["discount"] = fmt::format("{}%", terms.discount_percent);
  std::vector<std::string> prices;
  for (const api::OwnPrice& own : terms.prices)
    prices.push_back(fmt::format("{} {} an hour", own.instance_type, dollars(own.price.value_or(Money{}))));
  if (!prices.empty()) lines["prices"] = join(prices, ", ");
  if (terms.suspension)
    lines["suspended"] = terms.suspension->reason.empty() ? "yes" : terms.suspension->reason;
  if (output_format(arguments) == Format::table) lines.insert(more.begin(), more.end());
  return show(arguments, lines);
}

json::Array describe_quotas(const std::vector<api::Quota>& quotas) {
  json::Array described;
  for (const api::Quota& quota : quotas) {
    const std::string limit = quota.limit ? fmt::format("/{}", *quota.limit) : "";
    if (quota.limit || quota.used != 0)
      described.emplace_back(fmt::format("{} {}{}", quota.name, quota.used, limit));
  }
  return described;
}

}  // namespace berth::cli
