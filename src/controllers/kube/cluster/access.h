#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "base/os/environment.h"
#include "base/os/process.h"
#include "net/http/client.h"

namespace berth::kube {

// Where a cluster's API server is, and who we are to it.
struct Access {
  std::string server;
  http::ClientOptions tls;

  // At most one of these gives a bearer token.
  std::string token;
  std::string token_file;
  os::Command plugin;
};

struct AccessOptions {
  std::string kubeconfig;
  std::string context;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// As kubectl does: the file named, or those in $KUBECONFIG, or ~/.kube/config, or the pod's service account.
Result<Access> find_access(const AccessOptions& options, const os::Environment& environment = os::env);

// An Access whose token is kept fresh. Thread-safe.
class Session {
 public:
  static Result<std::shared_ptr<Session>> open(Access access);
  explicit Session(Access access) : access_(std::move(access)) {}

  const std::string& server() const { return access_.server; }
  const http::ClientOptions& tls() const { return access_.tls; }

  // Empty if a client certificate does the job.
  Result<std::string> token();
  void forget_token();

 private:
  Access access_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::system_clock::time_point good_until_;
};

}  // namespace berth::kube
