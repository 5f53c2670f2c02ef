#include "api/market.h"
#include "base/core/gpu_hours.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/clusters.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/times.h"
#include "controllers/kube/decide/objects.h"

namespace berth::cli {
namespace {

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
          .when_empty = "No pod reservations.",
          .amounts = {"idle_cost"}};
}

ChangeReport pods_report() {
  return {.where_to_look = "berth pods list", .layout = pods_layout()};
}

// Rounded up, so that the pod fits its slot. With no unit it would mean bytes, which nobody intends.
std::optional<std::int64_t> read_mebibytes(std::string_view text) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  if (text.ends_with("iB")) text.remove_suffix(1);
  const std::optional<std::int64_t> bytes = kube::parse_quantity(text);
  if (!bytes || text.find_first_of("kKMGT") == std::string_view::npos) return std::nullopt;
  return (*bytes + kMebibyte - 1) / kMebibyte;
}

Result<api::PodShape> read_shape(const Arguments& arguments) {
  const std::string cpu = arguments.text("--cpu");
  const std::string memory = arguments.text("--memory");
  const auto millicpus = kube::parse_quantity(cpu, 1000);
  const auto memory_mib = read_mebibytes(memory);
  if (!millicpus) return fail("--cpu needs a number of vCPUs such as 16 or 500m, not {}", quote(cpu));
  if (!memory_mib) return fail("--memory needs an amount with its unit, such as 32Gi, not {}", quote(memory));
  const int gpus = BERTH_TRY(arguments.integer("--gpus"));
  return api::PodShape{arguments.text("--accelerator"), gpus, *millicpus, *memory_mib};
}

// Today's, which go by the pod's largest share of a node.
Result<std::string> describe_rates(const Arguments& arguments, const std::string& cluster,
                                   const api::PodShape& shape) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  auto rates = server.call(api::kGetPodRates,
                           {shape.accelerator, shape.gpus, shape.millicpus, shape.memory_mib, cluster});
  // An older server prices a pod by its GPUs alone, and refuses to be told more.
  if (!rates && rates.error().code == "UnknownParameter") {
    rates = server.get<api::PodRates>(
        api::kGetPodRates.path, {{"accelerator", shape.accelerator}, {"gpus", std::to_string(shape.gpus)}});
  }
  if (!rates) return fail("{}", rates.error().message);
  if (rates->used == Money() && rates->idle == Money())
    return describe_gpu_hours(shape.gpus * kDay.count()) + " a day, in use or idle";
  return fmt::format("{} an hour in use and {} idle", dollars(rates->used), dollars(rates->idle));
}

Result<Exit> reserve_pods(const Arguments& arguments) {
  api::NewPodReservation request{.cluster = arguments.text("--cluster"),
                                 .namespaces = arguments.list("--namespace"),
                                 .dry_run = arguments.flag("--dry-run")};
  request.count = BERTH_TRY(arguments.integer("--count"));
  request.tags = BERTH_TRY(read_tags(arguments));
  request.shape = BERTH_TRY(read_shape(arguments));
  request.start = BERTH_TRY(time_if_given(arguments, "--start"));
  if (arguments.has("--end")) request.end = BERTH_TRY(read_time(arguments, "--end", request.start));

  const std::string rates = BERTH_TRY(describe_rates(arguments, request.cluster, request.shape));
  note(fmt::format("Cost, for each of {}: {}, until {}.", count_of(request.count, "pod"), rates,
                   request.end ? arguments.text("--end") : "cancelled"));
  BERTH_TRY(note_idle_terms(arguments, api::Form::pods, request.start || request.end));
  BERTH_TRY(warn_if_silent(BERTH_TRY(open_api(arguments)), request.cluster));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve them?"));
  return send_change(arguments, api::kReservePods, request, {}, pods_report());
}

Result<Exit> list_pods(const Arguments& arguments) {
  return show_reservations(arguments, api::Form::pods, pods_layout());
}

// The same routes change capacity reservations, which a slip of the id must not reach.
Result<api::Reservation> find_pod_reservation(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  api::Reservation reservation = BERTH_TRY(server.call(api::kGetReservation, {}, {arguments.text("ID")}));
  if (!reservation.pods) return fail("{} is not a pod reservation", quote(arguments.text("ID")));
  return reservation;
}

Result<Exit> modify_pods(const Arguments& arguments) {
  if (!arguments.has("--count") && !arguments.has("--end"))
    return fail("say what to change, with --count or --end");
  api::ReservationChange change{.dry_run = arguments.flag("--dry-run")};
  if (arguments.has("--count")) change.count.emplace(BERTH_TRY(arguments.integer("--count")));
  if (arguments.has("--end")) {
    std::optional<Time>& end = change.end.emplace();
    if (arguments.text("--end") != "never") end = BERTH_TRY(read_time(arguments, "--end"));
  }
  const api::Reservation reservation = BERTH_TRY(find_pod_reservation(arguments));
  if (const int more = change.count.value_or(0) - reservation.count; more > 0) {
    const std::string rates =
        BERTH_TRY(describe_rates(arguments, reservation.pods->cluster, reservation.pods->shape));
    note(fmt::format("Cost, for each of {} more: {}.", more, rates));
    BERTH_TRY(warn_if_silent(BERTH_TRY(open_api(arguments)), reservation.pods->cluster));
    BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve them?"));
  }
  return send_change(arguments, api::kModifyReservation, change, {reservation.id}, pods_report());
}

Result<Exit> cancel_pods(const Arguments& arguments) {
  const api::Reservation reservation = BERTH_TRY(find_pod_reservation(arguments));
  note(describe_pod_cancellation(reservation));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));
  return send_change(arguments, api::kCancelReservation, {arguments.flag("--dry-run")}, {reservation.id},
                     pods_report());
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
      {.name = "pods", .summary = "Reserve room for Kubernetes pods on a Berth server"},
      {.name = "pods reserve",
       .summary = "Make sure that N pods of one shape can always start",
       .description =
           "A pod with the same GPU model and count, and no more CPU or memory, takes a slot. Shows "
           "the rates and asks first. Exits with status 4 if there is no room.",
       .options = reserve_options() + client_options(),
       .examples = {{"Twelve inference pods",
                     "berth pods reserve --cluster prod --count 12 --accelerator A10 --gpus 2 --cpu 16 "
                     "--memory 32Gi"}},
       .run = reserve_pods},
      {.name = "pods list",
       .summary = "List pod reservations",
       .options = reservation_list_options(),
       .run = list_pods},
      {.name = "pods modify",
       .summary = "Resize a pod reservation, or move its end",
       .positionals = id,
       .options = Options{{.name = "--count", .value = "N", .help = "How many pods"},
                          {.name = "--end", .value = "TIME", .help = "The new end, or never"},
                          yes_option(),
                          rehearsal_option()} +
                  client_options(),
       .run = modify_pods},
      {.name = "pods cancel",
       .summary = "Cancel a pod reservation",
       .positionals = id,
       .options = Options{yes_option(), rehearsal_option()} + client_options(),
       .run = cancel_pods},
  };
}

}  // namespace berth::cli
