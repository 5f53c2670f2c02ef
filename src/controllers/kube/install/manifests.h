#pragma once

#include <string>

#include "controllers/kube/decide/plan.h"

namespace berth::kube {

struct Installation {
  Scope scope;
  bool observe_only = false;     // leaves out the webhook, the policies and every right to write
  std::string certificate_file;  // keeps the webhook's certificate from one run to the next

  // Either the controller runs outside the cluster, at this URL,
  std::string webhook_url;

  // or a Deployment runs it.
  std::string image;
  std::string cluster;
  std::string server_url;
  std::string server_ca_file;
  Duration node_grace{};
};

// YAML for `kubectl apply`.
Result<std::string> manifests(const Installation& installation);

}  // namespace berth::kube
