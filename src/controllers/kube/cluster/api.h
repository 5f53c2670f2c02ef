#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "controllers/kube/cluster/access.h"

namespace berth::kube {

struct KubeError {
  int status = 0;  // 0 if the server gave no answer
  std::string message;

  bool not_found() const { return status == 404; }
  bool conflict() const { return status == 409; }
  operator Error() const { return {message}; }  // NOLINT(google-explicit-constructor): for BERTH_TRY
};

template <typename T = json::Value>
using KubeResult = Result<T, KubeError>;

struct ApiCall {
  std::string method;  // a PATCH is a merge patch
  std::string path;
  json::Value body;
};

// A Kubernetes API server, for one thread. Calls may be sent twice, so each must be harmless to repeat.
class Api {
 public:
  explicit Api(std::shared_ptr<Session> session, std::stop_token stop = {},
               std::chrono::milliseconds timeout = std::chrono::seconds(30));

  KubeResult<> get(const std::string& path) { return call({"GET", path, {}}); }
  KubeResult<> call(const ApiCall& call);

  // Several at a time. The answers are in the order of the calls.
  std::vector<KubeResult<>> call_all(const std::vector<ApiCall>& calls);

  // Hands over every item, page by page, and gives the list's version. The path may have a query.
  KubeResult<std::string> list(const std::string& path, const std::function<void(json::View)>& take);

  // Hands over each change after `version`, and moves `version` on, until the server ends the watch.
  // Status 410 means that the server no longer has that version.
  KubeResult<void> watch(const std::string& path, std::string& version,
                         const std::function<void(json::View object, bool deleted)>& take);

 private:
  KubeResult<http::Request> prepare(const ApiCall& call);
  KubeResult<> interpret(const http::Completion& outcome);

  std::shared_ptr<Session> session_;
  std::stop_token stop_;
  std::chrono::milliseconds timeout_;
  http::Client http_;
};

}  // namespace berth::kube
