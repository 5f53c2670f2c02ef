#include "controllers/kube/cluster/access.h"

#include <gtest/gtest.h>

#include "base/os/scratch.h"

namespace berth::kube {
namespace {

class AccessTest : public testing::Test {
 protected:
  Result<Access> find(const AccessOptions& options = {}) {
    return find_access(options, [this](std::string_view name) -> std::optional<std::string> {
      const auto found = variables_.find(std::string(name));
      return found == variables_.end() ? std::nullopt : std::optional(found->second);
    });
  }

  os::Scratch scratch_;
  std::map<std::string, std::string> variables_{{"HOME", scratch_.path("home")}};
};

TEST_F(AccessTest, APodUsesItsServiceAccountAndRereadsItsToken) {
  variables_.insert({{"KUBERNETES_SERVICE_HOST", "::1"}, {"KUBERNETES_SERVICE_PORT", "6443"}});
  scratch_.write("token", "first\n");
  const Access access = find({.service_account_folder = scratch_.path(".")}).value();
  EXPECT_EQ(access.server, "https://[::1]:6443");
  EXPECT_TRUE(access.tls.ca_file.ends_with("/ca.crt"));

  Session session(access);
  EXPECT_EQ(session.token().value(), "first");
  scratch_.write("token", "second");
  session.forget_token();
  EXPECT_EQ(session.token().value(), "second");
}

TEST_F(AccessTest, FilesAreMergedAndTheFirstToNameSomethingWins) {
  scratch_.write("client.pem", "CERTIFICATE");
  const std::string first = scratch_.write("first", R"(
current-context: work
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1/", certificate-authority-data: Q0E=}}])");
  const std::string second = scratch_.write("second", R"(
current-context: other
clusters: [{name: c, cluster: {server: "https://127.0.0.1:2"}}]
contexts: [{name: work, context: {cluster: c, user: u}}, {name: proxied, context: {cluster: c, user: p}}]
users:
  - {name: u, user: {client-certificate: client.pem, client-key-data: S0VZ}}
  - {name: p, user: {auth-provider: {name: oidc}}})");
  variables_["KUBECONFIG"] = fmt::format("{}:{}::{}", first, scratch_.path("missing"), second);

  const Access access = find().value();
  EXPECT_EQ(access.server, "https://127.0.0.1:1");
  EXPECT_EQ(access.tls.ca_pem + access.tls.certificate_pem + access.tls.key_pem, "CACERTIFICATEKEY");
  EXPECT_EQ(find({.context = "proxied"}).error().message, second + ": auth-provider is not supported");
  EXPECT_EQ(find({.context = "typo"}).error().message, first + " has no context named 'typo'");
}

TEST_F(AccessTest, AFileSavedOnWindowsAsUtf8IsRead) {
  const std::string path =
      scratch_.write("config",
                     "\xEF\xBB\xBF"
                     "current-context: w\r\n"
                     "contexts: [{name: w, context: {cluster: c}}]\r\n"
                     "clusters:\r\n- name: c\r\n  cluster:\r\n    server: https://127.0.0.1:1\r\n");
  EXPECT_EQ(find({.kubeconfig = path}).value().server, "https://127.0.0.1:1");
}

}  // namespace
}  // namespace berth::kube
