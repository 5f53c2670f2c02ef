#pragma once

// A request is checked against its struct's fields before it reaches the writer. So a handler reads values
// that are known to be well formed, and nothing unknown is ever ignored.

#include <map>
#include <string>
#include <string_view>

#include "api/operation.h"
#include "server/rest/errors.h"

namespace berth::server::rest {

using Fields = std::vector<api::Field>;

// The values in a request's path, and the fields of its query or body.
class Input {
 public:
  ApiResult<> add_path_value(std::string_view name, std::string_view encoded);
  ApiResult<> add_query(const Fields& fields, std::string_view query);
  ApiResult<> add_body(const Fields& fields, std::string_view body);

  // What stands for {NAME} in the route's path.
  const std::string& path(std::string_view name) const { return path_.at(name); }

  const json::Value& fields() const { return fields_; }
  bool is_dry_run() const { return json::View(fields_)["dry_run"].boolean(); }

  // For the type whose fields it was checked against.
  template <typename Request>
  Request as() const {
    return json::decode_partial<Request>(fields_).value();
  }

 private:
  std::map<std::string_view, std::string> path_;
  json::Value fields_ = json::Object();
};

}  // namespace berth::server::rest
