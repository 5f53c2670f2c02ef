#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "net/http/message.h"

namespace berth::aws {

// A refusal in AWS's terms, as a client reads it or a server gives it.
struct ApiError {
  std::string code;  // "InvalidParameterValue"
  std::string message;
  int status = 400;
  std::string request_id;
};

template <typename T = void>
using ApiResult = Result<T, ApiError>;

// Reads an error in EC2's XML, STS's XML or AWS's JSON. Anything else, such as a proxy's page, gives an
// empty code and a message that names the status.
ApiError parse_error(const http::Response& response);

// The bodies of error responses.
std::string ec2_error_xml(const ApiError& error);
std::string sts_error_xml(const ApiError& error);

}  // namespace berth::aws
