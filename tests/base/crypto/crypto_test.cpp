#include "base/crypto/crypto.h"

#include <gtest/gtest.h>

#include "base/core/text.h"

namespace berth::crypto {
namespace {

TEST(Digest, MatchesTheVectorsOfFips180AndRfc4231) {
  EXPECT_EQ(to_hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(sha256({})), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(
      to_hex(hmac_sha256(std::string(131, '\xAA'), "Test Using Larger Than Block-Size Key - Hash Key First")),
      "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(ConstantTimeEqual, ComparesEveryByteAndTheLength) {
  EXPECT_TRUE(constant_time_equal("abc", "abc"));
  EXPECT_FALSE(constant_time_equal("abc", "abd"));
  EXPECT_FALSE(constant_time_equal("ab", "abc"));
}

TEST(Base64, ReadsWhatItWrites) {
  EXPECT_EQ(base64_encode("fooba"), "Zm9vYmE=");
  EXPECT_EQ(base64_encode("\xFB\xFF"), "+/8=");
  EXPECT_EQ(base64_encode("\xFB\xFF", Base64::kUrl), "-_8");
  std::string bytes;
  for (int length = 0; length < 260; ++length, bytes += static_cast<char>(length * 7)) {
    for (const auto alphabet : {Base64::kStandard, Base64::kUrl}) {
      EXPECT_EQ(base64_decode(base64_encode(bytes, alphabet), alphabet), bytes);
    }
  }
}

TEST(Base64, RefusesAnyOtherSpelling) {
  for (const char* text : {"Z", "Zh==", "Zg=", "Z===", "====", "Zg==Zg==", "Zm9v\n", "-_8="}) {
    EXPECT_EQ(base64_decode(text), std::nullopt) << text;
  }
}

TEST(Seal, OpensOnlyWhatIsUntouchedWithItsKeyAndContext) {
  const std::string key = random_bytes(kKeyBytes);
  const std::string sealed = seal(key, "secret", "row 1");
  EXPECT_EQ(open(key, sealed, "row 1"), "secret");
  EXPECT_EQ(open(key, seal(key, "")), "");
  EXPECT_NE(seal(key, "secret", "row 1"), sealed);
  EXPECT_FALSE(open(key, sealed, "row 2"));
  EXPECT_FALSE(open(random_bytes(kKeyBytes), sealed, "row 1"));
  for (std::size_t i = 0; i < sealed.size(); ++i) {
    std::string changed = sealed;
    changed[i] ^= 1;
    EXPECT_FALSE(open(key, changed, "row 1")) << i;
    EXPECT_FALSE(open(key, sealed.substr(0, i), "row 1")) << i;
  }
}

// Sealed values are stored, so their layout must never change. This is test case 14 of the GCM specification.
TEST(Seal, IsNonceThenCiphertextThenTag) {
  const std::string sealed = std::string(12, '\0') +
                             "\xce\xa7\x40\x3d\x4d\x60\x6b\x6e\x07\x4e\xc5\xd3\xba\xf3\x9d\x18"
                             "\xd0\xd1\xc8\xa7\x99\x99\x6b\xf0\x26\x5b\x98\xb5\xd4\x8a\xb9\x19";
  EXPECT_EQ(open(std::string(kKeyBytes, '\0'), sealed), std::string(16, '\0'));
}

}  // namespace
}  // namespace berth::crypto
