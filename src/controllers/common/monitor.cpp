#include "controllers/common/monitor.h"

namespace berth::controllers {

void Monitor::publish(const std::vector<Gauge>& gauges) {
  const std::scoped_lock lock(mutex_);
  metrics_.clear();
  for (const Gauge& gauge : gauges) {
    metrics_ += fmt::format("# HELP {0}_{1} {2}\n# TYPE {0}_{1} gauge\n{0}_{1} {3}\n", prefix_, gauge.name,
                            gauge.help, gauge.value);
  }
}

http::Response Monitor::respond_to(const httpd::Request& request) const {
  if (request.path == "/healthz") return plain_response(200, "ok\n");
  if (request.path != "/metrics") return plain_response(404, "not found\n");
  const std::scoped_lock lock(mutex_);
  return plain_response(200, metrics_);
}

http::Response plain_response(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

}  // namespace berth::controllers
