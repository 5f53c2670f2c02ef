#include "buyer/shell/ssh_keys.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "client/try.h"

namespace berth::buyer {
namespace {

constexpr std::size_t kLongestKeyFile = 64 << 10;
constexpr std::string_view kPublicSuffix = ".pub";

// Nothing unless the text is one public key, so that a private one is never sent anywhere.
std::optional<std::string> public_key_in(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (trim(text).find('\n') != std::string_view::npos) return std::nullopt;
  std::string algorithm;
  std::string encoded;
  std::istringstream{std::string(text)} >> algorithm >> encoded;
  const std::optional<std::string> blob = crypto::base64_decode(encoded);
  // The key itself begins with four bytes of length and its algorithm's name.
  if (!blob || blob->find(algorithm, 4) != 4) return std::nullopt;
  return algorithm + " " + encoded;
}

Result<std::string> derive_public_key(const std::string& file) {
  // It may ask for the key's passphrase.
  const os::Exit done =
      BERTH_TRY(os::run({.argv = {"ssh-keygen", "-y", "-f", file}, .timeout = {}, .interactive = true}));
  if (!done.succeeded()) return fail("ssh-keygen cannot read {}: {}", file, trim(done.err));
  return done.out;
}

Result<SshKey> read_ssh_key(const std::string& path) {
  std::string file = path;
  if (path.ends_with(kPublicSuffix)) file.resize(path.size() - kPublicSuffix.size());
  const std::string beside = file + std::string(kPublicSuffix);
  const std::string source = os::exists(beside) ? beside : path;
  std::string text = BERTH_TRY(os::read_file(source, kLongestKeyFile));
  if (text.find("PRIVATE KEY-----") != std::string::npos) text = BERTH_TRY(derive_public_key(source));
  const std::optional<std::string> key = public_key_in(text);
  if (!key) return fail("{} does not hold one key in OpenSSH's format, such as `ssh-keygen` makes", source);
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(os::exists(file) ? file : source, error);
  if (error) return fail("cannot find {}: {}", file, error.message());
  return SshKey{*key, whole.string()};
}

client::Outcome<std::optional<std::string>> imported_name(const client::Region& region, const SshKey& key,
                                                          const std::string& name) {
  for (const client::KeyPair& pair : BERTH_TRY(client::list_key_pairs(region))) {
    if (key.matches(pair) && (name.empty() || pair.name == name)) return std::optional(pair.name);
  }
  return std::optional<std::string>();
}

}  // namespace

std::string SshKey::default_name() const {
  return "ssh-" + to_hex(crypto::sha256(public_key)).substr(0, 16);
}

bool SshKey::matches(const client::KeyPair& pair) const {
  return public_key_in(pair.public_key) == public_key;
}

Result<std::vector<SshKey>> find_ssh_keys(const std::string& identity) {
  if (!identity.empty()) return std::vector{BERTH_TRY(read_ssh_key(os::expand_home(identity)))};
  std::vector<SshKey> keys;
  std::string private_only;
  for (const char* name : {"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}) {
    const std::string file = os::expand_home(name);
    if (os::exists(file + std::string(kPublicSuffix))) {
      keys.push_back(BERTH_TRY(read_ssh_key(file)));
    } else if (private_only.empty() && os::exists(file)) {
      private_only = file;
    }
  }
  if (!keys.empty()) return keys;
  if (!private_only.empty()) return find_ssh_keys(private_only);
  return fail(
      "you have no SSH key: ~/.ssh holds no id_ed25519, id_ecdsa or id_rsa. Make one with "
      "`ssh-keygen -t ed25519`, or name another with --identity FILE.");
}

client::Outcome<std::string> ensure_key_pair(const client::Region& region, const SshKey& key,
                                             const std::string& name) {
  if (const auto known = BERTH_TRY(imported_name(region, key, name))) return *known;
  const client::KeyPair pair{name.empty() ? key.default_name() : name, key.public_key};
  const client::Outcome<> imported = client::import_key_pair(region, pair);
  if (imported) return pair.name;
  // Another run may have imported it meanwhile, or this one's reply was lost.
  if (const auto known = imported_name(region, key, name); known && *known) return **known;
  client::Failure failure = imported.error();
  if (failure.code == "InvalidKeyPair.Duplicate")
    failure.message = fmt::format("the account already has another key under the name {}", quote(pair.name));
  return failure;
}

}  // namespace berth::buyer
