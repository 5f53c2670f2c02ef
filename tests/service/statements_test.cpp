#include "service/statements/statements.h"

#include <gmock/gmock.h>

#include "ledger/reports/bill.h"
#include "service/rig.h"

namespace berth::service {
namespace {

// Three accounts each hold a node, at $50 an hour, from 09:00 on 4 January.
class Tenants : public Rig {
 public:
  Tenants() {
    const Principal operators = principal;
    for (const char* name : {"one", "two", "three"}) {
      const std::string account =
          with([&](Work& work) { return work.execute(ledger::CreateAccount{.name = name}).value(); });
      principal = {.account = account};
      EXPECT_EQ(ask(reserve())->status, 200);
    }
    principal = operators;
  }

  std::vector<std::string> closed() {
    return with([](Work& work) {
      std::vector<std::string> found;
      while (const auto summary = find_statement(work, std::ssize(found) + 1)) {
        EXPECT_EQ(find_statement(work, summary->account, summary->month).value().number, summary->number);
        EXPECT_EQ(with_lines(work, *summary).lines.size(), 1U);
        found.push_back(fmt::format("{} {} {}", ledger::name_of_month(summary->month), summary->account_name,
                                    summary->total.text()));
      }
      return found;
    });
  }

  // Starts again after each batch that fails, as the service does. Gives how many batches it took.
  int work_until_rested() {
    int batches = 0;
    for (; batches < 200 && (writer->memory() == nullptr || writer->next_due() <= clock.uptime()); ++batches)
      static_cast<void>(writer->memory() == nullptr ? writer->load() : writer->run_batch({}));
    return batches;
  }
};

const std::vector<std::string> kTwoMonths{"2027-01 one 33150.00",   "2027-01 two 33150.00",
                                          "2027-01 three 33150.00", "2027-02 one 33600.00",
                                          "2027-02 two 33600.00",   "2027-02 three 33600.00"};

TEST(Statements, TheWriterWakesToCloseAMonthAtItsEnd) {
  Tenants rig;
  rig.pass(ledger::month_of(kStart).end - kStart - kSecond);
  EXPECT_THAT(rig.closed(), testing::IsEmpty());
  EXPECT_EQ(rig.writer->next_due(), rig.clock.uptime() + kSecond);
  rig.pass(kSecond);
  EXPECT_TRUE(rig.store->document("statement", "3").value());
  EXPECT_EQ(rig.closed(), std::vector(kTwoMonths.begin(), kTwoMonths.begin() + 3));
}

TEST(Statements, AFaultAtAnyPointLeavesNoGapAndNoRepeat) {
  for (const FakeDisk::Fault fault : {FakeDisk::Fault::refused, FakeDisk::Fault::ambiguous}) {
    for (int victim = 1, seen = victim; seen >= victim - 1; ++victim) {
      Tenants rig;
      rig.clock.pass(60 * kDay);
      seen = 0;
      // The disk is slow, so that closing takes many batches.
      rig.disk.fault = [&](std::string_view /*statement*/) {
        rig.clock.pass(Milliseconds(1));
        return ++seen == victim ? fault : FakeDisk::Fault::none;
      };
      const int batches = rig.work_until_rested();
      rig.disk.fault = {};
      EXPECT_TRUE(seen >= victim || batches > 6) << "it closed both months in " << batches << " batches";
      rig.pass(kMinute);
      ASSERT_EQ(rig.closed(), kTwoMonths) << "with a fault at SQL statement " << victim;
    }
  }
}

TEST(Statements, AMeterThatClosesMeanwhileCountsOnce) {
  for (int head_start = 0; head_start < 12; ++head_start) {
    Tenants rig;
    rig.clock.pass(60 * kDay);
    rig.disk.fault = [&](std::string_view /*statement*/) {
      rig.clock.pass(Milliseconds(2));
      return FakeDisk::Fault::none;
    };
    for (int batch = 0; batch < head_start; ++batch) ASSERT_TRUE(rig.writer->run_batch({}));
    EXPECT_TRUE(rig.ask([](Work& work) {
      const auto held = work.state().all<ledger::Reservation>();
      for (const auto& [id, reservation] : held)
        EXPECT_TRUE(work.execute(ledger::CancelReservation{{reservation.account}, reservation.id}));
      return Reply{};
    }));
    rig.work_until_rested();
    EXPECT_EQ(rig.closed(), kTwoMonths) << "after " << head_start << " batches";
  }
}

}  // namespace
}  // namespace berth::service
