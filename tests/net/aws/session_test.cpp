// Settings as pure functions, and refreshing under a fake clock. tests/interop/test_credentials.py has the
// sources that need a server.

#include "net/aws/session.h"

#include <thread>

#include "base/os/scratch.h"
#include "net/aws/endpoint.h"
#include "net/aws/providers.h"

namespace berth::aws {
namespace {

os::Environment environment_of(Fields variables) {
  return [variables = std::move(variables)](std::string_view name) { return field(variables, name); };
}

class SessionTest : public testing::Test {
 protected:
  Result<Session> open(std::string_view config, Fields variables = {}, SessionOptions options = {}) {
    variables.insert({{"AWS_CONFIG_FILE", scratch_.write("config", config)},
                      {"HOME", scratch_.path()},
                      {"AWS_EC2_METADATA_DISABLED", "true"}});
    options.environment = environment_of(std::move(variables));
    options.clock = [this] { return now_; };
    return Session::open(std::move(options));
  }

  // A profile whose credential_process prints the file "answer", and counts its runs.
  Session with_process() {
    return open(fmt::format("[default]\ncredential_process = sh -c 'cd {}; printf x >> runs; cat answer'",
                            scratch_.path()))
        .value();
  }

  void answer(std::string_view id, Duration lifetime) {
    scratch_.write(
        "answer", fmt::format(R"({{"Version":1,"AccessKeyId":"{}","SecretAccessKey":"s","Expiration":"{}"}})",
                              id, format_time(now_ + lifetime)));
  }

  os::Scratch scratch_;
  Time now_ = parse_time("2027-01-01").value();
};

TEST(Endpoints, FollowThePartition) {
  EXPECT_EQ(default_endpoint("ec2", "eu-west-1").value(), "https://ec2.eu-west-1.amazonaws.com");
  EXPECT_EQ(default_endpoint("sts", "cn-north-1").value(), "https://sts.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(default_endpoint("ec2", "us-gov-east-1").value(), "https://ec2.us-gov-east-1.amazonaws.com");
  EXPECT_EQ(default_endpoint("sagemaker", "us-east-2").value(),
            "https://api.sagemaker.us-east-2.amazonaws.com");
  EXPECT_EQ(partition_of("us-gov-east-1").default_region, "us-gov-west-1");
  for (const char* region : {"", "example.com/", "a b", "-a"})
    EXPECT_FALSE(default_endpoint("ec2", region)) << region;
}

TEST_F(SessionTest, FindsTheEndpointInTheDocumentedOrder) {
  const std::string config =
      "[default]\nendpoint_url = http://profile/\nservices = mine\n"
      "[services mine]\nec2 =\n  endpoint_url = http://section\nsts =\n  endpoint_url = http://sts\n";
  const auto url = [&](const char* service, Fields variables, std::string flag = "") {
    return open(config, std::move(variables), {.endpoint_url = std::move(flag)})
        .value()
        .endpoint(service, "r")
        .value();
  };
  const Fields both{{"AWS_ENDPOINT_URL", "http://all"}, {"AWS_ENDPOINT_URL_SERVICE_QUOTAS", "http://one"}};
  EXPECT_EQ(url("servicequotas", both, "http://flag"), "http://flag");
  EXPECT_EQ(url("servicequotas", both), "http://one");
  EXPECT_EQ(url("ec2", both), "http://all");
  EXPECT_EQ(url("ec2", {}), "http://section");
  EXPECT_EQ(url("servicequotas", {}), "http://profile");
  EXPECT_EQ(url("ec2", {{"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "True"}}), "https://ec2.r.amazonaws.com");
}

TEST_F(SessionTest, RefusesSettingsThatItWouldHaveToIgnore) {
  EXPECT_FALSE(open("[default]\nuse_fips_endpoint = true").value().endpoint("ec2", "us-east-1"));
  EXPECT_FALSE(open("[default]\nendpoint_url = localhost:8773").value().endpoint("ec2", "us-east-1"));
  EXPECT_FALSE(open("[default]\nservices = missing"));
  EXPECT_FALSE(open("[default]\nca_bundle = ~/missing.pem"));
  EXPECT_TRUE(
      open("[profile prod]", {{"AWS_PROFILE", "prd"}}).error().message.ends_with("did you mean 'prod'?"));
}

TEST_F(SessionTest, FindsTheRegion) {
  const std::string config =
      "[default]\nregion = a\n[profile \"my team\"]\nregion = b\n[sso-session x]\nregion = z";
  EXPECT_EQ(open("").value().region(), std::nullopt);
  EXPECT_EQ(open(config).value().region(), "a");
  EXPECT_EQ(open(config, {{"AWS_PROFILE", "my team"}}).value().region(), "b");
  EXPECT_EQ(open(config, {{"AWS_DEFAULT_REGION", "c"}}).value().region(), "c");
  EXPECT_EQ(open(config, {{"AWS_DEFAULT_REGION", "c"}, {"AWS_REGION", "d"}}).value().region(), "d");
  EXPECT_EQ(open(config, {{"AWS_REGION", "d"}}, {.region = "e"}).value().region(), "e");
}

TEST(Ini, ReadsFilesAsPeopleSaveThem) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string("[default]\r\nid = A\r\nkey = b/+=\r\n")) utf16 += {letter, '\0'};
  for (const std::string& text : std::vector<std::string>{
           "\uFEFF[default]\r\nid=A\r\nkey=b/+=", "[default]\rid = A\rkey = b/+=\r", utf16,
           "; note\n\n[ default ] # note\n  ID : A  \n\n  # note\n\tKey = \"b/+=\" ; note\n",
           "[default]\nid\u00A0=\u00A0A\n    key = 'b/+='\nid = A"}) {
    const auto sections = parse_ini(text, "file").value();
    ASSERT_EQ(sections.size(), 1U) << text;
    EXPECT_EQ(sections[0].name, "default");
    EXPECT_EQ(sections[0].settings, (Fields{{"id", "A"}, {"key", "b/+="}})) << text;
  }
}

TEST(Ini, GivesTheLineOfAMistakeButNeverItsText) {
  for (const char* text :
       {"\n\nkey = hush", "[a]\n\nhush", "[a]\nkey = x\nkey = hush", "[a]\n\n[a]", "\n\n[hush"}) {
    const std::string message = parse_ini(text, "file").error().message;
    EXPECT_TRUE(message.starts_with("file:3: ")) << message;
    EXPECT_EQ(message.find("hush"), std::string::npos) << message;
  }
}

TEST(AgentAddresses, AreOnlyThoseThatAwsAllows) {
  const auto container = [](const char* kind, const char* value) {
    const auto url =
        container_url({environment_of({{fmt::format("AWS_CONTAINER_CREDENTIALS_{}_URI", kind), value}})});
    return url ? url->value_or("") : "refused";
  };
  EXPECT_EQ(container("RELATIVE", "/v2/x"), "http://169.254.170.2/v2/x");
  EXPECT_EQ(container("RELATIVE", ".example.com/"), "refused");
  for (const char* url :
       {"https://example.com/", "http://[::1]/", "http://169.254.170.23/v1", "http://[fd00:ec2::23]/"}) {
    EXPECT_EQ(container("FULL", url), url);
  }
  EXPECT_EQ(container("FULL", "http://example.com/"), "refused");

  EXPECT_EQ(metadata_url({environment_of({})}).value(), "http://169.254.169.254");
  EXPECT_EQ(metadata_url({environment_of({{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6"}})}).value(),
            "http://[fd00:ec2::254]");
  EXPECT_FALSE(metadata_url({environment_of({{"AWS_EC2_METADATA_DISABLED", "TRUE"}})}));
}

TEST_F(SessionTest, FetchesOnceForAllThreadsAndAgainBeforeExpiry) {
  const Session session = with_process();
  answer("first", kHour);
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread([session] { EXPECT_EQ(session.credentials().value().access_key_id, "first"); });
    }
  }
  answer("second", 2 * kHour);
  now_ += 49 * kMinute;
  EXPECT_EQ(session.credentials().value().access_key_id, "first");
  now_ += kMinute;
  EXPECT_EQ(session.credentials().value().access_key_id, "second");
  EXPECT_EQ(scratch_.read("runs"), "xx");
}

TEST_F(SessionTest, OutlastsAFailedRefreshButNeverUsesExpiredKeys) {
  const Session session = with_process();
  answer("first", kHour);
  ASSERT_TRUE(session.credentials());
  scratch_.write("answer", "broken");
  now_ += kHour - Duration{1};
  EXPECT_EQ(session.credentials().value().access_key_id, "first");
  now_ += Duration{1};
  EXPECT_FALSE(session.credentials());
  EXPECT_FALSE(session.credentials());
  EXPECT_EQ(scratch_.read("runs"), "xxx");

  answer("stale", Duration{0});
  now_ += kMinute;
  EXPECT_NE(session.credentials().error().message.find("expired at 2027-01-01T01:00:00Z"), std::string::npos);
  answer("healed", kHour);
  now_ += kMinute;
  EXPECT_EQ(session.credentials().value().access_key_id, "healed");
}

}  // namespace
}  // namespace berth::aws
