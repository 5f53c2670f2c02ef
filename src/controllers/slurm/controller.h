#pragma once

#include <functional>
#include <stop_token>

#include "controllers/slurm/reconciler.h"
#include "net/httpd/server.h"

namespace berth::slurm {

struct ControllerOptions {
  ReconcilerOptions reconciler;
  std::chrono::milliseconds interval{};    // between rounds
  std::optional<httpd::Options> listener;  // for /healthz and /metrics
};

// Reconciles until it is asked to stop, and leaves its reservations in place. Fails only at the start: if
// Slurm cannot be read, or for what waiting would not cure, such as a wrong key.
Result<> run_controller(const ControllerOptions& options, const Slurm& slurm,
                        const controllers::LedgerClient& ledger,
                        const std::function<void(const std::string& url)>& listening,
                        const std::stop_token& stop);

}  // namespace berth::slurm
