#include "net/http/url.h"
#include "server/server.h"

namespace berth::server {

Result<> check_exposure(const Options& options) {
  const httpd::Options& listener = options.listener;
  const bool tls = !listener.tls_certificate_file.empty();
  if (tls == listener.tls_key_file.empty()) return fail("--tls-cert and --tls-key must be given together");
  if (tls || listener.address.is_loopback() || options.allow_plain_http) return {};
  return fail(
      "other machines can reach {}, and without TLS they could read new keys and replay requests\n"
      "Give --tls-cert and --tls-key, or --allow-plain-http behind a proxy that ends TLS.",
      listener.address.text());
}

Result<std::string> advertised_origin(const Options& options) {
  const auto is_wildcard = [](const std::string& host) { return host == "0.0.0.0" || host == "::"; };
  if (options.advertised_url.empty()) {
    if (options.service.database_url.empty() || !is_wildcard(options.listener.address.host)) return "";
    return fail("other replicas cannot reach this one at {}: give --advertise",
                options.listener.address.text());
  }
  const Result<http::Url> url = http::parse_url(options.advertised_url);
  if (!url || url->target() != "/" || is_wildcard(url->host)) {
    return fail("--advertise needs a scheme, host and port alone, as in https://10.0.0.5:8773");
  }
  return url->origin();
}

}  // namespace berth::server
