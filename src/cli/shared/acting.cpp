#include "cli/shared/acting.h"

#include <algorithm>
#include <mutex>

#include "api/market.h"
#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/finder.h"
#include "cli/shared/ids.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

template <typename Record, typename Find>
Result<Record> locate(const Arguments& arguments, const client::Client& client, std::string_view noun,
                      const std::string& id, Find find) {
  if (const std::optional<std::string> home = client.configured_region()) {
    const auto nearby = find(client.in(*home));
    if (nearby && *nearby) return **nearby;
    if (!nearby && (arguments.has("--region") ||
                    providers::refusal_of(nearby.error()) == providers::Refusal::malformed_id)) {
      return fail("{}", nearby.error().message);
    }
    if (arguments.has("--region")) return fail("there is no {} {} in {}", noun, quote(id), *home);
  }
  std::optional<Record> found;
  std::mutex mutex;
  const auto regions =
      BERTH_TRY(client::for_each_region(client, {}, [&](const client::Region& region) -> client::Outcome<> {
        const std::optional<Record> record = BERTH_TRY(find(region));
        const std::scoped_lock lock(mutex);
        if (record) found = record;
        return {};
      }));
  if (found) return *found;
  const std::vector<std::string> failures = describe_failures(regions);
  if (failures.empty()) return fail("there is no {} {} in any region", noun, quote(id));
  return fail("{} was not found, but not every region answered\n  {}", quote(id), join(failures, "\n  "));
}

}  // namespace

Options acting_options() {
  return Options{yes_option(),
                 {.name = "--dry-run",
                  .help = "Show what would happen, check what can be checked, and change nothing"}} +
         client_options();
}

Option platform_option() {
  return {.name = "--platform", .value = "NAME", .help = "The operating system", .fallback = client::kLinux};
}

Option identity_option() {
  return {.name = "--identity",
          .value = "FILE",
          .help = "Your SSH key, if it is not ~/.ssh/id_ed25519, id_ecdsa or id_rsa",
          .alias = "-i"};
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
  if (configured && (arguments.has("--region") || !BERTH_TRY(capabilities_of(client)).operator_sets_catalog))
    return *configured;
  const std::vector<std::string> regions = BERTH_TRY(client.regions());
  if (configured && std::ranges::count(regions, *configured) > 0) return *configured;
  if (regions.size() == 1) return regions.front();
  return fail("say which region with --region: {}", join(regions, ", "));
}

Result<client::Reservation> locate_reservation(const Arguments& arguments, const client::Client& client,
                                               const std::string& id) {
  if (names_subscription(id)) {
    const auto provider =
        BERTH_TRY(providers::open(BERTH_TRY(open_berth_server(arguments, "AWS has no subscriptions."))));
    return BERTH_TRY(provider->reservation(std::string(), id)).value();
  }
  return locate<client::Reservation>(arguments, client, "reservation", id,
                                     [&](const client::Region& region) { return region.reservation(id); });
}

Result<client::Instance> locate_instance(const Arguments& arguments, const client::Client& client,
                                         const std::string& id) {
  const auto find = [&](const client::Region& region) -> client::Outcome<std::optional<client::Instance>> {
    for (const client::Instance& instance : BERTH_TRY(region.instances({{"instance-id", {id}}}))) {
      if (instance.id == id) return std::optional(instance);
    }
    return std::optional<client::Instance>();
  };
  return locate<client::Instance>(arguments, client, "instance", id, find);
}

Result<client::Client> open_berth_server(const Arguments& arguments, std::string_view on_aws) {
  client::Client client = BERTH_TRY(open_client(arguments));
  if (BERTH_TRY(capabilities_of(client)).has_json_api) return client;
  return fail("this needs a Berth server: name one with --endpoint-url or AWS_ENDPOINT_URL.\n{}", on_aws);
}

Result<client::Viewpoint> viewpoint_of(const client::Client& client) {
  const client::Outcome<client::Viewpoint> viewpoint = client.viewpoint();
  if (viewpoint || BERTH_TRY(capabilities_of(client)).keeps_own_clock) return BERTH_TRY(viewpoint);
  warn("could not check whether it is this account's own: " + viewpoint.error().message);
  return client::Viewpoint{.now = os::wall_time()};
}

Result<client::Viewpoint> viewpoint_of(const client::Client& client, const client::Reservation& reservation) {
  client::Viewpoint viewpoint = BERTH_TRY(viewpoint_of(client));
  if (!reservation.is_block) return viewpoint;
  const auto provider = BERTH_TRY(providers::open(client));
  if (const auto terms = BERTH_TRY(provider->sold_terms(reservation.id)))
    viewpoint.terminate_before = terms->terminate_before;
  return viewpoint;
}

void note_caveats(std::string_view subject, const std::vector<client::Caveat>& caveats) {
  for (const client::Caveat& caveat : caveats) note(fmt::format("{} {}.", subject, caveat.text));
}

void note_timetable_outage(const std::optional<client::Failure>& failure) {
  if (failure) return warn("keeping to the last known timetable: " + failure->message);
  note("The timetable can be read again.");
}

Result<> confirm_unless_dry_run(const Arguments& arguments, std::string_view question) {
  return arguments.flag("--dry-run") ? Result<>() : confirm(arguments, question);
}

Option max_cost_option() {
  return {.name = "--max-cost", .value = "USD", .help = "Refuse if the fee is higher, or unknown"};
}

Result<> check_max_cost(const Arguments& arguments, std::optional<Money> fee, std::string_view shown) {
  if (!arguments.has("--max-cost")) return {};
  const Money limit = BERTH_TRY(arguments.money("--max-cost"));
  if (fee && *fee <= limit) return {};
  return fail("not bought: {} is not within --max-cost {}", shown, dollars(limit));
}

bool refunds_blocks(const api::Catalog& policy) {
  return policy.free_cancellation_seconds || policy.give_back_refund_percent > 0;
}

Result<> show_fee(const Arguments& arguments, const client::Client& client,
                  const client::BlockOffering& offering) {
  const Money fee{offering.upfront_fee_micros};
  const std::string amount = describe_fee(offering);
  note(fmt::format("{} x {} in {}, from {} until {}.", offering.count, offering.instance_type, offering.zone,
                   format_time(offering.start), format_time(offering.end)));
  if (fee == Money()) {
    const Duration length = offering.end - offering.start;
    note(fmt::format("Cost: {}.", describe_price(fee, gpu_seconds_of(arguments, offering.instance_type,
                                                                     offering.count, length))));
    return check_max_cost(arguments, fee, amount);
  }
  const bool is_refunded = refunds_blocks(BERTH_TRY(catalog_of(client)));
  note(fmt::format("Cost: {}, paid up front. {}", amount,
                   is_refunded ? "The operator's terms say what `berth cancel` would refund."
                               : "It cannot be cancelled or refunded."));
  return check_max_cost(arguments, offering.currency == "USD" ? std::optional(fee) : std::nullopt, amount);
}

void print_purchase(const Arguments& arguments, json::Object record, const client::BlockOffering& offering) {
  const Format format = output_format(arguments);
  if (format == Format::table) record["upfront_fee"] = describe_fee(offering);
  print_record(format, record);
}

Result<Exit> report_failure(const client::Failure& failure, std::string_view where_to_look) {
  if (failure.no_capacity()) return stop(Exit::not_obtained, failure.message);
  if (failure.kind != client::Failure::Kind::outcome_unknown) return fail("{}", failure.message);
  return fail("{}\nDo not run this again until you have looked, a few minutes from now, with: {}",
              failure.message, where_to_look);
}

Checked checked_by_purchase(const providers::Provider& provider) {
  return provider.capabilities().dry_run_checks_capacity ? Checked::everything
                                                         : Checked::permission_not_capacity;
}

Exit report_dry_run(const Arguments& arguments, json::Object plan, Checked checked) {
  if (checked == Checked::everything) {
    note("Dry run: this would succeed. Nothing was changed.");
  } else {
    note(fmt::format("Dry run: you have permission, and nothing was done.{}",
                     checked == Checked::permission ? "" : " This does not show that there is capacity."));
  }
  plan["dry_run"] = true;
  if (output_format(arguments) != Format::table) print_record(output_format(arguments), plan);
  return Exit::done;
}

}  // namespace berth::cli
