// Clusters, and which account each of their namespaces, or on Slurm their users, belongs to.

#include "api/cluster.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/clusters/reports.h"

namespace berth::server::rest {
namespace {

constexpr Duration kLongestSilence = 2 * kMinute;  // controllers report every 30 seconds

api::Cluster view_cluster(Work& work, const ledger::Cluster& cluster, const service::Principal& principal) {
  const service::LastReport last = service::last_report(work, cluster.id);
  api::Cluster view{.name = cluster.id,
                    .connected = cluster.connected,
                    .nodes = static_cast<int>(work.state().cluster_state(cluster.id).nodes.size()),
                    .grants = {cluster.grants.begin(), cluster.grants.end()},
                    .scheduler = to_api<api::Scheduler>(cluster.scheduler),
                    .reported_at = last.at,
                    .silent = last.silence > kLongestSilence};
  if (principal.reaches(cluster.account)) view.account_id = unless_empty(cluster.account);
  if (!principal.sees_all())
    std::erase_if(view.grants, [&](const auto& grant) { return grant.second != principal.account; });
  return view;
}

ListOf<api::Cluster> list_clusters(const Exchange& exchange, api::Empty, Reader& reader) {
  const auto if_concerned = [&](Work& work, const ledger::Cluster& cluster) {
    const api::Cluster view = view_cluster(work, cluster, exchange.principal);
    return view.account_id || !view.grants.empty() ? std::optional(view) : std::nullopt;
  };
  return read_list<api::Cluster>(
      reader, BERTH_TRY(from_table<ledger::Cluster, api::Cluster>(reader, 0, if_concerned)));
}

ApiResult<api::Cluster> register_cluster(const Exchange& exchange, const api::NewCluster& request,
                                         Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {request.account}));
  const auto scheduler = to_ledger<ledger::Scheduler>(request.scheduler.value_or(api::Scheduler::kubernetes));
  BERTH_TRY(granted(work.execute(ledger::RegisterCluster{request.name, account, scheduler})));
  return view_cluster(work, work.state().get<ledger::Cluster>(request.name), exchange.principal);
}

// With no account, it takes the grant back.
ApiResult<api::Cluster> set_grant(const Exchange& exchange, const std::string& account, Work& work) {
  const ledger::GrantNamespace grant{exchange.in.path("cluster"), exchange.in.path("namespace"), account};
  BERTH_TRY(granted(work.execute(grant)));
  work.audit(grant.cluster, fmt::format("{} to {}", grant.name_space, account.empty() ? "nobody" : account));
  return view_cluster(work, work.state().get<ledger::Cluster>(grant.cluster), exchange.principal);
}

ApiResult<api::Cluster> grant_namespace(const Exchange& exchange, const api::NewGrant& request, Work& work) {
  return set_grant(exchange, BERTH_TRY(find_account(work.state(), request.account))->id, work);
}

ApiResult<api::Cluster> revoke_grant(const Exchange& exchange, api::Empty, Work& work) {
  return set_grant(exchange, "", work);
}

}  // namespace

Routes cluster_routes() {
  return {
      route<api::kListClusters, list_clusters>(Permission::account),
      route<api::kRegisterCluster, register_cluster>(Permission::operator_only),
      route<api::kGrantNamespace, grant_namespace>(Permission::operator_only),
      route<api::kRevokeGrant, revoke_grant>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
