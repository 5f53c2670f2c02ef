#include "net/http/authorities.h"

#include <array>
#include <filesystem>

#include "base/os/file.h"

namespace berth::http {
namespace {

constexpr std::array kBundles{
    "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch
    "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and its rebuilds, Amazon Linux
    "/etc/ssl/ca-bundle.pem",              // SUSE
    "/etc/ssl/cert.pem",                   // macOS, the BSDs
};

bool is_indexed_by_hash(const std::filesystem::path& directory) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".0") return true;
  }
  return false;
}

}  // namespace

Result<Authorities> find_authorities(const std::string& root) {
  for (const char* const& place : kBundles) {
    const std::string bundle = root + place;
    if (!os::exists(bundle)) continue;
    // Only in Debian's layout does the system keep a complete index.
    const std::string directory = std::filesystem::path(bundle).parent_path();
    const bool has_index = &place == &kBundles.front() && is_indexed_by_hash(directory);
    return Authorities{.bundle = bundle, .index = has_index ? directory : ""};
  }
  return fail("this machine trusts no certificate authority; install its ca-certificates package");
}

const Result<Authorities>& host_authorities() {
  static const Result<Authorities> found = find_authorities("");
  return found;
}

}  // namespace berth::http
