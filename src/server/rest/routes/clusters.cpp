// Kubernetes clusters, and whose pods may run in which namespaces.

#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Cluster;

Json view_cluster(const ledger::State& state, const Cluster& cluster, const service::Actor& actor) {
  std::map<std::string, std::string> grants = cluster.grants;
  if (!actor.is_operator)
    std::erase_if(grants, [&](const auto& grant) { return grant.second != actor.account; });
  const bool sees_payer = actor.is_operator || cluster.account == actor.account;
  return Json::object({{"name", cluster.id},
                       {"account_id", sees_payer ? or_null(cluster.account) : Json()},
                       {"connected", cluster.connected},
                       {"nodes", state.cluster_state(cluster.id).nodes.size()},
                       {"grants", view(grants)}});
}

Answer list_clusters(const Exchange& exchange, Reader& reader) {
  const auto if_concerned = [&](Work& work, const Cluster& cluster) {
    Json seen = view_cluster(work.state(), cluster, exchange.actor);
    return !seen["account_id"].is_null() || !seen["grants"].members().empty() ? seen : Json();
  };
  return read_whole(reader, "clusters", BERTH_TRY(from_table<Cluster>(reader, 0, if_concerned)));
}

Answer register_cluster(const Exchange& exchange, Work& work) {
  const std::string& name = exchange.in.text("name");
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state()));
  BERTH_TRY(granted(work.execute(ledger::RegisterCluster{name, account})));
  return view_cluster(work.state(), work.state().get<Cluster>(name), exchange.actor);
}

// With no account, it takes the grant back.
Answer set_grant(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  ledger::GrantNamespace grant{in.text("cluster"), in.text("namespace")};
  if (in.has("account")) grant.account = BERTH_TRY(find_account(work.state(), in.text("account")))->id;
  BERTH_TRY(granted(work.execute(grant)));
  work.audit(grant.cluster,
             fmt::format("{} to {}", grant.name_space, in.has("account") ? grant.account : "nobody"));
  return view_cluster(work.state(), work.state().get<Cluster>(grant.cluster), exchange.actor);
}

}  // namespace

Routes cluster_routes() {
  using namespace field;
  constexpr std::string_view kGrant = "/v1/admin/clusters/{cluster}/grants/{namespace}";
  return {
      {"GET", "/v1/clusters", "listClusters", Access::account, nullptr, {}, in_turns<list_clusters>},
      {"POST",
       "/v1/admin/clusters",
       "registerCluster",
       Access::operator_only,
       register_cluster,
       {required(text("name")), text("account")}},
      {"PUT", kGrant, "grantNamespace", Access::operator_only, set_grant, {required(text("account"))}},
      {"DELETE", kGrant, "revokeGrant", Access::operator_only, set_grant},
  };
}

}  // namespace berth::server::rest
