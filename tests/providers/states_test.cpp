#include <gtest/gtest.h>

#include "api/common.h"
#include "providers/fake_provider.h"

namespace berth::providers {
namespace {

TEST(States, EachOfEc2sSpellingsHasItsStateAndPhase) {
  using State = ReservationState;
  const std::vector<std::tuple<const char*, State, Phase>> table{
      {"pending", State::pending, Phase::requested},
      {"assessing", State::assessing, Phase::requested},
      {"delayed", State::delayed, Phase::requested},
      {"payment-pending", State::payment_pending, Phase::unpaid},
      {"scheduled", State::scheduled, Phase::scheduled},
      {"active", State::active, Phase::active},
      {"expired", State::expired, Phase::ended},
      {"cancelling", State::cancelling, Phase::ended},
      {"cancelled", State::cancelled, Phase::ended},
      {"failed", State::failed, Phase::failed},
      {"payment-failed", State::payment_failed, Phase::failed},
      {"unsupported", State::unsupported, Phase::failed},
      {"hibernating", State::unknown, Phase::unknown},
      {"", State::unknown, Phase::unknown}};
  for (const auto& [name, state, phase] : table) {
    EXPECT_EQ(state_of(name), state) << name;
    EXPECT_EQ(phase_of(name), phase) << name;
  }
}

// The guard and the commands classify the JSON API's states by their names.
TEST(States, TheJsonApisAreSpeltAsEc2s) {
  std::vector<Phase> phases;
  for (const std::string& name : json_names(api::State())) phases.push_back(phase_of(name));
  EXPECT_EQ(phases, (std::vector{Phase::scheduled, Phase::active, Phase::ended, Phase::ended}));
}

TEST(Refusals, OnlyTheProvidersOwnAnswerIsOne) {
  for (const Refusal cause :
       {Refusal::none, Refusal::no_capacity, Refusal::token_reused, Refusal::not_yet_active,
        Refusal::malformed_id, Refusal::invalid_value, Refusal::other}) {
    EXPECT_EQ(refusal_of(refuse(cause, "no")), cause);
  }
  EXPECT_EQ(refusal_of({Failure::Kind::unreachable, "InternalError", "try again"}), Refusal::none);
}

// The buyer's tests prove little unless the fake is this awkward.
TEST(FakeProvider, HidesAPurchaseWhoseReplyWasLostAndSellsItAgain) {
  FakeClock clock;
  FakeProvider aws(clock);
  aws.lag = kMinute;
  const BlockOffering offering = aws.offer_block("east-a", 2, 1, 1, 100);
  aws.faults["purchase_block"] = {FakeProvider::lost_reply()};
  EXPECT_EQ(aws.purchase_block(offering.region, {offering.id}).error().kind, Failure::Kind::outcome_unknown);
  EXPECT_TRUE(aws.find_reservations({}, {})->items.empty());
  EXPECT_TRUE(aws.purchase_block(offering.region, {offering.id}));
  clock.advance(kMinute);
  EXPECT_EQ(aws.find_reservations({}, {})->items.size(), 2U);
}

}  // namespace
}  // namespace berth::providers
