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

}  // namespace berth::server
