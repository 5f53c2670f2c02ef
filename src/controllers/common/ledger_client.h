#pragma once

#include "client/api_client.h"
#include "controllers/common/ledger_step.h"

namespace berth::controllers {

// One cluster's routes on a Berth server.
class LedgerClient {
 public:
  LedgerClient(client::ApiClient server, std::string cluster)
      : server_(std::move(server)), cluster_(std::move(cluster)) {}

  const std::string& cluster() const { return cluster_; }

  // Replies are given as they came, since read_ledger_snapshot() and read_slot() check more than their types.
  client::Outcome<json::Value> state() const {
    return server_.call<json::Value>(client::ApiRequest::of(api::kGetClusterState, {}, {cluster_}));
  }
  client::Outcome<json::Value> send(const LedgerStep& step) const {
    return server_.call<json::Value>(request_for(step, cluster_));
  }

  Result<LedgerSnapshot> snapshot() const { return read_ledger_snapshot(BERTH_TRY(state())); }

  // Fails only for what waiting would not cure, such as a wrong key.
  Result<> check_access() const {
    using Kind = client::Failure::Kind;
    const client::Outcome<json::Value> reply = state();
    if (reply) return {};
    const Kind kind = reply.error().kind;
    if (kind != Kind::denied && kind != Kind::refused && kind != Kind::unsupported) return {};
    return fail("the Berth server: {}", reply.error().message);
  }

 private:
  client::ApiClient server_;
  std::string cluster_;
};

}  // namespace berth::controllers
