#include <gtest/gtest.h>

#include "base/core/zone.h"
#include "server/auth/rate_limiter.h"
#include "server/ec2/parameters.h"
#include "server/offering_ids.h"
#include "server/server.h"

namespace berth::server {
namespace {

using std::chrono::milliseconds;

Options listening_on(std::string_view address) {
  return {.listener = {.address = *httpd::parse_listen_address(address)}};
}

TEST(Exposure, PlainHttpIsForThisMachineUnlessAllowed) {
  for (const char* address : {"127.0.0.1:8773", "localhost:8773", "[::1]:8773"}) {
    EXPECT_TRUE(check_exposure(listening_on(address))) << address;
  }
  for (const char* address : {":8773", "0.0.0.0:8773", "[::]:8773", "192.0.2.1:8773", "berth.example:8773"}) {
    Options options = listening_on(address);
    const Result<> refused = check_exposure(options);
    ASSERT_FALSE(refused) << address;
    EXPECT_NE(refused.error().message.find("--allow-plain-http"), std::string::npos);
    options.allow_plain_http = true;
    EXPECT_TRUE(check_exposure(options)) << address;
  }
}

TEST(Exposure, TlsNeedsBothFiles) {
  Options options = listening_on(":8773");
  options.listener.tls_certificate_file = "berth.pem";
  EXPECT_FALSE(check_exposure(options));
  options.listener.tls_key_file = "berth.key";
  EXPECT_TRUE(check_exposure(options));
}

TEST(Advertising, AReplicaOnEveryInterfaceMustSayWhereItIs) {
  for (const char* address : {":8773", "[::]:8773"}) {
    Options options = listening_on(address);
    EXPECT_EQ(advertised_origin(options), "");
    options.service.database_url = "postgresql:///berth";
    EXPECT_FALSE(advertised_origin(options)) << address;
    options.advertised_url = "https://Berth.example:8773/";
    EXPECT_EQ(advertised_origin(options), "https://berth.example:8773");
  }
}

TEST(Advertising, OnlyAnOriginWillDo) {
  Options options = listening_on("127.0.0.1:8773");
  for (const char* url :
       {"berth.example:8773", "https://berth.example/v1", "https://berth.example?a", "http://0.0.0.0:1"}) {
    options.advertised_url = url;
    EXPECT_FALSE(advertised_origin(options)) << url;
  }
}

int admitted(RateLimiter& limiter, const std::string& account, int per_second, milliseconds at) {
  int count = 0;
  while (count < 1000 && limiter.take(account, per_second, RateLimiter::Instant(at))) ++count;
  return count;
}

TEST(RateLimiter, AllowsABurstAndThenTheRate) {
  RateLimiter limiter;
  EXPECT_EQ(admitted(limiter, "a", 10, milliseconds(0)), 20);
  EXPECT_EQ(admitted(limiter, "a", 10, milliseconds(500)), 5);
  EXPECT_EQ(admitted(limiter, "b", 10, milliseconds(500)), 20);
  EXPECT_EQ(admitted(limiter, "a", 10, milliseconds(3'600'000)), 20);
  EXPECT_EQ(admitted(limiter, "a", 0, milliseconds(3'600'000)), 1000);
}

TEST(OfferingIds, CarryTheirTermsToOneAccountAndCannotBeAltered) {
  const OfferingIds ids(std::string(32, 'k'));
  const Time start = *parse_time("2027-01-04T11:30:00Z");
  const ledger::BlockOffering offering{
      "us-east-1a", "p5.48xlarge", 16, {start, start + 7 * kDay}, {147'947'520'000}, 2};
  const std::string id = ids.encode("111111111111", offering);

  EXPECT_EQ(ids.decode_block("111111111111", id).value(), offering);
  EXPECT_FALSE(ids.decode_block("222222222222", id));
  EXPECT_FALSE(OfferingIds(std::string(32, 'x')).decode_block("111111111111", id));
  EXPECT_FALSE(ids.decode_extension("111111111111", "cbe-" + id.substr(3)));
  for (std::size_t position = 0; position < id.size(); ++position) {
    std::string altered = id;
    altered[position] = id[position] == '0' ? '1' : '0';
    EXPECT_FALSE(ids.decode_block("111111111111", altered)) << altered;
    EXPECT_FALSE(ids.decode_block("111111111111", id.substr(0, position))) << position;
  }
}

TEST(ZoneIds, FollowEc2sSpellingWhereTheNamesDo) {
  EXPECT_EQ(zone_id("us-east-1", "us-east-1b"), "use1-az2");
  EXPECT_EQ(zone_id("ap-southeast-2", "ap-southeast-2a"), "apse2-az1");
  EXPECT_EQ(zone_id("campus", "basement"), "basement");
}

}  // namespace
}  // namespace berth::server
