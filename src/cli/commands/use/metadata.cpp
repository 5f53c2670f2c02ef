#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "buyer/launch/timetable.h"
#include "cli/framework/client_options.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "net/httpd/server.h"

namespace berth::cli {
namespace {

constexpr std::int64_t kLongestTokenSeconds = 21'600;
constexpr Duration kReclaimNotice = 2 * kMinute;
constexpr const char* kTtlHeader = "X-aws-ec2-metadata-token-ttl-seconds";

httpd::Response plain(int status, std::string body) {
  return {.status = status, .headers = {{"Content-Type", "text/plain"}}, .body = std::move(body)};
}

std::int64_t seconds_now() {
  return os::wall_time().time_since_epoch().count();
}

struct Notice {
  Time given_at;
  Time terminate_at;
};

std::optional<Notice> notice_of(const buyer::Timetable& timetable) {
  const Time now = timetable.now(providers::system_clock());
  const bool warned = timetable.warn_at && now >= *timetable.warn_at;
  const api::InstanceState state = timetable.instance.state;
  const bool going = state == api::InstanceState::shutting_down || state == api::InstanceState::terminated;
  const bool noticed = warned || timetable.instance.noticed;
  if (!noticed && !going) return std::nullopt;
  const Time end = timetable.terminate_at.value_or(now);
  // Not from `now`, which moves on after the notice, and may have been read before it.
  const Time given_at = std::min(timetable.warn_at.value_or(kForever), end - kReclaimNotice);
  return Notice{noticed ? given_at : now, going ? std::min(end, now) : end};
}

// By their paths below meta-data/.
std::map<std::string, std::string> documents_of(const buyer::Timetable& timetable) {
  const api::Instance& instance = timetable.instance;
  std::map<std::string, std::string> documents{
      {"instance-id", instance.id},
      {"instance-type", instance.instance_type},
      {"instance-life-cycle", std::string(api::name_of(instance.market))},
      {"local-hostname", instance.node.value_or("")},
      {"placement/availability-zone", instance.zone},
      {"placement/region", instance.region},
      {"events/maintenance/scheduled", "[]"}};
  if (const std::optional<Notice> notice = notice_of(timetable)) {
    const std::string end = format_time(notice->terminate_at);
    documents["spot/instance-action"] = json::compact(json::Object{{"action", "terminate"}, {"time", end}});
    documents["spot/termination-time"] = end;
    documents["events/recommendations/rebalance"] =
        json::compact(json::Object{{"noticeTime", format_time(notice->given_at)}});
  }
  return documents;
}

// The part of EC2's instance metadata service that interruption handlers poll. Thread-safe.
class InstanceMetadata {
 public:
  // IMDSv2 alone, unless `tokens_optional`.
  explicit InstanceMetadata(bool tokens_optional) : tokens_optional_(tokens_optional) {}

  httpd::Response answer(const httpd::Request& request, const buyer::Timetable& timetable) const {
    // The first part of a path is the version: "latest", or a date.
    const auto slash = request.path.find('/', 1);
    std::string_view path =
        slash == std::string::npos ? "" : std::string_view(request.path).substr(slash + 1);
    if (path == "api/token") return issue_token(request);
    if (request.method != "GET" && request.method != "HEAD") return plain(405, "Method Not Allowed");
    if (!admits(request)) return plain(401, "Unauthorized");

    constexpr std::string_view kFolder = "meta-data/";
    if (!path.starts_with(kFolder)) return plain(404, "Not Found");
    path.remove_prefix(kFolder.size());
    if (path.ends_with('/')) path.remove_suffix(1);
    const auto documents = documents_of(timetable);
    const auto found = documents.find(std::string(path));
    return found == documents.end() ? plain(404, "Not Found") : plain(200, found->second);
  }

 private:
  httpd::Response issue_token(const httpd::Request& request) const {
    if (request.method != "PUT") return plain(405, "Method Not Allowed");
    if (request.header("X-Forwarded-For")) return plain(403, "Forbidden");
    const std::int64_t seconds = parse_integer(request.header(kTtlHeader).value_or("")).value_or(0);
    if (seconds < 1 || seconds > kLongestTokenSeconds) return plain(400, "Bad Request");
    httpd::Response response = plain(200, token_until(seconds_now() + seconds));
    response.headers.push_back({kTtlHeader, std::to_string(seconds)});
    return response;
  }

  std::string token_until(std::int64_t expiry) const {
    return fmt::format("{}.{}", expiry, to_hex(crypto::hmac_sha256(key_, std::to_string(expiry))));
  }

  bool admits(const httpd::Request& request) const {
    const std::optional<std::string_view> token = request.header("X-aws-ec2-metadata-token");
    if (!token) return tokens_optional_;
    const std::int64_t expiry = parse_integer(token->substr(0, token->find('.'))).value_or(0);
    return expiry >= seconds_now() && crypto::constant_time_equal(*token, token_until(expiry));
  }

  bool tokens_optional_;
  // Tokens are signed rather than kept, so that any number costs nothing.
  std::string key_ = crypto::random_bytes(crypto::kKeyBytes);
};

Result<Exit> metadata(const Arguments& arguments) {
  const httpd::ListenAddress address = BERTH_TRY(httpd::parse_listen_address(arguments.text("--listen")));
  if (!address.is_loopback()) return fail("--listen must be a loopback address, such as 127.0.0.1:1338");
  const std::chrono::milliseconds poll = BERTH_TRY(read_interval(arguments, "--poll"));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  providers::Clock& clock = providers::system_clock();
  const auto ask = [&] { return buyer::instance_timetable(server, clock, arguments.text("--instance")); };

  const buyer::TimetableFollower follower(BERTH_TRY(ask()), ask, clock, poll, note_timetable_outage);
  const InstanceMetadata service(arguments.flag("--imdsv1"));
  const auto listener = BERTH_TRY(httpd::Server::start(
      {.address = address}, [&](const httpd::Request& request, const httpd::Responder& to) {
        to.send(service.answer(request, follower.latest()));
      }));
  // It holds nothing that needs saving.
  for (const int number : {SIGTERM, SIGINT})
    static_cast<void>(std::signal(number, [](int) { std::_Exit(0); }));
  print(fmt::format("listening on {}\n", listener->url()));
  while (true) std::this_thread::sleep_for(kDay);
}

}  // namespace

Commands metadata_commands() {
  const Options options{
      {.name = "--instance", .value = "ID", .help = "The instance that this node runs", .required = true},
      {.name = "--listen", .value = "HOST:PORT", .help = "A loopback address", .fallback = "127.0.0.1:1338"},
      {.name = "--imdsv1", .help = "Answer requests that carry no token too"},
      {.name = "--poll", .value = "DURATION", .help = "How often to ask the server", .fallback = "5s"}};
  return {{
      .name = "metadata",
      .summary = "Serve EC2's interruption notices on a node of a Berth server",
      .description =
          "Tools that poll EC2's instance metadata for Spot notices then hear of a block's end and of "
          "reclaimed nodes. Point them here with AWS_EC2_METADATA_SERVICE_ENDPOINT.",
      .options = options + without("--output", client_options()),
      .examples = {{"On the node", "berth metadata --instance i-0123456789abcdef0"}},
      .run = metadata,
  }};
}

}  // namespace berth::cli
