#include "service/real_world.h"
#include "service/rig.h"

namespace berth::service {
namespace {

class Webhooks : public testing::Test {
 protected:
  ledger::Decision<Webhook> create(const WebhookSpec& spec) {
    return rig.with([&](Work& work) { return create_webhook(work, spec); });
  }

  // Answers the oldest delivery, and gives its event.
  json::Value answer(int status = 200) {
    const FakeEffects::Delivery delivery = rig.effects.deliveries.at(0);
    rig.effects.deliveries.pop_front();
    delivery.done(http::Response{status});
    rig.settle();
    return json::parse(delivery.request.body).value();
  }

  void become_tenant() {
    rig.principal = {
        rig.with([](Work& work) { return work.execute(ledger::CreateAccount{"alice"}); }).value()};
  }

  Rig rig;
};

TEST_F(Webhooks, DeliverInOrderAtLeastOnceThroughFailuresAndRestarts) {
  ASSERT_TRUE(create({"https://hooks.example.com/"}));
  for (int count = 0; count < 3; ++count) ASSERT_TRUE(rig.ask(Rig::reserve()));
  const std::vector<ledger::Event> events = rig.events();
  for (const int seconds : {1, 2, 4}) {
    EXPECT_EQ(json::View(answer(500))["id"].text(), events[0].id);
    rig.pass(Duration(seconds) - Milliseconds(1));
    EXPECT_TRUE(rig.effects.deliveries.empty());
    rig.pass(Milliseconds(1));
  }
  EXPECT_EQ(json::View(answer())["id"].text(), events[0].id);
  rig.restart();
  for (std::size_t next = 1; next < events.size(); ++next)
    EXPECT_EQ(json::View(answer())["id"].text(), events[next].id);
  rig.restart();
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

TEST_F(Webhooks, FilterByAccountTypeAndResource) {
  const Principal operator_key = rig.principal;
  become_tenant();
  const std::string wanted = rig.ask(Rig::reserve(1, kStart + kHour))->body;
  ASSERT_TRUE(rig.ask(Rig::reserve(1, kStart + kHour)));
  ASSERT_TRUE(
      create({.url = "https://hooks.example.com/", .types = {"* State Change"}, .resources = {wanted}}));
  rig.principal = operator_key;
  ASSERT_TRUE(create({"https://own.example.com/"}));
  rig.pass(kHour);
  const json::Value document = answer();
  const json::View event(document);
  EXPECT_EQ(event["detail"]["capacity-reservation-id"].text(), wanted);
  EXPECT_EQ(event["detail-type"].text(), "EC2 Capacity Reservation State Change");
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

TEST_F(Webhooks, ATenantsHostMustBeAllowedAndStayAllowed) {
  become_tenant();
  EXPECT_EQ(create({"https://elsewhere.example.com/"}).error().code, ledger::Code::unauthorized);
  EXPECT_EQ(create({.url = "https://hooks.example.com/", .all_accounts = true}).error().code,
            ledger::Code::unauthorized);
  ASSERT_TRUE(create({"https://hooks.example.com/"}));
  Fleet stricter = four_nodes();
  stricter.policy.webhook_hosts.clear();
  ASSERT_TRUE(rig.with([&](Work& work) { return work.change_fleet(stricter); }));
  ASSERT_TRUE(rig.ask(Rig::reserve()));
  rig.settle();
  EXPECT_TRUE(rig.effects.deliveries.empty());
  EXPECT_EQ(rig.writer->memory()->webhooks.begin()->second.last_error,
            "the operator no longer allows this host");
}

TEST(WebhookTargets, MatchWholeNamesAndPorts) {
  const std::vector<std::string> hosts{"hooks.example.com", "*.example.org:8443"};
  for (const char* url :
       {"https://hooks.example.com/a", "http://HOOKS.example.com:80", "https://a.b.example.org:8443"}) {
    EXPECT_TRUE(is_allowed_webhook_target(url, hosts)) << url;
  }
  for (const char* url :
       {"https://hooks.example.com:22", "https://hooks.example.com.test", "https://example.org:8443",
        "https://badexample.org:8443", "https://a.example.org", "https://hooks.example.com@b.test",
        "https://b.test/hooks.example.com", "https://b.test#.example.org:8443", "file:///etc"}) {
    EXPECT_FALSE(is_allowed_webhook_target(url, hosts)) << url;
  }
}

TEST(WebhookTargets, AreNeverAMetadataService) {
  for (const char* address :
       {"169.254.169.254", "::ffff:169.254.170.2", "100.100.100.200", "fd00:ec2::254", "fe80::1%eth0"}) {
    EXPECT_TRUE(is_metadata_address(address)) << address;
  }
  for (const char* address : {"127.0.0.1", "10.0.0.1", "169.253.0.1", "::1", "2001:db8::1"}) {
    EXPECT_FALSE(is_metadata_address(address)) << address;
  }
}

TEST(Events, TheExpirationWarningComesUnderItsOldNameToThoseWhoAsk) {
  const ledger::Event warning{.type = "Capacity Block Expiration Warning"};
  EXPECT_EQ(subscribed_type(warning, {}), warning.type);
  EXPECT_EQ(subscribed_type(warning, {"EC2 Capacity Block Expire Warning"}),
            "EC2 Capacity Block Expire Warning");
  EXPECT_EQ(subscribed_type(warning, {"Capacity Block Delivered"}), std::nullopt);
}

}  // namespace
}  // namespace berth::service
