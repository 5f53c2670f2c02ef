#include "demo/cast.h"

#include <optional>
#include <utility>

#include "demo/sample.h"

namespace berth::demo {
namespace {

os::Environment environment_with_only(std::string credentials_file) {
  return [file = std::move(credentials_file)](std::string_view name) -> std::optional<std::string> {
    if (name == "AWS_SHARED_CREDENTIALS_FILE") return file;
    if (name == "AWS_CONFIG_FILE") return "/dev/null";
    if (name == "AWS_EC2_METADATA_DISABLED") return "true";
    return std::nullopt;
  };
}

}  // namespace

Cast::Cast(std::string url)
    : url_(std::move(url)),
      transport_(std::make_shared<client::Transport>(http::ClientOptions{.use_proxy = false})) {}

Result<> Cast::add(std::string_view who, aws::Credentials key) {
  aws::Session session = BERTH_TRY(aws::Session::open({.region = std::string(kRegion),
                                                       .endpoint_url = url_,
                                                       .credentials = key,
                                                       .environment = environment_with_only("/dev/null")}));
  auto connection = std::make_shared<client::Connection>(client::Options(), std::move(session), transport_);
  members_.emplace(who, Member{std::move(key), client::Connection::as_client(std::move(connection))});
  return {};
}

client::Region Cast::ec2(std::string_view who, std::string region) const {
  return member(who).client.in(std::move(region));
}

Result<aws::Credentials> read_key(const std::string& file) {
  return BERTH_TRY(aws::Session::open({.environment = environment_with_only(file)})).credentials();
}

}  // namespace berth::demo
