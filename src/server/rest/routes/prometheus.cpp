// The operator's Prometheus, which measures use.

#include "api/prometheus.h"
#include "server/rest/lookup.h"
#include "server/rest/route.h"
#include "server/rest/views.h"
#include "service/measuring/prometheus.h"

namespace berth::server::rest {
namespace {

ApiResult<api::Prometheus> get_prometheus(const Exchange& /*exchange*/, api::Empty, Work& work) {
  const service::Measuring& measuring = service::measuring(work);
  if (!measuring.settings) return api::Prometheus();
  const service::PrometheusSettings& settings = *measuring.settings;
  api::Prometheus view{.url = settings.url,
                       .query = settings.query,
                       .node_label = settings.node_label,
                       .gpu_label = settings.gpu_label,
                       .domain = unless_empty(settings.domain),
                       .interval_seconds = static_cast<int>(settings.interval.count()),
                       .user = unless_empty(settings.user),
                       .has_token = !settings.token.empty(),
                       .custom_ca = !settings.ca_pem.empty(),
                       .asked_at = unless_forever(measuring.asked_at),
                       .error = unless_empty(measuring.coverage.error),
                       .measured_until = unless_forever(measuring.measured_until),
                       .gpus = measuring.coverage.gpus,
                       .measured_gpus = measuring.coverage.measured_gpus};
  for (const auto& [problem, names] : measuring.coverage.problems)
    view.problems.push_back({problem, names.count, names.first});
  return view;
}

ApiResult<api::Prometheus> set_prometheus(const Exchange& exchange, const api::NewPrometheus& request,
                                          Work& work) {
  BERTH_TRY(granted(service::set_prometheus(work, {.url = request.url,
                                                   .query = request.query,
                                                   .node_label = request.node_label,
                                                   .gpu_label = request.gpu_label,
                                                   .domain = request.domain,
                                                   .interval = Duration(request.interval_seconds),
                                                   .user = request.user,
                                                   .password = request.password,
                                                   .token = request.token,
                                                   .ca_pem = request.ca})));
  return get_prometheus(exchange, {}, work);
}

ApiResult<api::Prometheus> delete_prometheus(const Exchange& exchange, api::Empty, Work& work) {
  service::forget_prometheus(work);
  return get_prometheus(exchange, {}, work);
}

}  // namespace

Routes prometheus_routes() {
  return {
      route<api::kGetPrometheus, get_prometheus>(Permission::auditor),
      route<api::kSetPrometheus, set_prometheus>(Permission::operator_only),
      route<api::kDeletePrometheus, delete_prometheus>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
