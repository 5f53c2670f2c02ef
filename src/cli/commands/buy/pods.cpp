#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "controllers/kube/decide/objects.h"

namespace berth::cli {
namespace {

constexpr const char* kWherePodsShow = "berth pods list";

Layout pods_layout() {
  return {.table = {{"id"},
                    {"state"},
                    {"pods.cluster"},
                    {"pods.namespaces"},
                    {"pods.shape.accelerator", "GPU"},
                    {"pods.shape.gpus"},
                    {"pods.shape.millicpus"},
                    {"pods.shape.memory_mib"},
                    {"count"},
                    {"used"},
                    {"short_by", "SHORT"},
                    {"end"},
                    {"idle_cost"},
                    {"start"},
                    {"at_risk"}},
          .when_empty = "No pod reservations."};
}

// Rounded up, so that the pod fits its slot. With no unit it would mean bytes, which nobody intends.
std::optional<std::int64_t> read_mebibytes(std::string_view text) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  if (text.ends_with("iB")) text.remove_suffix(1);
  const std::optional<std::int64_t> bytes = kube::parse_quantity(text);
  if (!bytes || text.find_first_of("kKMGT") == std::string_view::npos) return std::nullopt;
  return (*bytes + kMebibyte - 1) / kMebibyte;
}

Result<Json> read_shape(const Arguments& arguments) {
  const std::string cpu = arguments.text("--cpu");
  const std::string memory = arguments.text("--memory");
  const auto millicpus = kube::parse_quantity(cpu, 1000);
  const auto memory_mib = read_mebibytes(memory);
  if (!millicpus) return fail("--cpu needs a number of vCPUs such as 16 or 500m, not {}", quote(cpu));
  if (!memory_mib) return fail("--memory needs an amount with its unit, such as 32Gi, not {}", quote(memory));
  Json shape = BERTH_TRY(body_of(arguments, {"--accelerator"}, {"--gpus"}));
  return shape.set("millicpus", *millicpus).set("memory_mib", *memory_mib);
}

// Today's, which go by the pod's largest share of a node.
client::Outcome<Json> pod_rates(const client::ApiClient& api, const Json& cluster, const Json& shape) {
  Query query{{"cluster", cluster.text()}, {"accelerator", shape["accelerator"].text()}};
  for (const char* key : {"gpus", "millicpus", "memory_mib"}) query.emplace_back(key, shape[key].compact());
  return api.get("/v1/pod-rates", query);
}

Result<Exit> reserve_pods(const Arguments& arguments) {
  Json body = BERTH_TRY(body_of(arguments, {"--cluster", "--start", "--end"}, {"--count"}, {"--dry-run"}));
  const client::Tags tags = BERTH_TRY(read_tags(arguments));
  body.set("shape", BERTH_TRY(read_shape(arguments)));
  body.set("namespaces", arguments.list("--namespace"))
      .set("tags", Json::object_of({tags.begin(), tags.end()}));

  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const Json rates = BERTH_TRY(pod_rates(api, body["cluster"], body["shape"]));
  note(fmt::format("Cost, for each of {}: {} an hour in use and {} idle, until {}.",
                   count_of(body["count"].integer(), "pod"), in_dollars(rates["used"]),
                   in_dollars(rates["idle"]),
                   arguments.has("--end") ? arguments.text("--end") : "cancelled"));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve them?"));
  return send_change(arguments,
                     {.path = "/v1/pod-reservations", .body = body, .where_to_look = kWherePodsShow},
                     pods_layout(), {"idle_cost"});
}

Result<Exit> list_pods(const Arguments& arguments) {
  Query query = query_of(arguments, {"--account"}, {"--all-accounts", "--history"});
  query.emplace_back("form", "pods");
  return show_list(arguments, "/v1/reservations", query, "reservations", pods_layout(), {"idle_cost"});
}

// The same routes change capacity reservations, which a slip of the id must not reach.
Result<Json> find_pod_reservation(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  Json reservation = BERTH_TRY(api.get(path_to("/v1/reservations/", arguments, "ID")));
  if (reservation["form"].text() != "pods")
    return fail("{} is not a pod reservation", quote(arguments.text("ID")));
  return reservation;
}

Result<Exit> modify_pods(const Arguments& arguments) {
  if (!arguments.has("--count") && !arguments.has("--end"))
    return fail("say what to change, with --count or --end");
  Json body = BERTH_TRY(body_of(arguments, {"--end"}, {"--count"}, {"--dry-run"}));
  if (arguments.text("--end") == "never") body.set("end", Json());
  const Json reservation = BERTH_TRY(find_pod_reservation(arguments));
  if (const std::int64_t more = body["count"].integer() - reservation["count"].integer(); more > 0) {
    const client::ApiClient api = BERTH_TRY(open_api(arguments));
    const Json rates =
        BERTH_TRY(pod_rates(api, reservation["pods"]["cluster"], reservation["pods"]["shape"]));
    note(fmt::format("Cost, for each of {} more: {} an hour in use and {} idle.", more,
                     in_dollars(rates["used"]), in_dollars(rates["idle"])));
    BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve them?"));
  }
  return send_change(arguments,
                     {"PATCH", path_to("/v1/reservations/", arguments, "ID"), body, kWherePodsShow},
                     pods_layout(), {"idle_cost"});
}

Result<Exit> cancel_pods(const Arguments& arguments) {
  const Json body = BERTH_TRY(body_of(arguments, {}, {}, {"--dry-run"}));
  const Json reservation = BERTH_TRY(find_pod_reservation(arguments));
  note(describe_pod_cancellation(reservation));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));
  return send_change(arguments,
                     {"POST", path_to("/v1/reservations/", arguments, "ID", "/cancel"), body, kWherePodsShow},
                     pods_layout(), {"idle_cost"});
}

Options reserve_options() {
  return {
      {.name = "--cluster", .value = "NAME", .help = "From `berth cluster list`", .required = true},
      {.name = "--namespace",
       .value = "NAME",
       .help = "Whose pods may use it; by default all that you were granted",
       .repeat = Repeat::list},
      {.name = "--count", .value = "N", .help = "How many pods", .required = true},
      {.name = "--accelerator", .value = "MODEL", .help = "The GPU model", .required = true},
      {.name = "--gpus", .value = "N", .help = "GPUs for each pod", .fallback = "1"},
      {.name = "--cpu", .value = "N", .help = "vCPUs for each pod", .required = true},
      {.name = "--memory", .value = "SIZE", .help = "Memory for each pod, such as 32Gi", .required = true},
      {.name = "--start", .value = "TIME", .help = "By default, now"},
      {.name = "--end", .value = "TIME", .help = "By default, when it is cancelled"},
      tag_option(),
      yes_option(),
      rehearsal_option()};
}

}  // namespace

Commands pods_commands() {
  const std::vector<Positional> id{{.name = "ID", .help = "From `berth pods list`"}};
  return {
      {.name = "pods",
       .summary = "Reserve room for Kubernetes pods on a Berth server",
       .section = Section::buy},
      {.name = "pods reserve",
       .summary = "Make sure that N pods of one shape can always start",
       .description =
           "A pod with the same GPU model and count, and no more CPU or memory, takes a slot. Shows "
           "the rates and asks first. Exits with status 4 if there is no room.",
       .section = Section::buy,
       .options = reserve_options() + client_options(),
       .examples = {{"Twelve inference pods",
                     "berth pods reserve --cluster prod --count 12 --accelerator A10 --gpus 2 --cpu 16 "
                     "--memory 32Gi"}},
       .run = reserve_pods},
      {.name = "pods list",
       .summary = "List pod reservations",
       .section = Section::buy,
       .options = Options{{.name = "--history", .help = "Include those that have ended"},
                          account_option(),
                          all_accounts_option()} +
                  client_options(),
       .run = list_pods},
      {.name = "pods modify",
       .summary = "Resize a pod reservation, or move its end",
       .section = Section::buy,
       .positionals = id,
       .options = Options{{.name = "--count", .value = "N", .help = "How many pods"},
                          {.name = "--end", .value = "TIME", .help = "The new end, or never"},
                          yes_option(),
                          rehearsal_option()} +
                  client_options(),
       .run = modify_pods},
      {.name = "pods cancel",
       .summary = "Cancel a pod reservation",
       .section = Section::buy,
       .positionals = id,
       .options = Options{yes_option(), rehearsal_option()} + client_options(),
       .run = cancel_pods},
  };
}

}  // namespace berth::cli
