#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "net/httpd/server.h"

namespace berth::controllers {

struct Gauge {
  std::string_view name;
  std::string_view help;
  std::int64_t value = 0;
};

// What a controller shows at /healthz and /metrics. Any thread may call it.
class Monitor {
 public:
  // `prefix` begins the name of every gauge: "berth_kube".
  explicit Monitor(std::string prefix) : prefix_(std::move(prefix)) {}

  void publish(const std::vector<Gauge>& gauges);
  http::Response respond_to(const httpd::Request& request) const;

 private:
  std::string prefix_;
  mutable std::mutex mutex_;
  std::string metrics_;
};

http::Response plain_response(int status, std::string text);

}  // namespace berth::controllers
