#include "cli/picture/options.h"

#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "base/os/descriptor.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "cli/output/terminal.h"
#include "cli/picture/picture.h"
#include "cli/shared/bookings.h"
#include "cli/shared/finder.h"
#include "cli/shared/prices.h"
#include "cli/shared/shell_word.h"
#include "cli/shared/training_plans.h"

namespace berth::cli {
namespace {

bool locale_is_utf8() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto locale = os::env(variable)) return to_lower(*locale).find("utf") != std::string::npos;
  }
  return false;
}

std::string picture_title(const buyer::FoundBlocks& found) {
  buyer::Wanted wanted = found.request.wanted;
  // Accelerators are spelt as the seller spells them, or else as AWS does.
  for (const auto& [type, shape] : found.shapes) {
    if (const auto& devices = shape.hardware.accelerators)
      std::ranges::replace(wanted.accelerators, to_lower(devices->model), devices->model);
  }
  for (const InstanceType& type : builtin_instance_types()) {
    const std::string model(type.accelerator.model);
    std::ranges::replace(wanted.accelerators, to_lower(model), model);
  }
  const int hours = found.request.hours;
  return fmt::format("{} for {}", describe(wanted),
                     hours % 24 == 0 ? count_of(hours / 24, "day") : count_of(hours, "hour"));
}

Picture::Conditions conditions_of(const buyer::BlockRequest& request, const providers::Capabilities& seller,
                                  const TimeZone& zone) {
  const auto when = [&](std::optional<Time> time) { return time ? describe_time(zone, *time) : "Any"; };
  const auto any_of = [](const std::vector<std::string>& names) {
    return names.empty() ? "Any" : join(names, " or ");
  };
  Picture::Conditions conditions{{"Seller", seller.operator_sets_catalog ? "A Berth server" : seller.name},
                                 {"Earliest start", when(request.earliest_start)}};
  if (request.last_start) conditions.emplace_back("Latest start", when(request.last_start));
  conditions.emplace_back("Latest end", when(request.latest_end));
  conditions.emplace_back("Region", any_of(request.regions));
  if (!request.zones.empty()) conditions.emplace_back("Zone", any_of(request.zones));
  if (request.max_price)
    conditions.emplace_back("Highest price", fmt::format("${} a GPU-hour", format_money(*request.max_price)));
  return conditions;
}

std::string describe_cancellation(const api::Catalog& policy) {
  const std::string refund = describe_refund({.refund_percent = policy.give_back_refund_percent});
  if (const auto notice = policy.free_cancellation_seconds) {
    return fmt::format(
        "It can be cancelled with a full refund until {}its start. Time given back later is {}.",
        *notice > 0 ? format_duration(Duration(*notice)) + " before " : "", refund);
  }
  return policy.give_back_refund_percent > 0 ? fmt::format("Time that is given back is {}.", refund)
                                             : "It cannot be cancelled or refunded.";
}

std::vector<std::string> describe_block_terms(const providers::Capabilities& seller,
                                              const api::Catalog& policy,
                                              const std::vector<client::BlockOffering>& offerings) {
  std::vector<std::string> terms;
  if (std::ranges::any_of(offerings,
                          [](const client::BlockOffering& it) { return it.upfront_fee_micros != 0; })) {
    terms.push_back("A block is paid for in full and up front, whether or not it is used. " +
                    describe_cancellation(policy));
  }
  if (seller.bills_extras)
    terms.emplace_back("Disks, traffic, a paid operating system and any tax are extra.");
  terms.emplace_back("This search has reserved nothing. An offer can go, or change its price, at any time.");
  return terms;
}

// An offering's id is of use only on the machine that searched, and not for long. Empty for what an order
// cannot describe: part of a day, a block that starts at once, or a fee that is not in dollars.
std::string order_command(const Arguments& arguments, const client::BlockOffering& offering, int hours) {
  if (hours % 24 != 0 || offering.end - offering.start != hours * kHour || offering.currency != "USD")
    return "";
  const std::string start = format_time(offering.start);
  const bool is_local = offering.zone_type == "local-zone" || offering.zone_type == "wavelength-zone";
  return fmt::format(
      "berth acquire {} --instance-type {} --count {} --days {} --region {} --zones {}{} --start-after {} "
      "--end-by {} --max-cost {} --once{}",
      shell_word(offering.instance_type + "-" + start.substr(0, start.find('T'))),
      shell_word(offering.instance_type), offering.count, hours / 24, shell_word(offering.region),
      shell_word(offering.zone), is_local ? " --allow-local-zones" : "", start, format_time(offering.end),
      format_money(limit_for(Money{offering.upfront_fee_micros})), repeat_connection_options(arguments));
}

}  // namespace

Options picture_options() {
  return {
      {.name = "--chart", .help = "Also draw the price by day and region"},
      {.name = "--html", .value = "FILE", .help = "Save that picture and the best offers as one web page"}};
}

Result<> check_picture_options(const Arguments& arguments) {
  if (!arguments.has("--html")) return {};
  const std::filesystem::path file = arguments.text("--html");
  std::error_code ignored;
  if (file.empty() || file == "-" || std::filesystem::is_directory(file, ignored))
    return fail("--html needs the name of a file, such as blocks.html");
  if (::access((file.parent_path() / ".").c_str(), W_OK) == 0) return {};
  return fail("--html: cannot write {}: {}", file.string(), os::error_text(errno));
}

Result<> show_pictures(const Arguments& arguments, const client::Client& client,
                       const buyer::FoundBlocks& found) {
  if (!arguments.flag("--chart") && !arguments.has("--html")) return {};
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  const providers::Capabilities seller = BERTH_TRY(capabilities_of(client));
  const api::Catalog policy = BERTH_TRY(catalog_of(client));
  Picture picture{.grid = buyer::price_grid(found, clock.zone,
                                            {clock.now, clock.now + policy.booking_horizon_days * kDay}),
                  .regions = found.regions,
                  .clock = clock,
                  .title = picture_title(found),
                  .conditions = conditions_of(found.request, seller, clock.zone),
                  .advice = found.advice,
                  .other_sizes = found.other_sizes,
                  .nothing = found.request.max_price ? "nothing on sale at that price" : "nothing on sale",
                  .terms = describe_block_terms(seller, policy, found.items),
                  .omits_plans = wants_training_plans(arguments) && !seller.has_json_api,
                  .has_cheapest = std::ranges::all_of(found.coverage, &client::Coverage::has_cheapest)};
  if (const buyer::PriceGrid::Offer* best = picture.grid.cheapest())
    picture.order = order_command(arguments, *best->offering, found.request.hours);

  if (arguments.flag("--chart")) {
    const std::string chart = "\n" + terminal_chart(picture, locale_is_utf8());
    if (output_format(arguments) == Format::table) {
      print(chart);
    } else {
      note(chart.substr(0, chart.size() - 1));
    }
  }
  if (!arguments.has("--html")) return {};
  constexpr unsigned kReadableByAll = 0644;
  BERTH_TRY(os::write_file(arguments.text("--html"), html_page(picture), kReadableByAll));
  note(fmt::format("Saved {}.", arguments.text("--html")));
  return {};
}

}  // namespace berth::cli
