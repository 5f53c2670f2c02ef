#include "cli/acting.h"

#include <algorithm>
#include <mutex>

#include "cli/finder.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace berth::cli {

Options acting_options() {
  return Options{yes_option(),
                 {.name = "--dry-run", .help = "Show what would happen and check permission, no more"}} +
         client_options();
}

Option tag_option() {
  return {.name = "--tag", .value = "KEY=VALUE", .help = "Add a tag", .repeat = Repeat::each};
}

Result<client::Tags> read_tags(const Arguments& arguments) {
  client::Tags tags;
  for (const std::string& pair : arguments.list("--tag")) {
    const auto equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) return fail("--tag needs KEY=VALUE, not {}", quote(pair));
    tags[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return tags;
}

Result<std::string> acting_region(const Arguments& arguments, const client::Client& client) {
  const std::optional<std::string> configured = client.configured_region();
  if (configured && (arguments.has("--region") || !BERTH_TRY(client.is_berth_server()))) return *configured;
  const std::vector<std::string> regions = BERTH_TRY(client.regions());
  if (configured && std::ranges::count(regions, *configured) > 0) return *configured;
  if (regions.size() == 1) return regions.front();
  return fail("say which region with --region: {}", join(regions, ", "));
}

Result<client::Reservation> locate_reservation(const Arguments& arguments, const client::Client& client,
                                               const std::string& id) {
  if (const std::optional<std::string> home = client.configured_region()) {
    const auto nearby = client.in(*home).reservation(id);
    if (nearby && *nearby) return **nearby;
    if (!nearby &&
        (arguments.has("--region") || nearby.error().code.find("Malformed") != std::string::npos)) {
      return fail("{}", nearby.error().message);
    }
    if (arguments.has("--region")) return fail("there is no reservation {} in {}", quote(id), *home);
  }
  std::optional<client::Reservation> found;
  std::mutex mutex;
  const auto regions =
      BERTH_TRY(client::for_each_region(client, {}, [&](const client::Region& region) -> client::Outcome<> {
        const std::optional<client::Reservation> reservation = BERTH_TRY(region.reservation(id));
        const std::scoped_lock lock(mutex);
        if (reservation) found = reservation;
        return {};
      }));
  if (found) return *found;
  const std::vector<std::string> failures = describe_failures(regions);
  if (failures.empty()) return fail("there is no reservation {} in any region", quote(id));
  return fail("{} was not found, but not every region answered\n  {}", quote(id), join(failures, "\n  "));
}

Result<> confirm_unless_dry_run(const Arguments& arguments, std::string_view question) {
  return arguments.flag("--dry-run") ? Result<>() : confirm(arguments, question);
}

Option max_cost_option() {
  return {.name = "--max-cost", .value = "USD", .help = "Refuse if the fee is higher, or unknown"};
}

Result<> show_fee(const Arguments& arguments, const client::BlockOffering& offering) {
  const Money fee{offering.upfront_fee_micros};
  const bool in_dollars = offering.currency == "USD";
  const std::string amount = in_dollars ? dollars(fee) : offering.upfront_fee + " " + offering.currency;
  note(fmt::format("{} x {} in {}, from {} until {}.", offering.count, offering.instance_type, offering.zone,
                   format_time(offering.start), format_time(offering.end)));
  note(fmt::format("Cost: {}, paid up front. It cannot be cancelled or refunded.", amount));
  if (!arguments.has("--max-cost")) return {};
  const Money limit = BERTH_TRY(arguments.money("--max-cost"));
  if (!in_dollars || fee > limit) {
    return fail("not bought: {} is not within --max-cost {}", amount, dollars(limit));
  }
  return {};
}

Result<Exit> report_failure(const client::Failure& failure, std::string_view where_to_look) {
  if (failure.no_capacity()) return stop(Exit::not_obtained, failure.message);
  if (failure.kind != client::Failure::Kind::outcome_unknown) return fail("{}", failure.message);
  return fail("{}\nDo not run this again until you have looked, a few minutes from now, with: {}",
              failure.message, where_to_look);
}

Exit report_dry_run(const Arguments& arguments, Json plan) {
  note("Dry run: you have permission, and nothing was done. This does not show that there is capacity.");
  if (output_format(arguments) != Format::table)
    print_record(output_format(arguments), plan.set("dry_run", true));
  return Exit::done;
}

}  // namespace berth::cli
