#pragma once

#include <memory>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"
#include "net/aws/credentials.h"

namespace berth::server {
class Server;
}

namespace berth::demo {

// A server on a free port of loopback, in a temporary folder, with the sample fleet and its history.
// Destroying it stops the server and removes the folder.
class Sandbox {
 public:
  struct Visitor {
    std::string description;  // "the operator"
    aws::Credentials key;
  };

  // What a visitor needs to know.
  struct Details {
    std::string folder;  // absolute, and private to this user
    std::string url;
    std::string region;
    Time time;                 // at which its clock stands
    std::string sign_in_link;  // the operator's
    Visitor member;
    Visitor operator_;
  };

  // Its clock ends up on the same UTC date as `now`.
  static Result<std::unique_ptr<Sandbox>> start(Time now);

  explicit Sandbox(std::string folder);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  const Details& details() const { return details_; }

 private:
  Result<> serve(Time today);
  Result<> fill(Time today);

  Details details_;
  std::unique_ptr<server::Server> server_;
};

}  // namespace berth::demo
