#include <algorithm>

#include "api/accounts.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/finder.h"
#include "client/block_quotas.h"
#include "client/survey.h"

namespace berth::cli {
namespace {

using client::VcpuQuota;

// Each region's quotas, by the region's name.
template <typename Quota, typename Ask, typename Answer = std::pair<std::string, std::vector<Quota>>>
Result<client::Survey<Answer>> survey_quotas(const Arguments& arguments, const Finder& finder,
                                             const Ask& ask) {
  const auto in_region = [&](const client::Region& region) -> client::Outcome<std::vector<Answer>> {
    return std::vector{Answer(region.name(), BERTH_TRY(ask(region)))};
  };
  const std::vector<std::string> regions =
      arguments.flag("--all-regions") ? finder.regions : BERTH_TRY(regions_or_default(finder));
  auto found = BERTH_TRY(client::survey<Answer>(finder.client, regions, in_region));
  std::ranges::sort(found.items, {}, &Answer::first);
  return found;
}

// truffle's thresholds.
std::string_view status_of(std::int64_t limit, std::int64_t used) {
  const std::int64_t left = limit - used;
  if (left <= 0) return "zero";
  if (left * 2 >= limit) return "healthy";
  return left * 4 >= limit ? "warning" : "critical";
}

// Asks for twice as much, and at least the 192 vCPUs of a large node. Empty if enough is left.
std::string request_command(const std::string& region, const VcpuQuota& quota) {
  constexpr std::int64_t kLargeNode = 192;
  const std::string_view status = status_of(quota.limit, quota.used);
  if (status != "zero" && status != "critical") return "";
  return fmt::format(
      "aws service-quotas request-service-quota-increase --service-code ec2 --quota-code {} "
      "--desired-value {} --region {}",
      quota.code, std::max(std::int64_t{2} * std::max(quota.limit, quota.used), kLargeNode), region);
}

Result<std::string> read_family(const Arguments& arguments) {
  const std::string name = arguments.text("--family");
  for (const char* family : {"", "Standard", "G", "P", "Inf", "Trn", "DL", "F", "X"}) {
    if (to_lower(name) == to_lower(family)) return family;
  }
  return fail("--family must be Standard, G, P, Inf, Trn, DL, F or X, not {}", quote(name));
}

Result<Exit> aws_quotas(const Arguments& arguments, const Finder& finder) {
  const std::string family = BERTH_TRY(read_family(arguments));
  const auto found = BERTH_TRY(survey_quotas<VcpuQuota>(
      arguments, finder, [&](const client::Region& region) { return region.vcpu_quotas(family); }));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));

  json::Array records;
  std::string requests;
  for (const auto& [region, quotas] : found.items) {
    for (const VcpuQuota& quota : quotas) {
      const char* market = quota.spot ? "Spot" : "On-Demand";
      records.push_back(json::Object{{"region", region},
                                     {"family", quota.family},
                                     {"type", market},
                                     {"quota_vcpus", quota.limit},
                                     {"usage_vcpus", quota.used},
                                     {"available_vcpus", std::max(0, quota.limit - quota.used)},
                                     {"status", status_of(quota.limit, quota.used)}});
      const std::string request = arguments.flag("--request") ? request_command(region, quota) : "";
      if (request.empty()) continue;
      records.back().as_object()["request_command"] = request;
      requests += fmt::format("\n# {}, {}\n{}\n", quota.family, market, request);
    }
  }
  print_records(
      output_format(arguments), records,
      {.csv = {"region", "family", "type", "quota_vcpus", "usage_vcpus", "available_vcpus", "status"},
       .when_empty = nothing_found("No quotas found", found.regions)});
  if (output_format(arguments) == Format::table) print(requests);
  return status;
}

Result<Exit> aws_block_quotas(const Arguments& arguments, const Finder& finder) {
  if (arguments.has("--family") || arguments.has("--request"))
    return fail("--family and --request are for the vCPU quotas, and do not go with --blocks");
  const auto found =
      BERTH_TRY(survey_quotas<client::BlockQuota>(arguments, finder, [&](const client::Region& region) {
        return client::block_quotas(finder.client, region);
      }));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));
  json::Array records;
  for (const auto& [region, quotas] : found.items) {
    for (const auto& [family, code, limit] : quotas)
      records.push_back(
          json::Object{{"region", region}, {"family", family}, {"quota_code", code}, {"limit", limit}});
  }
  print_records(output_format(arguments), records,
                {.csv = {"region", "family", "quota_code", "limit"},
                 .when_empty = nothing_found("No quotas for blocks found", found.regions)});
  return status;
}

Result<Exit> berth_quotas(const Arguments& arguments, const Finder& finder) {
  if (arguments.has("--family") || arguments.has("--request")) {
    warn(
        "a Berth server's quotas are set by its operator, for all types; --family and --request do not "
        "apply");
  }
  json::Array records;
  for (const auto& [name, limit, used] : BERTH_TRY(client::ApiClient(finder.client).list(api::kListQuotas))) {
    if (!limit) continue;
    records.push_back(json::Object{{"name", name},
                                   {"limit", *limit},
                                   {"used", used},
                                   {"available", std::max(0, *limit - used)},
                                   {"status", status_of(*limit, used)}});
  }
  const std::string none = "This Berth server sets no quotas on your account.";
  print_records(output_format(arguments), records,
                {.csv = {"name", "limit", "used", "available", "status"}, .when_empty = none});
  if (records.empty() && output_format(arguments) != Format::table) note(none);
  return Exit::done;
}

Result<Exit> quotas(const Arguments& arguments) {
  const Finder finder = BERTH_TRY(open_finder(arguments));
  if (BERTH_TRY(capabilities_of(finder.client)).has_json_api) return berth_quotas(arguments, finder);
  return arguments.flag("--blocks") ? aws_block_quotas(arguments, finder) : aws_quotas(arguments, finder);
}

}  // namespace

Commands quotas_commands() {
  return {{
      .name = "quotas",
      .summary = "Show your quotas, and how much of each is in use",
      .description =
          "On AWS, the vCPU quotas of us-east-1 unless --regions or --all-regions is given. A reservation "
          "counts in full against its owner, from when it is asked for. Capacity Blocks have "
          "quotas of their own.",
      .options =
          Options{{.name = "--family",
                   .value = "NAME",
                   .help = "Only one of Standard, G, P, Inf, Trn, DL, F and X"},
                  {.name = "--request", .help = "Print the commands that ask AWS to raise the low ones"},
                  {.name = "--blocks", .help = "Show AWS's quotas for Capacity Blocks, by family"},
                  service_option()} +
          finder_options(),
      .examples = {{"Room for P instances in two regions", "berth quotas --family P -r us-east-1,us-west-2"}},
      .run = quotas,
  }};
}

}  // namespace berth::cli
