#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "client/api_client.h"
#include "client/connection.h"

namespace berth::demo {

// Everyone who has a key to the sandbox, each with a client that knows nothing of the user's AWS settings or
// proxy. Asking for someone who was never added is a bug.
class Cast {
 public:
  explicit Cast(std::string url);

  Result<> add(std::string_view who, aws::Credentials key);

  const aws::Credentials& key(std::string_view who) const { return member(who).key; }
  client::ApiClient api(std::string_view who) const { return client::ApiClient(member(who).client); }
  client::Region ec2(std::string_view who, std::string region) const;

 private:
  struct Member {
    aws::Credentials key;
    client::Client client;
  };

  const Member& member(std::string_view who) const { return members_.at(std::string(who)); }

  std::string url_;
  std::shared_ptr<client::Transport> transport_;
  std::map<std::string, Member> members_;
};

// The key in a file such as a server writes for its operator.
Result<aws::Credentials> read_key(const std::string& file);

}  // namespace berth::demo
