#pragma once

#include <functional>
#include <stop_token>

#include "controllers/kube/reconciler.h"
#include "net/httpd/server.h"

namespace berth::kube {

struct ControllerOptions {
  ReconcilerOptions reconciler;
  httpd::Options listener;  // for the webhook, /healthz and /metrics
  std::string identity;     // among the replicas
  Duration lease_term{};
};

// Serves the webhook, and reconciles whenever it holds the Lease, until it is asked to stop. Fails only at
// the start, and only for what waiting would not cure, such as a wrong key.
Result<> run_controller(const ControllerOptions& options, const std::shared_ptr<Session>& session,
                        const LedgerClient& ledger,
                        const std::function<void(const std::string& url)>& listening,
                        const std::stop_token& stop);

}  // namespace berth::kube
