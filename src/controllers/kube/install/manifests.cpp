#include "controllers/kube/install/manifests.h"

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/json/codec.h"
#include "base/os/file.h"
#include "controllers/kube/install/certificate.h"
#include "controllers/kube/names.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

constexpr std::size_t kLargestBundle = std::size_t{512} << 10;

constexpr std::string_view kAccess =
#include "access.yaml.inc"
    ;
constexpr std::string_view kEnforcement =
#include "enforcement.yaml.inc"
    ;
constexpr std::string_view kFencedList =
#include "fenced_list.yaml.inc"
    ;
constexpr std::string_view kDeployment =
#include "deployment.yaml.inc"
    ;
constexpr std::string_view kServerCa =
#include "server_ca.yaml.inc"
    ;

// Replaces each ${name} with that value as JSON, which both YAML and CEL read as it is meant.
std::string filled(std::string_view text, const json::Object& values) {
  std::string result;
  for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const std::size_t end = text.find('}', start);
    const json::Value* value = values.if_contains(text.substr(start + 2, end - start - 2));
    invariant(value != nullptr, "a template names a value that is not there");
    result.append(text.substr(0, start)).append(json::compact(*value));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::vector<std::string> as_list(const Names& names) {
  return {names.begin(), names.end()};
}

std::vector<std::string> controller_arguments(const Installation& installation) {
  const Scope& scope = installation.scope;
  std::vector<std::string> arguments{"kube",
                                     "run",
                                     "--cluster=" + installation.cluster,
                                     "--endpoint-url=" + installation.server_url,
                                     "--namespace=" + scope.name_space,
                                     "--fence=" + join(as_list(scope.islands), ","),
                                     "--exempt=" + join(as_list(scope.exempt), ","),
                                     "--node-grace=" + format_duration(installation.node_grace),
                                     "--identity=$(POD_NAME)",
                                     "--listen=:8443",
                                     "--tls-cert=/etc/berth/webhook/tls.crt",
                                     "--tls-key=/etc/berth/webhook/tls.key"};
  if (!installation.server_ca_file.empty()) arguments.emplace_back("--ca-bundle=/etc/berth/server-ca/ca.crt");
  if (scope.overflow) arguments.emplace_back("--overflow");
  if (installation.observe_only) arguments.emplace_back("--observe-only");
  return arguments;
}

Result<json::Object> webhook_address(const Installation& installation, std::string& host) {
  if (installation.webhook_url.empty()) {
    host = fmt::format("{}.{}.svc", kInstallName, installation.scope.name_space);
    const json::Object service{
        {"namespace", installation.scope.name_space}, {"name", kInstallName}, {"path", "/admit"}};
    return json::Object{{"service", service}};
  }
  const Result<http::Url> url = http::parse_url(installation.webhook_url);
  if (!url || url->scheme != "https" || url->target() != "/") {
    return fail("--webhook-url needs the form https://HOST:PORT, not {}", quote(installation.webhook_url));
  }
  host = url->host;
  return json::Object{{"url", url->origin() + "/admit"}};
}

}  // namespace

Result<std::string> manifests(const Installation& installation) {
  std::string host;
  json::Object client_config = BERTH_TRY(webhook_address(installation, host));
  const Certificate tls = BERTH_TRY(installation.certificate_file.empty()
                                        ? make_certificate(host)
                                        : keep_certificate(installation.certificate_file, host));
  client_config["caBundle"] = crypto::base64_encode(tls.certificate);
  Names schedulers{"system:kube-scheduler"};
  for (const auto& [name, user] : installation.scope.schedulers) schedulers.insert(user);
  std::vector<std::string> fenced_lists(kFencedLists);
  for (std::size_t index = 0; index < kFencedLists; ++index) fenced_lists[index] = fenced_list_name(index);
  json::Object values{{"namespace", installation.scope.name_space},
                      {"exempt", json::encode(as_list(installation.scope.exempt))},
                      {"schedulers", json::encode(as_list(schedulers))},
                      {"fenced_lists", json::encode(fenced_lists)},
                      {"gpu_resources", json::Array(kGpuResources.begin(), kGpuResources.end())},
                      {"client_config", client_config},
                      {"certificate", client_config["caBundle"]},
                      {"certificate_digest", short_digest(tls.certificate)},
                      {"key", crypto::base64_encode(tls.key)},
                      {"image", installation.image},
                      {"arguments", json::encode(controller_arguments(installation))}};

  std::vector<std::string> parts{filled(kAccess, values)};
  if (installation.webhook_url.empty()) {
    if (!installation.server_ca_file.empty()) {
      values["server_ca"] = BERTH_TRY(os::read_file(installation.server_ca_file, kLargestBundle));
      parts.push_back(filled(kServerCa, values));
    }
    parts.push_back(filled(kDeployment, values));
  }
  if (!installation.observe_only) {
    for (const std::string& name : fenced_lists) {
      values["fenced_list"] = name;
      parts.push_back(filled(kFencedList, values));
    }
    parts.push_back(filled(kEnforcement, values));
  }
  return join(parts, "---\n");
}

}  // namespace berth::kube
