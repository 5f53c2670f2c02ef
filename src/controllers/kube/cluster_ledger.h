#pragma once

#include <string>

#include "client/api_client.h"
#include "controllers/kube/decide/plan.h"

namespace berth::kube {

// One cluster's routes on a Berth server.
class ClusterLedger {
 public:
  ClusterLedger(client::ApiClient api, const std::string& cluster)
      : api_(std::move(api)), path_("/v1/clusters/" + client::path_segment(cluster)) {}

  client::Outcome<Json> state() const { return api_.get(path_ + "/state"); }
  Result<Books> books() const { return read_books(BERTH_TRY(state())); }

  client::Outcome<Json> send(const Step& step) const {
    return api_.call(step.method, path_ + step.path, {}, step.body);
  }

 private:
  client::ApiClient api_;
  std::string path_;
};

}  // namespace berth::kube
