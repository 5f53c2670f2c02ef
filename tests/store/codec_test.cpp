#include "store/codec.h"

#include <gtest/gtest.h>
#include <limits>

#include "base/core/text.h"
#include "store/rows.h"
#include "store/store.h"

namespace berth::store {

struct Before {
  std::string name;
};
struct After {
  std::string name;
  int added = 7;
};
BERTH_STORED_FIELDS(Before, it.name);
BERTH_STORED_FIELDS(After, it.name, it.added);

// The guard against a forgotten field must be able to fail, whatever the field's type.
static_assert(!detail::kHasFields<After, 1>);
static_assert(!detail::kHasFields<ledger::Account, 6>);
static_assert(!detail::kHasFields<ledger::Reservation, 19>);
static_assert(!detail::kHasFields<ledger::Event, 8>);

namespace {

TEST(Codec, KeepsExtremeValuesAndEveryByte) {
  using Limits = std::numeric_limits<std::int64_t>;
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const ledger::Event event{.serial = std::numeric_limits<std::uint64_t>::max(),
                            .time = kForever,
                            .detail = {{"least", Limits::min()}, {"most", Limits::max()}, {bytes, bytes}}};
  EXPECT_EQ(from_row<ledger::Event>(to_row(event), "events").value(), event);
}

TEST(Codec, AnEmptyCollectionIsNotTakenForItsDefault) {
  const ledger::Record account = ledger::Account{.forms = {}, .requests_per_second = 0};
  EXPECT_EQ(from_row<ledger::Record>(to_row(account), "records").value(), account);
}

TEST(Codec, TheBytesAreTheFormat) {
  const std::string row = encode(After{"a", -65});
  EXPECT_EQ(to_hex(row.substr(0, row.size() - 4)), "0402618101");
}

TEST(Codec, AnOlderRowLeavesNewFieldsAtTheirDefaults) {
  const After read = decode<After>(encode(Before{"kept"})).value();
  EXPECT_EQ(read.name, "kept");
  EXPECT_EQ(read.added, 7);
  EXPECT_FALSE(decode<Before>(encode(After{"newer"})));
}

TEST(Codec, NoticesEveryFlippedBitAndEveryCut) {
  const std::string row =
      to_row<ledger::Record>(ledger::Reservation{.id = "cr-1", .count = 16, .tags = {{"a", "b"}}});
  for (std::size_t at = 0; at < row.size(); ++at) {
    EXPECT_FALSE(from_row<ledger::Record>(row.substr(0, at), "records")) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = row;
      damaged[at] = static_cast<char>(damaged[at] ^ 1 << bit);
      EXPECT_FALSE(from_row<ledger::Record>(damaged, "records")) << at;
    }
  }
}

}  // namespace
}  // namespace berth::store
