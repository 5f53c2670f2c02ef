#include <algorithm>
#include <map>
#include <set>

#include "api/accounts.h"
#include "api/admin.h"
#include "api/budgets.h"
#include "api/fleet.h"
#include "api/prometheus.h"
#include "api/session.h"
#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/finder.h"
#include "cli/shared/shell_word.h"
#include "client/block_quotas.h"
#include "fleet/names.h"
#include "providers/provider.h"

namespace berth::cli {
namespace {

using client::Failure;
using client::Outcome;

constexpr const char* kBlockType = "p5.48xlarge";

class Report {
 public:
  void add(std::string_view check, std::string_view status, std::string_view detail) {
    checks_.push_back(json::Object{{"check", check}, {"status", status}, {"detail", detail}});
    statuses_.emplace(status);
  }

  // A refusal for any other cause shows neither that the call is allowed nor that it is not.
  template <typename T>
  void add_permission(std::string_view action, std::string_view commands, const Outcome<T>& trial) {
    if (trial) return add(action, "ok", fmt::format("for {}", commands));
    const bool denied = trial.error().kind == Failure::Kind::denied;
    add(action, denied ? "warning" : "unknown", fmt::format("for {}: {}", commands, trial.error().message));
  }

  bool has(const std::string& status) const { return statuses_.contains(status); }
  const json::Array& checks() const { return checks_; }

 private:
  json::Array checks_;
  std::set<std::string> statuses_;
};

// Gives the regions that answered.
std::vector<std::string> check_regions(const Finder& finder, Report& report) {
  const auto statuses =
      client::for_each_region(finder.client, finder.regions, [](const client::Region& region) {
        const auto reservations = region.reservations({{"state", {"active"}}});
        return reservations ? Outcome<>() : reservations.error();
      });
  if (!statuses) {
    report.add("regions", "failed", statuses.error().message);
    return {};
  }
  std::vector<std::string> answered;
  for (const client::RegionStatus& status : *statuses) {
    if (!status.failure) answered.push_back(status.region);
  }
  report.add("regions", answered.empty() ? "failed" : "ok",
             fmt::format("reservations can be read in {} of {}", answered.size(),
                         count_of(std::ssize(*statuses), "region")));
  for (const std::string& line : describe_failures(*statuses)) report.add("regions", "warning", line);
  return answered;
}

// Changes are tried as dry runs, of things that do not exist or cost next to nothing.
void check_permissions(const client::Region& region, Report& report) {
  const client::Filters one_type{{"instance-type", {kBlockType}}};
  report.add_permission("ec2:DescribeInstanceTypeOfferings", "search, az", region.type_offerings(one_type));
  report.add_permission("ec2:DescribeInstanceTypes", "search, az, list", region.instance_types(one_type));
  report.add_permission("ec2:DescribeSpotPriceHistory", "spot",
                        region.spot_prices({kBlockType}, os::wall_time()));
  report.add_permission("ec2:DescribeInstances", "quotas", region.instances(one_type));
  report.add_permission("ec2:DescribeCapacityBlockOfferings", "capacity-blocks",
                        region.block_offerings({.instance_type = kBlockType}));
  report.add_permission("ec2:PurchaseCapacityBlock", "buy",
                        region.purchase_block({.offering_id = "cb-00000000000000000", .dry_run = true}));
  report.add_permission(
      "ec2:CreateCapacityReservation", "reserve",
      region.create_reservation({.instance_type = "t3.nano", .zone = region.name() + "a", .dry_run = true}));
  report.add_permission("ec2:CancelCapacityReservation", "cancel",
                        region.cancel_reservation("cr-00000000000000000", /*dry_run=*/true));
}

void check_block_quotas(const client::Client& client, const std::string& region, Report& report) {
  Outcome<std::vector<client::BlockQuota>> quotas = client::block_quotas(client, client.in(region));
  // A policy that does not allow listing quotas may still allow reading one.
  if (!quotas && quotas.error().kind == Failure::Kind::denied)
    quotas = client::block_quotas(client, client.in(region), "p5");
  const std::string check = "block quota in " + region;
  if (!quotas) return report.add(check, "unknown", quotas.error().message);
  if (quotas->empty()) return report.add(check, "unknown", "this region has no quotas for blocks");
  std::vector<std::string> granted;
  std::vector<std::string> zero;
  for (const client::BlockQuota& quota : *quotas) {
    if (quota.limit > 0) granted.push_back(fmt::format("{} for {}", quota.limit, quota.family));
    if (quota.limit == 0) zero.push_back(fmt::format("{} ({})", quota.family, quota.code));
  }
  if (!granted.empty())
    return report.add(check, "ok", join(granted, ", ") + (zero.empty() ? "" : "; 0 for the other families"));
  report.add(check, "warning",
             fmt::format("0 for {}, as AWS starts them. Ask for more: aws service-quotas "
                         "request-service-quota-increase --service-code ec2 --quota-code CODE "
                         "--desired-value N --region {}",
                         join(zero, ", "), region));
}

void check_berth_quotas(const client::ApiClient& server, Report& report) {
  const Outcome<std::vector<api::Quota>> quotas = server.list(api::kListQuotas);
  if (!quotas) return report.add("quotas", "unknown", quotas.error().message);
  for (const api::Quota& quota : *quotas) {
    if (!quota.limit) continue;
    report.add("quota of " + quota.name, quota.used < *quota.limit ? "ok" : "warning",
               fmt::format("{} of {} in use", quota.used, *quota.limit));
  }
}

void check_suspension(const client::ApiClient& server, Report& report) {
  const auto terms = server.call(api::kGetTerms);
  if (!terms && terms.error().code == "UnknownRoute") return;  // such a server suspends nobody
  if (!terms) return report.add("account", "unknown", terms.error().message);
  if (const auto& suspension = terms->suspension) {
    report.add("account", "failed",
               fmt::format("the operator suspended it at {}, so it can book and launch nothing{}",
                           format_time(suspension->since),
                           suspension->reason.empty() ? "" : ": " + suspension->reason));
  }
}

void check_measuring(const client::ApiClient& server, Report& report) {
  const Outcome<api::Prometheus> prometheus = server.call(api::kGetPrometheus);
  if (!prometheus) {
    if (prometheus.error().code != "UnknownRoute")
      report.add("measured use", "unknown", prometheus.error().message);
  } else if (prometheus->error || prometheus->measured_gpus < prometheus->gpus) {
    const std::string missed =
        fmt::format("{} of {} are not measured", prometheus->gpus - prometheus->measured_gpus,
                    count_of(prometheus->gpus, "GPU"));
    report.add("measured use", "warning",
               prometheus->error.value_or(missed) + "; see `berth admin prometheus show`");
  }
}

// Nodes that failed for one reason share a line.
void check_nodes(const client::ApiClient& server, Report& report) {
  const Outcome<std::vector<api::Node>> nodes = server.list(api::kListNodes);
  if (!nodes) return report.add("nodes", "unknown", nodes.error().message);
  std::map<std::string, std::vector<std::string>> failed;  // by reason
  std::vector<std::string> restoring;
  for (const api::Node& node : *nodes) {
    if (node.health == api::Health::failed) failed[node.reason.value_or("")].push_back(node.name);
    if (node.health == api::Health::restoring) restoring.push_back(node.name);
    if (node.health != api::Health::healthy || !node.reason) continue;
    report.add("nodes", "warning",
               fmt::format("{}: {}. Mend the cause, then run `berth admin node restore {}`", node.name,
                           *node.reason, shell_word(node.name)));
  }
  for (const auto& [reason, names] : failed) {
    const std::string list = join(fleet::fold_nodes(names), ",");
    report.add("nodes", "warning",
               fmt::format("{} {} failed{}{}{} Mend the cause, then run `berth admin node restore {}`", list,
                           names.size() == 1 ? "has" : "have", reason.empty() ? "" : ": ", reason,
                           reason.ends_with('.') ? "" : ".", shell_word(list)));
  }
  if (restoring.empty()) return;
  report.add("nodes", "warning",
             fmt::format(
                 "{} will be back in service once cleaned up; see `berth admin node list --health restoring`",
                 join(fleet::fold_nodes(restoring), ",")));
}

void check_shortfalls(const client::ApiClient& server, Report& report) {
  constexpr std::size_t kMostNamed = 3;
  const auto reservations = server.list(api::kListReservations, api::ReservationQuery{.all_accounts = true});
  if (!reservations) return report.add("reservations", "unknown", reservations.error().message);
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const api::Reservation& it : *reservations) {
    if ((it.short_by == 0 && it.at_risk == 0) || ++count > kMostNamed) continue;
    named.push_back(fmt::format("{} of {} is {}", it.id, it.account_name.value_or(it.account_id),
                                it.short_by > 0 ? fmt::format("{} short", it.short_by) : "at risk"));
  }
  if (count == 0) return;
  if (count > kMostNamed) named.push_back(fmt::format("and {} more", count - kMostNamed));
  report.add(
      "reservations", "warning",
      fmt::format("too few nodes are in service: {}; see `berth admin reservations`", join(named, ", ")));
}

// Says nothing of a server that is well.
void check_berth_server(const client::ApiClient& server, const Outcome<Received<api::Whoami>>& caller,
                        Report& report) {
  if (!caller) return report.add("server", "unknown", caller.error().message);
  if (const api::MachineClock& clock = caller->clock; clock.status != api::ClockStatus::ok) {
    const bool held = clock.status == api::ClockStatus::held;
    report.add("server's clock", "warning",
               fmt::format("its machine says {}, and its ledger is at {}; the operator should correct it{}",
                           format_time(clock.machine_time), format_time(caller->time),
                           held ? ", or run `berth admin clock --confirm`" : ""));
  }
  if (caller->disk_full) report.add("server's disk", "failed", "it is full, so nothing can be changed");
  if (!caller->operator_) return;
  check_nodes(server, report);
  check_shortfalls(server, report);
  // A server too old to report its clock sets nothing aside either.
  if (!caller->document.as_object().contains("clock")) return;
  check_measuring(server, report);
  const Outcome<std::vector<api::SetAsideRecord>> stuck = server.list(api::kListSetAside);
  if (!stuck) return report.add("set aside", "unknown", stuck.error().message);
  for (const api::SetAsideRecord& record : *stuck) {
    report.add(
        record.id, "warning",
        fmt::format("set aside since {} by a bug in Berth: {}", format_time(record.since), record.reason));
  }
}

void examine_berth(const Finder& finder, const client::Identity& identity, Report& report) {
  const client::ApiClient server(finder.client);
  const auto caller = fetch(server, api::kWhoami);
  std::string names;
  if (caller) names = (caller->user ? *caller->user + " of " : "") + caller->account_name + ": ";
  report.add("identity", "ok", fmt::format("{}account {}, as {}", names, identity.account_id, identity.arn));
  if (check_regions(finder, report).empty()) return;
  report.add("permissions", "ok",
             "a Berth server does not use AWS's IAM permissions, so there are none to set up");
  check_berth_server(server, caller, report);
  check_suspension(server, report);
  check_berth_quotas(server, report);
}

void examine(const Finder& finder, Report& report) {
  const Outcome<client::Identity> caller = finder.client.identity();
  if (!caller) return report.add("identity", "failed", caller.error().message);
  const auto provider = providers::open(finder.client);
  if (provider && (*provider)->capabilities().has_json_api) return examine_berth(finder, *caller, report);
  report.add("identity", "ok", fmt::format("account {}, as {}", caller->account_id, caller->arn));

  const std::vector<std::string> answered = check_regions(finder, report);
  if (answered.empty()) return;
  const std::string configured = finder.client.configured_region().value_or("us-east-1");
  const std::string home = std::ranges::count(answered, configured) > 0 ? configured : answered.front();
  check_permissions(finder.client.in(home), report);
  report.add_permission("pricing:GetProducts", "prices", finder.client.on_demand_prices(kBlockType, home));
  for (const std::string& region : finder.regions.empty() ? std::vector{home} : answered) {
    check_block_quotas(finder.client, region, report);
  }
}

Result<Exit> doctor(const Arguments& arguments) {
  Report report;
  examine(BERTH_TRY(open_finder(arguments)), report);
  print_records(output_format(arguments), report.checks());
  if (report.has("failed")) return Exit::failed;
  const bool doubts = report.has("warning") || report.has("unknown");
  return doubts && arguments.flag("--strict") ? Exit::incomplete : Exit::done;
}

}  // namespace

Commands doctor_commands() {
  return {{
      .name = "doctor",
      .summary = "Check your credentials, permissions, regions and block quota",
      .description =
          "Changes nothing: permission to buy is tried with dry runs. A Berth server's operator is also "
          "warned of failed nodes and of reservations that are short. Exits with status 1 if a check failed.",
      .options = finder_options() +
                 Options{{.name = "--strict", .help = "Exit with status 3 unless every check is ok"},
                         timeout_option("20s", "For each check")},
      .examples = {{"Before the first purchase", "berth doctor --regions us-east-1,us-east-2"}},
      .run = doctor,
  }};
}

}  // namespace berth::cli
