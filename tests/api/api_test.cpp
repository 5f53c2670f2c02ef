#include <gmock/gmock.h>

#include "api/accounts.h"
#include "api/instances.h"
#include "api/reservations.h"
#include "ledger/model/names.h"

namespace berth::api {
namespace {

template <typename Ours, typename Ledgers>
void expect_same_names() {
  EXPECT_THAT(json_names(Ours{}), testing::UnorderedElementsAreArray(ledger::names_of<Ledgers>()));
}

// The server converts between the two by name.
TEST(Api, HasTheLedgersNames) {
  expect_same_names<Form, berth::Form>();
  expect_same_names<State, ledger::ReservationState>();
  expect_same_names<InstanceState, ledger::InstanceState>();
  expect_same_names<Health, ledger::Health>();
  expect_same_names<Market, ledger::Market>();
  expect_same_names<QuotaName, ledger::Quota>();
}

TEST(Api, ARequestsGapsKeepTheirInitialValues) {
  NewReservation request;
  json::Mismatch mismatch{.allows_gaps = true};
  ASSERT_TRUE(read_json(*json::parse(R"({"count": 2, "open": null})"), request, mismatch));
  EXPECT_EQ(request.count, 2);
  EXPECT_TRUE(request.open);
  EXPECT_FALSE(request.platform);
}

TEST(Api, APageNeedsItsItemsAndItsCursor) {
  const auto read = [](std::string_view text) {
    const auto page = json::decode<Page<Instance>>(*json::parse(text));
    return page ? page->next.value_or("the last") : page.error().message;
  };
  EXPECT_EQ(read(R"({"instances": [], "next": "7"})"), "7");
  EXPECT_EQ(read(R"({"instances": [], "next": null})"), "the last");
  EXPECT_EQ(read(R"({"instances": []})"), "the field 'next' is missing");
  EXPECT_EQ(read("[]"), "the field 'instances' is missing");
}

TEST(Api, OnlyADryRunStandsInForAReservation) {
  EXPECT_FALSE(json::decode<ReservationOrDryRun>(json::encode(ReservationOrDryRun())).value().has_value());
  EXPECT_TRUE(json::decode<ReservationOrDryRun>(json::encode(Reservation())).value().has_value());
  EXPECT_FALSE(json::decode<ReservationOrDryRun>(json::Object()));
}

}  // namespace
}  // namespace berth::api
