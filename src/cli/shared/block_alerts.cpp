#include "cli/shared/block_alerts.h"

#include <array>

#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/queries.h"
#include "cli/shared/shell_word.h"
#include "cli/shared/times.h"

namespace berth::cli {
namespace {

using buyer::BlockAlert;
using buyer::ExtensionQuote;
using buyer::Moment;

constexpr std::array kMoments{Moment::start, Moment::cutoff, Moment::end};

std::string name_of_moment(Moment moment) {
  constexpr std::array kNames{"start", "cutoff", "end"};
  return kNames.at(static_cast<std::size_t>(moment));
}

std::string_view name_of_quote(ExtensionQuote::State state) {
  constexpr std::array kNames{"on-sale", "not-on-sale", "bought", "too-late", "owner-only", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

// "in 1h30m, at Tue 2027-01-05 11:00 UTC", or once it has come "at Tue ...".
std::string describe_moment(const BlockAlert& alert, Time time) {
  std::string at = "at " + describe_time(alert.terms.zone, time);
  if (time <= alert.now) return at;
  return fmt::format("in {}, {}", format_duration(std::chrono::ceil<std::chrono::minutes>(time - alert.now)),
                     at);
}

// It asks before it pays, and pays no more than was quoted. Empty where there is nothing to try.
std::string extend_command(const Arguments& arguments, const BlockAlert& alert) {
  using enum ExtensionQuote::State;
  const auto& [state, offering, failure] = alert.extension.value();
  if (state != on_sale && state != unknown) return "";
  const client::Reservation& block = alert.block.reservation;
  std::string line = fmt::format("berth extend {} {} 1", shell_word(block.id),
                                 alert.terms.step_hours == 1 ? "--hours" : "--days");
  if (state == on_sale && offering.currency == "USD")
    line += " --max-cost " + format_money(limit_for(Money{offering.upfront_fee_micros}));
  line += " --region " + shell_word(block.region);
  if (const std::string& profile = alert.block.origin.profile; !profile.empty())
    line += " --profile " + shell_word(profile);
  return line + repeat_connection_options(arguments);
}

// As the command's limit reads.
std::string describe_cost(client::BlockOffering offering) {
  offering.upfront_fee_micros = limit_for(Money{offering.upfront_fee_micros}).micros;
  return offering.upfront_fee_micros == 0 ? "is free" : "costs " + describe_fee(offering);
}

std::string describe_extension(const Arguments& arguments, const BlockAlert& alert) {
  using enum ExtensionQuote::State;
  const auto& [state, offering, failure] = alert.extension.value();
  const std::string_view unit = alert.terms.step_hours == 1 ? "hour" : "day";
  const std::string command = extend_command(arguments, alert);
  switch (state) {
    case on_sale:
      return fmt::format("Another {} {}: {}", unit, describe_cost(offering), command);
    case not_on_sale:
      return fmt::format("Another {} is not on sale now.", unit);
    case bought:
      return "An extension has been bought, and moves the end only once its payment has settled.";
    case too_late:
      return "It is too late to extend it.";
    case owner_only:
      return fmt::format("Only its owner, account {}, can extend it.", alert.block.reservation.owner_id);
    case unknown:
      break;
  }
  return fmt::format("The price of another {} is unknown ({}). Try: {}", unit, failure.message, command);
}

std::string describe_ending(const BlockAlert& alert) {
  const Time terminate_at = alert.terms.timetable.terminate_at.value();
  std::string ending =
      fmt::format("Termination of its instances {} {}.", terminate_at > alert.now ? "begins" : "began",
                  describe_moment(alert, terminate_at));
  if (alert.now >= alert.terms.cutoff) return ending;
  const std::string cutoff =
      "The last chance to extend it is " + describe_moment(alert, alert.terms.cutoff) + ".";
  return alert.moment == Moment::cutoff ? cutoff + " " + ending : ending + " " + cutoff;
}

}  // namespace

Options alert_options() {
  return {{.name = "--before-start",
           .value = "DURATIONS",
           .help = "Alert this long before a block starts",
           .repeat = Repeat::list},
          {.name = "--before-end",
           .value = "DURATIONS",
           .help = "Alert this long before a block's instances are terminated",
           .repeat = Repeat::list},
          {.name = "--before-cutoff",
           .value = "DURATIONS",
           .help = "Alert this long before the last chance to extend a block",
           .repeat = Repeat::list}};
}

Result<buyer::AlertLeads> read_alert_leads(const Arguments& arguments) {
  buyer::AlertLeads leads;
  for (const Moment moment : kMoments) {
    const std::string option = "--before-" + name_of_moment(moment);
    if (arguments.has(option) && arguments.list(option).empty())
      return fail("{} needs a length of time", option);
    for (const std::string& text : arguments.list(option)) {
      const Result<Duration> lead = parse_duration(text);
      if (!lead || *lead < kMinute || *lead > buyer::kLongestLead) {
        return fail("{} needs lengths of time from 1m to {}, such as 30m or 1d,2h, not {}", option,
                    format_duration(buyer::kLongestLead), quote(text));
      }
      leads[moment].insert(*lead);
    }
  }
  if (leads.empty()) return leads;
  if (arguments.flag("--available-only") || BERTH_TRY(arguments.integer("--min-capacity")) > 0)
    return fail("--available-only and --min-capacity hide a block that is full, so it would get no alert");
  if (leads.contains(Moment::start) && !arguments.flag("--blocks") && arguments.flag("--active-only"))
    return fail("--before-start needs --blocks or --active-only=false, which list what has yet to start");
  return leads;
}

buyer::BlockAlerts::Seller block_seller(const Finder& finder) {
  using buyer::ListedReservation;
  return {.terms =
              [&finder](const ListedReservation& block) {
                return buyer::block_terms(finder.client_of(block.origin.profile), providers::system_clock(),
                                          block);
              },
          .payments = [&finder](const ListedReservation& block) -> client::Outcome<buyer::ExtensionPayments> {
            const auto provider = BERTH_TRY(providers::open(finder.client_of(block.origin.profile)));
            return buyer::extension_payments(*provider, block.reservation);
          },
          .quote =
              [&finder](const ListedReservation& block, int hours) {
                const auto provider = providers::open(finder.client_of(block.origin.profile));
                if (!provider) return ExtensionQuote{.failure = provider.error()};
                return buyer::quote_extension(**provider, block.reservation, hours);
              },
          .on_no_terms =
              [](const ListedReservation& block, const client::Failure& failure) {
                warn(fmt::format("{} gets no alert until its timetable can be read: {}", block.reservation.id,
                                 failure.message));
              }};
}

std::string account_label(const buyer::Origin& origin) {
  return origin.profile.empty() ? "" : " of " + describe_origin(origin);
}

json::Object alert_json(const Arguments& arguments, const BlockAlert& alert) {
  json::Object record{{"moment", name_of_moment(alert.moment)},
                      {"at", format_time(alert.at)},
                      {"confirmed", alert.is_confirmed},
                      {"block", capacity_json(arguments, alert.block)}};
  if (!alert.extension) return record;
  const auto& [state, offering, failure] = *alert.extension;
  const bool is_on_sale = state == ExtensionQuote::State::on_sale;
  record["extension"] = fields_of({{"state", name_of_quote(state)},
                                   {"cutoff", format_time(alert.terms.cutoff)},
                                   {"offering", is_on_sale ? offering_json(offering) : json::Value()},
                                   {"command", unless_empty(extend_command(arguments, alert))},
                                   {"cause", unless_empty(failure.message)},
                                   {"failed_payments", alert.failed_payments}});
  return record;
}

std::string describe_alert(const Arguments& arguments, const BlockAlert& alert) {
  const client::Reservation& block = alert.block.reservation;
  std::string text = fmt::format("{}, {} x {} in {}{}", block.id, block.size, block.instance_type, block.zone,
                                 account_label(alert.block.origin));
  if (const auto name = block.tags.find("Name"); name != block.tags.end())
    text += ", named " + quote(name->second);
  text += alert.is_confirmed ? ". " : ", as last seen before its region stopped answering. ";
  if (alert.extension) {
    if (alert.failed_payments > 0 && alert.extension->state != ExtensionQuote::State::bought)
      text += "The payment for an extension has failed. ";
    return fmt::format("{}It has {} running. {} {}", text, count_of(block.used, "instance"),
                       describe_ending(alert), describe_extension(arguments, alert));
  }
  const bool is_unpaid = alert.block.usability.phase == client::Phase::unpaid;
  return fmt::format("{}It starts {}{}.", text, describe_moment(alert, alert.at),
                     is_unpaid ? ", if its payment settles" : "");
}

}  // namespace berth::cli
