#pragma once

#include <string_view>

#include "berth/outcome.h"
#include "net/aws/retry.h"
#include "net/aws/session.h"
#include "net/http/client.h"

namespace berth::client {

struct Verdict {
  Failure failure;
  aws::Retry retry = aws::Retry::kNever;
};

// What a response other than 2xx means. Advice about IAM and AWS's quotas is left out `from_berth`.
Verdict verdict_on(const http::Response& response, std::string_view service, std::string_view action,
                   const aws::Session& signer, bool from_berth);

Failure failure_of(const http::TransportError& failure);

}  // namespace berth::client
