#include "net/http/authorities.h"

#include <gtest/gtest.h>
#include <filesystem>
#include <initializer_list>

#include "base/os/scratch.h"

namespace berth::http {
namespace {

// What is trusted on a system that has only these files.
std::string trusted_with(std::initializer_list<const char*> files) {
  const os::Scratch root;
  for (const char* file : files) {
    std::filesystem::create_directories(std::filesystem::path(root.path(file)).parent_path());
    root.write(file, "");
  }
  const Result<Authorities> found = find_authorities(root.path());
  if (!found) return found.error().message;
  const auto inside = [&](const std::string& path) { return path.substr(root.path().size()); };
  return inside(found->bundle) + (found->index_or_null() != nullptr ? " and " + inside(found->index) : "");
}

TEST(Authorities, AreFoundWhereEachSystemKeepsThem) {
  EXPECT_EQ(trusted_with({"etc/ssl/certs/ca-certificates.crt", "etc/ssl/certs/ce5e74ef.0"}),
            "/etc/ssl/certs/ca-certificates.crt and /etc/ssl/certs");
  EXPECT_EQ(trusted_with({"etc/ssl/certs/ca-certificates.crt"}), "/etc/ssl/certs/ca-certificates.crt");
  EXPECT_EQ(trusted_with({"etc/ssl/ca-bundle.pem"}), "/etc/ssl/ca-bundle.pem");
  EXPECT_EQ(trusted_with({"etc/ssl/cert.pem"}), "/etc/ssl/cert.pem");
}

TEST(Authorities, OneIndexedCertificateDoesNotHideRedHatsBundle) {
  EXPECT_EQ(trusted_with({"etc/pki/tls/certs/ca-bundle.crt", "etc/pki/tls/certs/ce5e74ef.0"}),
            "/etc/pki/tls/certs/ca-bundle.crt");
}

TEST(Authorities, ASystemWithNoneIsToldWhatToInstall) {
  EXPECT_NE(trusted_with({"etc/ssl/openssl.cnf"}).find("ca-certificates package"), std::string::npos);
}

}  // namespace
}  // namespace berth::http
