#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"

namespace berth::cli {
namespace {

constexpr const char* kWhereToLook = "berth cluster list";

// `delivered` counts nodes that are still on their way, so people are shown `ready`.
Layout association_layout() {
  return {.table = {{"reservation_id", "RESERVATION"}, {"cluster"}, {"count"}, {"ready"}, {"waiting_for"}},
          .csv = {"reservation_id", "cluster", "count", "delivered", "waiting_for", "ready"},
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

void add_associations(const Json& reservation, Json::Array& rows) {
  for (const Json& association : reservation["associations"].items()) {
    rows.push_back(Json(association).set("reservation_id", reservation["id"]));
  }
}

std::string grant_path(const Arguments& arguments, std::string_view name_space) {
  return path_to("/v1/admin/clusters/", arguments, "CLUSTER", "/grants/" + client::path_segment(name_space));
}

Result<Exit> register_cluster(const Arguments& arguments) {
  const std::string name = arguments.text("CLUSTER");
  std::vector<std::vector<std::string_view>> grants;
  for (const std::string& pair : arguments.list("--grant")) {
    grants.push_back(split(pair, '='));
    if (grants.back().size() != 2) return fail("--grant needs NAMESPACE=ACCOUNT, not {}", quote(pair));
  }
  Json body = BERTH_TRY(body_of(arguments, {"--account"}));
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  // A wrong name should not leave the cluster half registered.
  for (const auto& grant : grants) BERTH_TRY(api.get("/v1/quotas", {{"account", std::string(grant[1])}}));
  Json cluster = BERTH_TRY(api.post("/v1/admin/clusters", body.set("name", name)));
  const auto unfinished = [&](const client::Failure& failure) {
    return fail(
        "{}\nThe cluster is registered. Finish with `berth cluster grant`, and `berth key create NAME "
        "--cluster {}`.",
        failure.message, name);
  };
  for (const auto& grant : grants) {
    const auto granted = api.put(grant_path(arguments, grant[0]), Json::object({{"account", grant[1]}}));
    if (!granted) return unfinished(granted.error());
    cluster = *granted;
  }
  constexpr std::size_t kLongestKeyName = 64;
  const auto key =
      api.post("/v1/keys",
               Json::object({{"name", ("cluster:" + name).substr(0, kLongestKeyName)}, {"cluster", name}}));
  if (!key) return unfinished(key.error());
  note(
      "This key is for `berth kube`, and only speaks for this cluster. Keep the secret: it cannot be shown "
      "again.");
  return show(arguments, cluster.set("access_key_id", (*key)["access_key_id"])
                             .set("secret_access_key", (*key)["secret_access_key"]));
}

Result<Exit> grant(const Arguments& arguments) {
  return send_change(arguments, {"PUT", grant_path(arguments, arguments.text("NAMESPACE")),
                                 Json::object({{"account", arguments.text("ACCOUNT")}}), kWhereToLook});
}

Result<Exit> revoke(const Arguments& arguments) {
  return send_change(arguments,
                     {"DELETE", grant_path(arguments, arguments.text("NAMESPACE")), {}, kWhereToLook});
}

Result<Exit> list_clusters(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  Json::Array clusters = BERTH_TRY(fetch_all(api, "/v1/clusters", {}, "clusters"));
  Json::Array associations;
  Json::Array pod_reservations;
  for (const Json& reservation : BERTH_TRY(
           fetch_all(api, "/v1/reservations", query_of(arguments, {}, {"--all-accounts"}), "reservations"))) {
    add_associations(reservation, associations);
    if (reservation["form"].text() == "pods")
      pod_reservations.push_back(Json(reservation).set("each", describe_pod_shape(reservation)));
  }
  const bool table = output_format(arguments) == Format::table;
  for (Json& cluster : clusters) {
    Json::Array own = associations;
    std::erase_if(own, [&](const Json& association) { return association["cluster"] != cluster["name"]; });
    cluster.set("associations", std::move(own));
    Json::Array pod_ids;
    for (const Json& reservation : pod_reservations) {
      if (reservation["pods"]["cluster"] == cluster["name"]) pod_ids.push_back(reservation["id"]);
    }
    cluster.set("pod_reservation_ids", std::move(pod_ids));
    Json::Array grants;
    for (const auto& [name, account] : cluster["grants"].members())
      grants.emplace_back(name + "=" + account.text());
    if (table) cluster.set("grants", std::move(grants));
  }
  show(arguments, clusters,
       {.table = {{"name"}, {"connected"}, {"nodes"}, {"grants"}},
        .when_empty = "No clusters. The operator registers them and grants their namespaces."});
  if (table && !associations.empty()) {
    print("\n");
    show(arguments, associations, association_layout());
  }
  if (table && !pod_reservations.empty()) {
    print("\n");
    show(arguments, pod_reservations, pod_reservation_layout());
  }
  return Exit::done;
}

Result<Exit> set_association(const Arguments& arguments, const client::ApiClient& api, std::int64_t count) {
  const std::string path =
      path_to("/v1/reservations/", arguments, "RESERVATION", path_to("/associations/", arguments, "CLUSTER"));
  const client::Outcome<Json> reservation = api.put(path, Json::object({{"count", count}}));
  if (!reservation) return report_failure(reservation.error(), kWhereToLook);
  const Format format = output_format(arguments);
  if (format == Format::json || format == Format::yaml) return show(arguments, *reservation);
  Json::Array rows;
  add_associations(*reservation, rows);
  return show(arguments, rows, association_layout());
}

Result<Exit> associate(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  if (arguments.has("--count"))
    return set_association(arguments, api, BERTH_TRY(arguments.integer("--count", 1)));
  const Json reservation = BERTH_TRY(api.get(path_to("/v1/reservations/", arguments, "RESERVATION")));
  std::int64_t rest = reservation["count"].integer();
  for (const Json& association : reservation["associations"].items()) {
    if (association["cluster"].text() != arguments.text("CLUSTER")) rest -= association["count"].integer();
  }
  if (rest <= 0) return stop(Exit::not_obtained, "all of its nodes are in other clusters");
  return set_association(arguments, api, rest);
}

Result<Exit> dissociate(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  BERTH_TRY(confirm(arguments, "Drain the reservation's nodes and take them out of the cluster?"));
  return set_association(arguments, api, 0);
}

}  // namespace

Commands cluster_commands() {
  const Positional cluster{.name = "CLUSTER", .help = "The cluster's name"};
  const Positional name_space{.name = "NAMESPACE", .help = "One of its namespaces"};
  const Positional reservation{.name = "RESERVATION",
                               .help = "A subscription, block or capacity reservation"};
  return {
      {.name = "cluster", .summary = "Hand reserved nodes to Kubernetes clusters", .section = Section::use},
      {.name = "cluster register",
       .summary = "As the operator, register a cluster and print its controller's key",
       .section = Section::use,
       .positionals = {cluster},
       .options = Options{{.name = "--account",
                           .value = "ACCOUNT",
                           .help = "Who pays for namespaces granted to nobody; by default the operator"},
                          {.name = "--grant",
                           .value = "NAMESPACE=ACCOUNT",
                           .help = "Grant a namespace at once",
                           .repeat = Repeat::list}} +
                  client_options(),
       .examples = {{"With one tenant", "berth cluster register prod --grant vision=vision-lab -o json"}},
       .run = register_cluster},
      {.name = "cluster grant",
       .summary = "As the operator, let a namespace's pods use, and bill, an account",
       .section = Section::use,
       .positionals = {cluster, name_space, {.name = "ACCOUNT", .help = "A name or an id"}},
       .options = client_options(),
       .run = grant},
      {.name = "cluster revoke",
       .summary = "As the operator, take a namespace's grant back",
       .section = Section::use,
       .positionals = {cluster, name_space},
       .options = client_options(),
       .run = revoke},
      {.name = "cluster list",
       .summary = "List the clusters that you may use, and what you have reserved in them",
       .section = Section::use,
       .options = Options{all_accounts_option()} + client_options(),
       .run = list_clusters},
      {.name = "cluster associate",
       .summary = "Set how many of a reservation's nodes a cluster gets",
       .section = Section::use,
       .positionals = {reservation, cluster},
       .options =
           Options{{.name = "--count", .value = "N", .help = "By default, all that no other cluster has"}} +
           client_options(),
       .examples = {{"Six nodes to one cluster",
                     "berth cluster associate sub-0123456789abcdef0 prod --count 6"}},
       .run = associate},
      {.name = "cluster dissociate",
       .summary = "Drain a reservation's nodes and take them back from a cluster",
       .section = Section::use,
       .positionals = {reservation, cluster},
       .options = Options{yes_option()} + client_options(),
       .run = dissociate},
  };
}

}  // namespace berth::cli
