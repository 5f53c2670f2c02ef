#include "service/identity/removal.h"
#include "service/rig.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

// Ada is a second operator, with a key, a stream and a webhook for every account's events.
class Users : public testing::Test {
 protected:
  void SetUp() override {
    ada = rig.with([&](Work& work) { return add_user(work, {{first.account, "ada"}, Role::admin}).value(); });
    key =
        rig.with([&](Work& work) { return create_user_key(work, ada.id, "laptop", kStart + kDay).value(); });
    rig.principal = rig.writer->keyring().find(key.id).value().principal;
    ASSERT_TRUE(rig.with([](Work& work) {
      return create_webhook(work, {.url = "https://hooks.example.com/", .all_accounts = true});
    }));
    const auto open = std::make_shared<int>();
    stream = open;
    rig.writer->follow({.key_id = key.id, .deliver = [open](auto) { return true; }});
  }

  // Gives the answer to a request of Ada's that was queued behind the change.
  Answer ask_behind(const std::function<void(Work&)>& change) {
    std::optional<Answer> answer;
    const auto run = [&](Work& work) {
      change(work);
      return Rig::reserve()(work);
    };
    EXPECT_TRUE(
        rig.writer->run_batch({{.principal = first, .run = run, .done = [](const Answer&) {}},
                               {.principal = rig.principal, .run = Rig::reserve(), .done = [&](Answer it) {
                                  answer = std::move(it);
                                }}}));
    return answer.value();
  }

  Answer ask_behind_change_to_ada() {
    return ask_behind([&](Work& work) { EXPECT_TRUE(change_user(work, ada)); });
  }

  Rig rig;
  Principal first = rig.principal;
  User ada;
  AccessKey key;
  std::weak_ptr<int> stream;
};

TEST_F(Users, ADemotionReachesQueuedRequestsStreamsAndWebhooks) {
  ada.role = Role::member;
  EXPECT_EQ(ask_behind_change_to_ada().error(), RequestError::unavailable);
  EXPECT_EQ(rig.writer->keyring().find(key.id).value().principal.role, Role::member);
  EXPECT_TRUE(stream.expired());
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

TEST_F(Users, ARemovalReachesThemToo) {
  const Answer answer = ask_behind([&](Work& work) { EXPECT_TRUE(remove_users(work, {{ada.id}})); });
  EXPECT_EQ(answer.error(), RequestError::unknown_key);
  EXPECT_TRUE(stream.expired());
  EXPECT_TRUE(rig.effects.deliveries.empty());
  rig.restart();
  EXPECT_EQ(rig.writer->memory()->directory.count_users(first.account), 1U);
  EXPECT_TRUE(rig.writer->memory()->webhooks.empty());
}

TEST_F(Users, NothingOfAnUnconfirmedUserWorksUntilTheyAreConfirmedAgain) {
  ada.confirmed_until = kStart;
  EXPECT_EQ(ask_behind_change_to_ada().error(), RequestError::unconfirmed);
  EXPECT_TRUE(stream.expired());
  EXPECT_TRUE(rig.effects.deliveries.empty());
  ada.confirmed_until = kStart + kHour;
  EXPECT_EQ(ask_behind_change_to_ada().value().status, 200);
  rig.pass(kMinute);
  EXPECT_EQ(rig.effects.deliveries.size(), 1U);
}

TEST_F(Users, AKeyThatExpiresEndsItsStreamAndIsDeleted) {
  rig.pass(kDay - kMinute);
  EXPECT_FALSE(stream.expired());
  rig.pass(kMinute);
  EXPECT_TRUE(stream.expired());
  EXPECT_EQ(rig.ask(Rig::reserve()).error(), RequestError::unknown_key);
  EXPECT_FALSE(rig.store->document(kAccessKeys, key.id).value());
}

TEST_F(Users, AKeyThatExpiresDoesNotCountAsTheOperatorsLast) {
  EXPECT_FALSE(rig.with([&](Work& work) { return revoke_access_key(work, first.key_id); }));
  User linked = *rig.writer->memory()->directory.find_user(user_of(first));
  linked.origin = Origin::single_sign_on;
  EXPECT_EQ(rig.with([&](Work& work) { return change_user(work, linked); }).error().code,
            ledger::Code::conflict);
}

TEST_F(Users, AKeyFromBeforeUsersGetsAnAdminWhoOutlastsIt) {
  const AccessKey old{.id = "BRTHOLD", .account = first.account, .name = "ci", .secret = "s"};
  ASSERT_TRUE(rig.ask([&](Work& work) {
    work.put_document(kAccessKeys, old.id, store::encode(old));
    return Reply{};
  }));
  rig.restart();
  EXPECT_EQ(rig.writer->keyring().find(old.id).value().principal,
            (Principal{first.account, old.id, Role::admin, "", "ci", true}));
  EXPECT_TRUE(rig.with([&](Work& work) { return revoke_access_key(work, old.id); }));
  rig.restart();
  EXPECT_NE(rig.writer->memory()->directory.find_user({first.account, "ci"}), nullptr);
}

}  // namespace
}  // namespace berth::service
