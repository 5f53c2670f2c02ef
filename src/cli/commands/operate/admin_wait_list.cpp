#include "api/wait_list.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

Result<Exit> list_everyones_requests(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto requests = BERTH_TRY(fetch_all(server, api::kListWaitingRequests,
                                            {.history = arguments.flag("--history"),
                                             .account = text_if_given(arguments, "--account"),
                                             .all_accounts = !arguments.has("--account")}));
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  const Format format = output_format(arguments);
  json::Array rows;
  for (const auto& request : requests) {
    json::Object& row = rows.emplace_back(request.document).as_object();
    if (format == Format::table || format == Format::csv) {
      row["instance_type"] = request.choices.at(0).instance_type;
      row["when"] = describe_window(clock, request);
    }
  }
  return show(arguments, rows,
              {.table = {{"id"},
                         {"account_name", "ACCOUNT"},
                         {"user"},
                         {"state"},
                         {"instance_type", "TYPE"},
                         {"gpus"},
                         {"passed_over"},
                         {"when"}},
               .csv = {"id", "account_id", "account_name", "user", "state", "instance_type", "gpus", "start",
                       "start_by", "seconds", "max_total", "passed_over", "created_at", "reason"},
               .when_empty = "Nobody is waiting."});
}

Result<Exit> show_demand(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  json::Array rows;
  for (const auto& demand : BERTH_TRY(fetch_all(server, api::kListDemand))) {
    json::Object& row = rows.emplace_back(demand.document).as_object();
    if (output_format(arguments) == Format::table) {
      row["longest_wait"] =
          format_duration(std::chrono::floor<std::chrono::minutes>(Duration(demand.longest_wait_seconds)));
    }
  }
  return show(arguments, rows,
              {.table = {{"instance_type", "TYPE"},
                         {"zone"},
                         {"requests"},
                         {"gpu_hours", "GPU-HOURS"},
                         {"flexible_gpu_hours", "FLEXIBLE"},
                         {"peak_gpus"},
                         {"peak_nodes"},
                         {"longest_wait"},
                         {"passed_over"}},
               .csv = {"instance_type", "zone", "accelerator", "requests", "gpu_hours", "flexible_gpu_hours",
                       "peak_gpus", "peak_nodes", "longest_wait_seconds", "passed_over"},
               .when_empty = "Nobody is waiting.",
               .hours = {"gpu_hours", "flexible_gpu_hours"}});
}

}  // namespace

Commands admin_wait_list_commands() {
  return {
      {.name = "admin wait-list",
       .summary = "List every account's waiting requests, oldest first",
       .description = "`berth admin cancel` takes one off the list.",
       .options = Options{account_option(),
                          {.name = "--history", .help = "Also those that expired or were cancelled"}} +
                  client_options(),
       .run = list_everyones_requests},
      {.name = "admin demand",
       .summary = "Show what to buy next: the wait list, by type of node and zone",
       .description =
           "Each request counts under its first choice. FLEXIBLE is the GPU-hours for which other nodes "
           "would do. The peak is the most wanted at one time, if each started as early as it may. Requests "
           "that were passed over for their price, quota, budget or account are in no other column.",
       .options = client_options(),
       .run = show_demand},
  };
}

}  // namespace berth::cli
