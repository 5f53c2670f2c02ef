#include "service/measuring/prometheus.h"

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>

#include "base/core/text.h"
#include "net/http/message.h"
#include "net/http/url.h"
#include "service/authorities.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"
#include "service/writer/work.h"

namespace berth::store {

// The format on disk: only ever add to the end.
BERTH_STORED_FIELDS(service::PrometheusSettings, it.url, it.query, it.node_label, it.gpu_label, it.domain,
                    it.interval, it.user, it.password, it.token, it.ca_pem);

}  // namespace berth::store

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

constexpr std::string_view kPrometheusSettings = "prometheus";  // of the kind kServer
constexpr Duration kLongestPollInterval = 2 * kMinute;
constexpr std::size_t kLongestBearerToken = std::size_t{16} << 10;

bool is_made_of_letters_digits_and(std::string_view others, std::string_view text) {
  return std::ranges::all_of(text, [&](char next) {
    return std::isalnum(static_cast<unsigned char>(next)) != 0 || others.find(next) != std::string_view::npos;
  });
}

// Any other expression would be worked out with Prometheus's lookback, and so hide a gap of five minutes.
// What is between the braces is for Prometheus to judge.
bool is_series_selector(std::string_view query) {
  const std::size_t brace = std::min(query.find('{'), query.size());
  if (query.empty() || !is_made_of_letters_digits_and("_:", trim(query.substr(0, brace)))) return false;
  char open_quote = 0;
  for (std::size_t at = brace; at < query.size(); ++at) {
    const char next = query[at];
    if (open_quote != 0) {
      if (next == '\\' && open_quote != '`') ++at;
      if (next == open_quote) open_quote = 0;
    } else if (next == '"' || next == '\'' || next == '`') {
      open_quote = next;
    } else if (next == '}' || next == '#') {
      return next == '}' && at + 1 == query.size();
    }
  }
  return brace == query.size();
}

ledger::Decision<> check_what_is_asked(const PrometheusSettings& settings) {
  if (!is_series_selector(settings.query)) {
    return refuse(Code::invalid_value,
                  R"(The query must be a series selector with no function or range, such as )"
                  R"(DCGM_FI_DEV_GPU_UTIL{{job="dcgm"}}, and not {})",
                  quote(settings.query));
  }
  for (const std::string& label : {settings.node_label, settings.gpu_label}) {
    if (label.empty() || !is_made_of_letters_digits_and("_.", label))
      return refuse(Code::invalid_value, "{} is not the name of a label", quote(label));
  }
  if (settings.domain.starts_with('.') || !is_made_of_letters_digits_and("-.", settings.domain))
    return refuse(Code::invalid_value, "{} is not a domain, such as example.org", quote(settings.domain));
  if (settings.interval < kSecond || settings.interval > kLongestPollInterval)
    return refuse(Code::invalid_value, "The interval must be from 1s to {}",
                  format_duration(kLongestPollInterval));
  return {};
}

ledger::Decision<> check_how_it_signs_in(const PrometheusSettings& settings, const http::Url& url) {
  if (settings.user.empty() != settings.password.empty())
    return refuse(Code::invalid_value, "Give both a user and a password, or neither");
  if (!settings.user.empty() && !settings.token.empty())
    return refuse(Code::invalid_value, "Give a user or a token, not both");
  if (settings.user.find(':') != std::string::npos)
    return refuse(Code::invalid_value, "The user must have no colon");
  if (settings.token.size() > kLongestBearerToken || !http::is_valid({"Authorization", settings.token}))
    return refuse(Code::invalid_value, "The token must be one line of at most {} bytes", kLongestBearerToken);
  BERTH_TRY(check_authorities(settings.ca_pem));
  if (url.scheme == "https") return {};
  if (!settings.ca_pem.empty()) return refuse(Code::invalid_value, "A CA goes only with https://");
  if (!(settings.password + settings.token).empty() && !http::is_loopback(url.host))
    return refuse(Code::invalid_value, "A password or a token is never sent to another machine without TLS");
  return {};
}

void replace_prometheus(Work& work, std::optional<PrometheusSettings> settings) {
  Measuring& measuring = work.memory().measuring;
  measuring = {std::move(settings), measuring.revision + 1};
}

}  // namespace

Result<> load_measuring(Memory& memory) {
  memory.measuring.settings =
      BERTH_TRY(read_one<PrometheusSettings>(memory.store, memory.vault, kPrometheusSettings));
  return {};
}

ledger::Decision<> set_prometheus(Work& work, PrometheusSettings settings) {
  const Result<http::Url> url = http::parse_url(settings.url);
  if (!url) return refuse(Code::invalid_value, "Prometheus's URL cannot be used: {}", url.error().message);
  if (!url->query.empty()) return refuse(Code::invalid_value, "Prometheus's URL must have no query");
  settings.url = url->origin() + url->path.substr(0, url->path.find_last_not_of('/') + 1);
  settings.query = std::string(trim(settings.query));
  BERTH_TRY(check_what_is_asked(settings));
  BERTH_TRY(check_how_it_signs_in(settings, *url));
  work.put_document(kServer, kPrometheusSettings, store::encode(settings));
  work.audit("prometheus", fmt::format("{} from {}", settings.query, settings.url));
  replace_prometheus(work, std::move(settings));
  return {};
}

void forget_prometheus(Work& work) {
  if (!measuring(work).settings) return;
  work.erase_document(kServer, kPrometheusSettings);
  work.audit("prometheus");
  replace_prometheus(work, std::nullopt);
}

const Measuring& measuring(Work& work) {
  return work.memory().measuring;
}

}  // namespace berth::service
