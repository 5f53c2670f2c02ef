#include "berth/client.h"

#include <algorithm>

#include "base/json/codec.h"
#include "base/os/clock.h"
#include "client/api_client.h"
#include "client/connection.h"
#include "client/ec2_call.h"

namespace berth::client {

// What the library reads of a Berth server's replies. It does without src/api, to stay small.
struct CallerAndTime {
  std::string account_id;
  Time time;
};
BERTH_FIELDS(CallerAndTime, account_id, time)

struct BlockPolicy {
  json::Omittable<std::int64_t> terminate_before_seconds;
};
BERTH_FIELDS(BlockPolicy, terminate_before_seconds)

Outcome<Client> Client::open(Options options) {
  return Connection::open(std::move(options));
}

Region Client::in(std::string region) const {
  return {connection_, std::move(region)};
}

std::optional<std::string> Client::configured_region() const {
  return connection_->session().region();
}

Outcome<std::vector<std::string>> Client::regions() const {
  return connection_->regions.get([this]() -> Outcome<std::vector<std::string>> {
    std::vector<std::string> names;
    BERTH_TRY(Ec2Call(in(connection_->home_region()), "DescribeRegions")
                  .read_each("regionInfo", [&](aws::XmlNode item) {
                    if (item.text("optInStatus") != "not-opted-in") names.push_back(item.text("regionName"));
                  }));
    std::ranges::sort(names);
    return names;
  });
}

Outcome<Identity> Client::identity() const {
  Call call{.service = "sts",
            .region = connection_->home_region(),
            .action = "GetCallerIdentity",
            .request = aws::QueryWriter("GetCallerIdentity", aws::kStsVersion).request(""),
            .deadline = connection_->deadline_from_now()};
  call.request.url = '/';
  const Result<aws::XmlDocument> reply = aws::XmlDocument::parse(BERTH_TRY(connection_->send(call)).body);
  const aws::XmlNode result = reply ? reply->root().child("GetCallerIdentityResult") : aws::XmlNode();
  if (result.text("Account").empty()) return garbled(call, "it names no account");
  return Identity{result.text("Account"), result.text("Arn")};
}

Outcome<Viewpoint> Client::viewpoint() const {
  if (!BERTH_TRY(is_berth_server())) {
    const Identity caller = BERTH_TRY(connection_->identity.get([this] { return identity(); }));
    return Viewpoint{.account_id = caller.account_id, .now = os::wall_time()};
  }
  const ApiClient api(*this);
  const auto caller = BERTH_TRY(api.get<CallerAndTime>("/v1/whoami"));
  Viewpoint viewpoint{.account_id = caller.account_id, .now = caller.time, .on_berth = true};
  const auto policy = BERTH_TRY(api.get<BlockPolicy>("/v1/catalog"));
  if (policy.terminate_before_seconds)
    viewpoint.terminate_before = Duration(*policy.terminate_before_seconds);
  return viewpoint;
}

Outcome<bool> Client::is_berth_server() const {
  if (const std::optional<bool> known = connection_->known_to_be_berth()) return *known;
  const auto probe = regions();
  // A refusal that Berth did not sign shows that the server is another's.
  if (!probe && probe.error().code.empty()) return probe.error();
  return connection_->known_to_be_berth().value_or(false);
}

Region Region::with_one_deadline() const {
  Region copy = *this;
  copy.deadline_ = deadline();
  return copy;
}

Instant Region::deadline() const {
  return deadline_.value_or(connection_->deadline_from_now());
}

}  // namespace berth::client
