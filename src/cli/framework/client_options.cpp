#include "cli/framework/client_options.h"

#include <cstdlib>

#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

std::optional<double> parse_milliseconds(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789.";
  double total = 0;
  while (!text.empty()) {
    const std::string number(text.substr(0, text.find_first_not_of(kDigits)));
    text.remove_prefix(number.size());
    const std::string unit(text.substr(0, text.find_first_of(kDigits)));
    text.remove_prefix(unit.size());

    const std::optional<double> count = parse_real(number);
    const Result<Duration> one = parse_duration("1" + unit);
    if (!count || (unit != "ms" && !one)) return std::nullopt;
    total += unit == "ms" ? *count : *count * 1000 * static_cast<double>(one->count());
  }
  return total;
}

}  // namespace

Option timeout_option(std::string_view fallback, std::string_view help) {
  return {.name = "--timeout", .value = "DURATION", .help = help, .fallback = fallback};
}

Options client_options() {
  return {
      output_option(),
      {.name = "--region", .value = "REGION", .help = "The region to use, in place of the profile's"},
      {.name = "--profile", .value = "NAME", .help = "The AWS profile to use"},
      {.name = "--endpoint-url",
       .value = "URL",
       .help = "A Berth server, or another address in place of AWS's"},
      {.name = "--ca-bundle", .value = "FILE", .help = "The certificates to trust"},
      timeout_option("1m"),
      {.name = "--verbose", .help = "Describe each request on stderr", .alias = "-v"},
      {.name = "--no-color", .help = "Print no colours or bold text, as NO_COLOR does"},
  };
}

Result<client::Options> client_settings(const Arguments& arguments) {
  client::Options options{.profile = arguments.text("--profile"),
                          .endpoint_url = arguments.text("--endpoint-url"),
                          .ca_bundle = arguments.text("--ca-bundle")};
  if (arguments.declares("--region")) options.region = arguments.text("--region");
  if (!arguments.list("--timeout").empty())
    options.timeout = BERTH_TRY(read_interval(arguments, "--timeout"));
  if (arguments.flag("--verbose")) options.trace = note;
  return options;
}

Result<client::Client> open_client(const Arguments& arguments) {
  client::Options options = BERTH_TRY(client_settings(arguments));
  return BERTH_TRY(client::Client::open(std::move(options)));
}

Result<client::ApiClient> open_api(const Arguments& arguments) {
  return client::ApiClient(BERTH_TRY(open_client(arguments)));
}

Result<std::chrono::milliseconds> read_interval(const Arguments& arguments, std::string_view name) {
  constexpr double kTenYears = 10 * 365.25 * 86'400'000;
  const std::optional<double> milliseconds = parse_milliseconds(arguments.text(name));
  if (!milliseconds || *milliseconds < 1 || *milliseconds > kTenYears) {
    return fail("{} needs a length of time such as 500ms, 30s, 5m or 1h30m, not {}", name,
                quote(arguments.text(name)));
  }
  return std::chrono::milliseconds(static_cast<std::int64_t>(*milliseconds));
}

}  // namespace berth::cli
