#include "api/cluster.h"
#include "api/accounts.h"
#include "api/keys.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/account_names.h"
#include "cli/shared/acting.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/clusters.h"
#include "cli/shared/times.h"
#include "fleet/names.h"

namespace berth::cli {
namespace {

constexpr const char* kWhereToLook = "berth cluster list";

// `delivered` counts nodes that are still on their way, so people are shown `ready`.
Layout association_layout() {
  return {
      .table = {{"reservation_id", "RESERVATION"}, {"cluster"}, {"count"}, {"ready"}, {"waiting_for"}},
      .csv = {"reservation_id", "cluster", "count", "delivered", "waiting_for", "ready", "nodes", "sbatch"},
      .when_empty = "It is in no cluster."};
}

Layout pod_reservation_layout() {
  return {.table = {{"id", "POD RESERVATION"},
                    {"pods.cluster"},
                    {"state"},
                    {"each", "EACH POD"},
                    {"count"},
                    {"used"},
                    {"short_by", "SHORT"}}};
}

void add_associations(const Received<api::Reservation>& reservation, json::Array& rows) {
  for (const json::View association : json::View(reservation.document)["associations"].items()) {
    rows.push_back(association.value());
    rows.back().as_object()["reservation_id"] = reservation.id;
  }
}

// Below the table, where the lines are whole and can be copied.
void print_slurm_lines(const api::Reservation& booking, Time now) {
  for (const api::Association& association : booking.associations) {
    if (!association.sbatch || !takes_work(booking, now)) continue;
    const std::string nodes =
        association.nodes.empty() ? "" : ", on " + fleet::fold_hostlist(association.nodes) + ",";
    print(fmt::format("\nSubmit a job to {} with:\n  {}\n", printable(booking.id + nodes),
                      printable(*association.sbatch)));
  }
}

json::Array describe_grants(const api::Grants& grants, const AccountNames& names) {
  json::Array described;
  for (const auto& [name_space, account] : grants) {
    const auto name = names.find(account);
    described.emplace_back(fmt::format("{}={}", name_space, name == names.end() ? account : name->second));
  }
  return described;
}

// One cluster, as a table shows it.
void name_accounts_of(json::Value& document, const api::Grants& grants, const AccountNames& names) {
  document.as_object()["grants"] = describe_grants(grants, names);
  name_account(names, document);
}

std::string describe_last_report(const api::Cluster& cluster) {
  std::string last = cluster.reported_at ? format_time(*cluster.reported_at) : "";
  if (!cluster.silent) return last;
  return last.empty() ? "silent" : "silent since " + last;
}

Result<Exit> register_cluster(const Arguments& arguments) {
  const std::string name = arguments.text("CLUSTER");
  const bool is_slurm = arguments.text("--scheduler") == "slurm";
  api::NewCluster request{name, text_if_given(arguments, "--account")};
  // An older server refuses the field.
  if (is_slurm) request.scheduler.emplace(api::Scheduler::slurm);
  std::vector<std::pair<std::string, std::string>> grants;
  for (const std::string& pair : arguments.list("--grant")) {
    const std::vector<std::string_view> sides = split(pair, '=');
    if (sides.size() != 2)
      return fail("--grant needs {}=ACCOUNT, not {}", is_slurm ? "KIND:NAME" : "NAMESPACE", quote(pair));
    grants.emplace_back(sides[0], sides[1]);
  }
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  // A wrong name should not leave the cluster half registered.
  for (const auto& [name_space, account] : grants) BERTH_TRY(server.call(api::kListQuotas, {account}));
  auto registered = BERTH_TRY(fetch(server, api::kRegisterCluster, request));
  const auto unfinished = [&](const client::Failure& failure) {
    return fail(
        "{}\nThe cluster is registered. Finish with `berth cluster grant`, and `berth key create NAME "
        "--cluster {}`.",
        failure.message, name);
  };
  for (const auto& [name_space, account] : grants) {
    const auto granted = fetch(server, api::kGrantNamespace, {account}, {name, name_space});
    if (!granted) return unfinished(granted.error());
    registered = *granted;
  }
  constexpr std::size_t kLongestKeyName = 64;
  const auto key =
      server.call(api::kCreateKey, {.name = ("cluster:" + name).substr(0, kLongestKeyName), .cluster = name});
  if (!key) return unfinished(key.error());
  note(
      fmt::format("This key is for `berth {}`, and only speaks for this cluster. Keep the secret: it cannot "
                  "be shown again.",
                  is_slurm ? "slurm" : "kube"));
  json::Value& cluster = registered.document;
  if (output_format(arguments) == Format::table)
    name_accounts_of(cluster, registered.grants, read_account_names(server));
  cluster.as_object()["access_key_id"] = key->access_key_id;
  cluster.as_object()["secret_access_key"] = json::encode(key->secret_access_key);
  return show(arguments, cluster);
}

template <typename Operation>
Result<Exit> change_grant(const Arguments& arguments, const Operation& operation,
                          const typename Operation::Request& fields) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const bool table = output_format(arguments) == Format::table;
  const AccountNames names = table ? read_account_names(server) : AccountNames();
  auto cluster = fetch(server, operation, fields, {arguments.text("CLUSTER"), arguments.text("NAMESPACE")});
  if (!cluster) return report_failure(cluster.error(), kWhereToLook);
  if (table) name_accounts_of(cluster->document, cluster->grants, names);
  return show(arguments, cluster->document);
}

Result<Exit> grant(const Arguments& arguments) {
  return change_grant(arguments, api::kGrantNamespace, {arguments.text("ACCOUNT")});
}

Result<Exit> revoke(const Arguments& arguments) {
  return change_grant(arguments, api::kRevokeGrant, {});
}

// The cluster's record, with what the caller has reserved in it.
json::Object cluster_row(const Received<api::Cluster>& cluster, const json::Array& associations,
                         const std::vector<Received<api::Reservation>>& reservations) {
  json::Array own;
  for (const json::View association : associations) {
    if (association["cluster"].text() == cluster.name) own.push_back(association.value());
  }
  json::Array pod_ids;
  for (const api::Reservation& reservation : reservations) {
    if (reservation.pods && reservation.pods->cluster == cluster.name) pod_ids.emplace_back(reservation.id);
  }
  json::Object row = cluster.document.get_object();
  row["associations"] = std::move(own);
  row["pod_reservation_ids"] = std::move(pod_ids);
  return row;
}

Result<Exit> list_clusters(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto clusters = BERTH_TRY(fetch_all(server, api::kListClusters));
  const auto reservations = BERTH_TRY(
      fetch_all(server, api::kListReservations, {.all_accounts = arguments.flag("--all-accounts")}));
  json::Array associations;
  json::Array pod_reservations;
  for (const auto& reservation : reservations) {
    add_associations(reservation, associations);
    if (!reservation.pods) continue;
    pod_reservations.push_back(reservation.document);
    pod_reservations.back().as_object()["each"] = describe_pod_shape(reservation.pods->shape);
  }
  const bool table = output_format(arguments) == Format::table;
  json::Array rows;
  const AccountNames names = table ? read_account_names(server) : AccountNames();
  for (const auto& cluster : clusters) {
    json::Object row = cluster_row(cluster, associations, reservations);
    if (table) row["grants"] = describe_grants(cluster.grants, names);
    if (table) row["last_report"] = describe_last_report(cluster);
    rows.push_back(std::move(row));
  }
  show(arguments, rows,
       {.table = {{"name"}, {"connected"}, {"nodes"}, {"grants"}, {"scheduler"}, {"last_report"}},
        .csv = {"name", "connected", "nodes", "grants", "scheduler", "reported_at", "silent"},
        .when_empty = "No clusters. The operator registers them and grants their use."});
  if (table && !associations.empty()) {
    print("\n");
    show(arguments, associations, association_layout());
    const Time now = BERTH_TRY(fleet_clock(arguments)).now;
    for (const api::Reservation& reservation : reservations) print_slurm_lines(reservation, now);
  }
  if (table && !pod_reservations.empty()) {
    print("\n");
    show(arguments, pod_reservations, pod_reservation_layout());
  }
  return Exit::done;
}

Result<Exit> set_association(const Arguments& arguments, const client::ApiClient& server, int count) {
  const Time now = BERTH_TRY(fleet_clock(arguments)).now;
  const auto reservation = server.call<Received<api::Reservation>>(client::ApiRequest::of(
      api::kAssociate, {count}, {arguments.text("RESERVATION"), arguments.text("CLUSTER")}));
  if (!reservation) return report_failure(reservation.error(), kWhereToLook);
  const Format format = output_format(arguments);
  if (format == Format::json || format == Format::yaml) return show(arguments, reservation->document);
  json::Array rows;
  add_associations(*reservation, rows);
  show(arguments, rows, association_layout());
  if (format == Format::table) print_slurm_lines(*reservation, now);
  return Exit::done;
}

Result<Exit> associate(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  BERTH_TRY(warn_if_silent(server, arguments.text("CLUSTER")));
  if (arguments.has("--count"))
    return set_association(arguments, server, BERTH_TRY(arguments.integer("--count", 1)));
  const api::Reservation reservation =
      BERTH_TRY(server.call(api::kGetReservation, {}, {arguments.text("RESERVATION")}));
  int rest = reservation.count;
  for (const api::Association& association : reservation.associations) {
    if (association.cluster != arguments.text("CLUSTER")) rest -= association.count;
  }
  if (rest <= 0) return stop(Exit::not_obtained, "all of its nodes are in other clusters");
  return set_association(arguments, server, rest);
}

Result<Exit> dissociate(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  BERTH_TRY(confirm(arguments, "Drain the reservation's nodes and take them out of the cluster?"));
  return set_association(arguments, server, 0);
}

}  // namespace

Commands cluster_commands() {
  const Positional cluster{.name = "CLUSTER", .help = "The cluster's name"};
  const Positional name_space{
      .name = "NAMESPACE",
      .help = "One of its namespaces or, on Slurm, user:NAME, group:NAME or account:NAME"};
  const Positional reservation{.name = "RESERVATION",
                               .help = "A subscription, block or capacity reservation"};
  return {
      {.name = "cluster", .summary = "Hand reserved nodes to Kubernetes and Slurm clusters"},
      {.name = "cluster register",
       .summary = "As the operator, register a cluster and print its controller's key",
       .positionals = {cluster},
       .options =
           Options{{.name = "--scheduler",
                    .value = "NAME",
                    .help = "What runs its jobs",
                    .fallback = "kubernetes",
                    .choices = "kubernetes|slurm"},
                   {.name = "--account",
                    .value = "ACCOUNT",
                    .help = "Who pays for namespaces granted to nobody; by default the operator"},
                   {.name = "--grant",
                    .value = "NAMESPACE=ACCOUNT",
                    .help = "Grant a namespace at once or, on Slurm, user:NAME, group:NAME or account:NAME",
                    .repeat = Repeat::list}} +
           client_options(),
       .examples = {{"With one tenant", "berth cluster register prod --grant vision=vision-lab -o json"},
                    {"Slurm, with one Unix group",
                     "berth cluster register hpc --scheduler slurm --grant group:vision=vision-lab"}},
       .run = register_cluster},
      {.name = "cluster grant",
       .summary = "As the operator, let a namespace's pods, or Slurm's users, use an account",
       .description = "On Kubernetes, the account pays for the namespace's pods. On Slurm, the grant says "
                      "who may run jobs in the account's bookings. There a bare name is a user's, and all of "
                      "one account's grants must be of one kind.",
       .positionals = {cluster, name_space, {.name = "ACCOUNT", .help = "A name or an id"}},
       .options = client_options(),
       .run = grant},
      {.name = "cluster revoke",
       .summary = "As the operator, take a grant back",
       .positionals = {cluster, name_space},
       .options = client_options(),
       .run = revoke},
      {.name = "cluster list",
       .summary = "List the clusters that you may use, and what you have reserved in them",
       .options = Options{all_accounts_option()} + client_options(),
       .run = list_clusters},
      {.name = "cluster associate",
       .summary = "Set how many of a reservation's nodes a cluster gets",
       .description = "For a Slurm cluster, it prints the sbatch line that runs a job on them.",
       .positionals = {reservation, cluster},
       .options =
           Options{{.name = "--count", .value = "N", .help = "By default, all that no other cluster has"}} +
           client_options(),
       .examples = {{"Six nodes to one cluster",
                     "berth cluster associate sub-0123456789abcdef0 prod --count 6"}},
       .run = associate},
      {.name = "cluster dissociate",
       .summary = "Drain a reservation's nodes and take them back from a cluster",
       .positionals = {reservation, cluster},
       .options = Options{yes_option()} + client_options(),
       .run = dissociate},
  };
}

}  // namespace berth::cli
