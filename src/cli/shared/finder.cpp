#include "cli/shared/finder.h"

#include <algorithm>
#include <mutex>

#include "api/reservations.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "client/parallel.h"
#include "net/aws/endpoint.h"

namespace berth::cli {

using client::RegionStatus;

Options finder_options() {
  const Options own{
      {.name = "--regions",
       .value = "REGIONS",
       .help = "Ask only these",
       .alias = "-r,--region",
       .repeat = Repeat::list},
      {.name = "--strict", .help = "Exit with status 3 if a region could not be asked"},
      {.name = "--account", .value = "ID", .help = "Stop unless the credentials are this account's"},
      {.name = "--no-emoji", .hidden = true},
      {.name = "--accessibility", .hidden = true},
      {.name = "--lang", .value = "LANGUAGE", .fallback = "en", .hidden = true}};
  return own + without("--region", client_options()) +
         Options{timeout_option("5m", "Each region's deadline")};
}

Result<Finder> open_finder(const Arguments& arguments) {
  if (arguments.declares("--service") && arguments.text("--service") != "ec2") {
    return fail("Berth leaves out SageMaker; it knows EC2's capacity only");
  }
  if (arguments.text("--lang") != "en") warn("Berth has no translations; going on in English");
  if (arguments.flag("--accessibility")) disable_color();
  const std::vector<std::string>& regions = arguments.list("--regions");
  for (const std::string& region : regions) BERTH_TRY(aws::check_region(region));

  client::Options settings = BERTH_TRY(client_settings(arguments));
  if (!regions.empty()) settings.region = regions.front();
  Finder finder{BERTH_TRY(client::Client::open(std::move(settings))), regions};
  if (const std::string wanted = arguments.text("--account"); !wanted.empty()) {
    const std::string actual = BERTH_TRY(finder.client.identity()).account_id;
    if (actual != wanted) return fail("the credentials are for account {}, not {}", actual, quote(wanted));
  }
  show_progress(regions.empty() ? "Asking every region..."
                                : "Asking " + count_of(std::ssize(regions), "region") + "...");
  return finder;
}

client::Outcome<providers::Capabilities> capabilities_of(const client::Client& client) {
  return BERTH_TRY(providers::open(client))->capabilities();
}

std::vector<std::string> describe_failures(const std::vector<RegionStatus>& regions) {
  std::map<std::string, std::vector<std::string>> regions_by_cause;
  for (const RegionStatus& status : regions) {
    if (!status.failure) continue;
    regions_by_cause[fmt::format("{}: {}", to_string(status.failure->kind), status.failure->message)]
        .push_back(status.region);
  }
  std::vector<std::string> lines;
  for (const auto& [cause, names] : regions_by_cause)
    lines.push_back(join(names, ", ") + ": " + printable(cause));
  return lines;
}

Result<Exit> report_regions(const Arguments& arguments, const std::vector<RegionStatus>& regions,
                            bool found_any) {
  const auto failed =
      std::ranges::count_if(regions, [](const RegionStatus& status) { return status.failure.has_value(); });
  const auto gaps = std::ranges::count_if(regions, &RegionStatus::is_gap);
  const std::vector<std::string> lines = describe_failures(regions);
  if (failed > 0 && failed == std::ssize(regions) && !found_any) {
    return fail("no region answered\n  {}", join(lines, "\n  "));
  }
  if (gaps > 0) {
    warn(fmt::format("the answer is incomplete: {} of {} could not be asked\n  {}", gaps,
                     count_of(std::ssize(regions), "region"), join(lines, "\n  ")));
  } else if (failed > 0) {
    note(join(lines, "\n"));
  }
  return gaps > 0 && arguments.flag("--strict") ? Exit::incomplete : Exit::done;
}

std::string nothing_found(std::string_view sentence, const std::vector<RegionStatus>& regions) {
  const auto gaps = std::ranges::count_if(regions, &RegionStatus::is_gap);
  if (gaps == 0) return fmt::format("{}.", sentence);
  return fmt::format("{} in the {} that answered.", sentence, count_of(std::ssize(regions) - gaps, "region"));
}

void note_what_ec2_omits(const client::Client& client) {
  const auto capabilities = capabilities_of(client);
  if (!capabilities || !capabilities->has_json_api) return;
  const client::ApiClient server(client);
  const auto note_form = [&](api::Form form, const char* noun, const char* command) {
    const auto held = server.list(api::kListReservations, {.form = form});
    if (!held || held->empty()) return;
    note(fmt::format("This leaves out your {}: see `berth {} list`.", count_of(std::ssize(*held), noun),
                     command));
  };
  note_form(api::Form::subscriptions, "subscription", "subscription");
  note_form(api::Form::pods, "pod reservation", "pods");
  const client::Outcome<api::Whoami> caller = server.call(api::kWhoami);
  if (!caller || !caller->operator_) return;
  note(
      "This covers the operator's own account only. `berth admin reservations` lists every account's "
      "reservations and their use.");
}

void print_first(const std::string& name, std::string_view when_empty) {
  if (name.empty()) return note(when_empty);
  print(printable(name) + "\n");
}

Result<std::vector<std::string>> regions_or_default(const Finder& finder) {
  if (!finder.regions.empty() || BERTH_TRY(capabilities_of(finder.client)).operator_sets_catalog)
    return finder.regions;
  const std::string configured = finder.client.configured_region().value_or("us-east-1");
  return std::vector{aws::partition_of(configured).name == "aws" ? std::string("us-east-1") : configured};
}

Option service_option() {
  return {
      .name = "--service", .value = "NAME", .fallback = "ec2", .choices = "ec2|sagemaker", .hidden = true};
}

PriceBook look_up_prices(const Finder& finder, const std::vector<std::string>& instance_types) {
  constexpr std::size_t kCallsAtOnce = 5;
  const std::string region = finder.regions.size() == 1 ? finder.regions.front() : "";
  PriceBook book;
  std::optional<client::Failure> failure;
  std::mutex mutex;
  client::in_parallel(instance_types.size(), kCallsAtOnce, [&](std::size_t i) {
    if (const std::scoped_lock lock(mutex); failure) return;
    const auto prices = finder.client.on_demand_prices(instance_types[i], region);
    const std::scoped_lock lock(mutex);
    if (!prices) {
      failure = prices.error();
      return;
    }
    for (const client::Price& price : *prices)
      book[{price.instance_type, price.region}] = {price.hourly_micros};
  });
  if (failure) warn("on-demand prices could not be read, and are left out: " + failure->message);
  return book;
}

double as_real(Money amount) {
  return static_cast<double>(amount.micros) / 1e6;
}

}  // namespace berth::cli
