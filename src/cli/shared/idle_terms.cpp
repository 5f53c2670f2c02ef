#include "cli/shared/idle_terms.h"

#include "api/market.h"
#include "cli/output/terminal.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

void note_taking_back(const api::Catalog& policy, api::Form form, bool dated, bool priced) {
  const bool no_show = dated && policy.no_show_after_seconds;
  if (no_show) {
    note(fmt::format("If nothing has run in it {} after its start, it is released. You are warned halfway.",
                     format_duration(Duration(*policy.no_show_after_seconds))));
  }
  if (policy.reclaim_idle_after_seconds) {
    note(fmt::format("If all its GPUs are measured as idle for {}, it is taken back. {}",
                     format_duration(Duration(*policy.reclaim_idle_after_seconds)),
                     policy.idle_exempt ? "Your account is exempt for now." : "You are warned halfway."));
  }
  if (form != api::Form::blocks || !priced || !(no_show || policy.reclaim_idle_after_seconds)) return;
  note(policy.give_back_refund_percent > 0
           ? fmt::format("The time that a block loses in this way is refunded at {:g}%.",
                         policy.give_back_refund_percent)
           : "The time that a block loses in this way is not refunded.");
}

void note_default_lending(const api::Catalog& policy, bool priced) {
  const std::string credit =
      priced ? fmt::format(", and you are credited {:g}% of what that pays", policy.lending_credit_percent)
             : "";
  note(
      fmt::format("Its idle slots are lent to interruptible work{}. Your own launch may wait two minutes for "
                  "that work to leave. `berth lend ID --count 0` ends it.",
                  credit));
}

Result<> note_policy(const Result<api::Catalog>& policy, api::Form form, bool dated) {
  if (!policy) return fail("cannot read the terms of sale: {}", policy.error().message);
  const bool priced = !is_all_free(policy->pools);
  if (form != api::Form::subscriptions) note_taking_back(*policy, form, dated, priced);
  if (form != api::Form::pods && policy->lend_by_default) note_default_lending(*policy, priced);
  return {};
}

}  // namespace

Result<> note_idle_terms(const Arguments& arguments, api::Form form, bool dated) {
  return note_policy(catalog_of(arguments), form, dated);
}

Result<> note_idle_terms(const client::Client& client, api::Form form, bool dated) {
  return note_policy(catalog_of(client), form, dated);
}

std::optional<std::string> describe_taking_back(const api::Reservation& booking) {
  if (booking.activity && booking.activity->reclaimed)
    return fmt::format("{} was taken back, since its GPUs stayed idle.", booking.id);
  if (booking.state == api::State::cancelled && booking.no_show_at)
    return fmt::format("{} was released, since nothing had run in it.", booking.id);
  return std::nullopt;
}

}  // namespace berth::cli
