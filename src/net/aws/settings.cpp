#include "net/aws/settings.h"

#include "base/core/text.h"
#include "net/aws/endpoint.h"
#include "net/http/url.h"

namespace berth::aws {

std::optional<std::string> Settings::variable(std::string_view name) const {
  std::string value(trim(environment(name).value_or("")));
  return value.empty() ? std::nullopt : std::optional(std::move(value));
}

std::optional<std::string> Settings::get(std::string_view variable_name, std::string_view key) const {
  const auto value = variable(variable_name);
  return value ? value : profile.get(key);
}

bool Settings::is_true(std::string_view variable_name, std::string_view key) const {
  return to_lower(get(variable_name, key).value_or("")) == "true";
}

std::optional<std::string> Settings::configured_endpoint(std::string_view service) const {
  if (is_true("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")) return std::nullopt;
  const std::string id(service == "servicequotas" ? "service_quotas" : service);
  std::string name = "AWS_ENDPOINT_URL_";
  for (const char letter : id)
    name += letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  if (auto url = variable(name)) return url;
  if (auto url = variable("AWS_ENDPOINT_URL")) return url;
  const auto section = profiles.services.find(profile.get("services").value_or(""));
  if (section != profiles.services.end()) {
    if (auto url = field(section->second, id + ".endpoint_url")) return url;
  }
  return profile.get("endpoint_url");
}

Result<std::string> Settings::endpoint(std::string_view service, std::string_view in_region) const {
  if (const auto url = configured_endpoint(service)) return check_endpoint(*url);
  // Quietly using the ordinary endpoint would break the user's compliance rules.
  if (is_true("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")) {
    return fail(
        "use_fips_endpoint is set, but Berth does not know AWS's FIPS endpoints: give the one for {} with "
        "AWS_ENDPOINT_URL_<SERVICE>",
        service);
  }
  return default_endpoint(service, in_region);
}

Result<std::string> check_endpoint(std::string_view url) {
  const auto parsed = http::parse_url(url);
  if (!parsed) return fail("the endpoint is not usable: {}", parsed.error().message);
  if (!parsed->query.empty()) return fail("the endpoint is not usable: the URL must not have a query");
  std::string text = parsed->origin() + parsed->path;
  while (text.ends_with('/')) text.pop_back();
  return text;
}

}  // namespace berth::aws
