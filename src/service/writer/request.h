#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"
#include "service/identity/principal.h"

namespace berth::service {

class Work;

// What a listener needs to let a request in.
struct Credential {
  Principal principal;
  std::string secret;
  int requests_per_second = 0;  // the account's, or else the policy's; 0 is no limit, as in a sandbox
  Time expires_at = kForever;   // both in real time
  Time confirmed_until = kForever;
};

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
};

// Why there is no reply.
enum class RequestError : std::uint8_t {
  overloaded,    // the queue is full, and nothing was done: RequestLimitExceeded
  unavailable,   // it may or may not have been done, and should be retried: 503
  unknown_key,   // never issued, expired or revoked: AuthFailure
  unconfirmed,   // the identity provider has not vouched for its user in time: AccessNotConfirmed
  token_reused,  // with other parameters, or by another user: IdempotentParameterMismatch
  internal,      // the work threw, having changed nothing: 500
  disk_full,     // as unavailable, but reads go on
};

using Answer = Result<Reply, RequestError>;

// Makes a request act once. Its first 2xx reply is stored, encrypted, with its change, and for the next 24
// hours of real time is given to the same user in place of running the work. An admin's is given to the
// account's other admins too. Leave it out of reads and dry runs, and check the principal's rights before
// submitting, since a replay runs nothing.
struct Retry {
  std::string token;       // ClientToken, or else amz-sdk-invocation-id
  std::string parameters;  // all that must match, region included, in a fixed order; only a digest is kept
};

struct Request {
  Principal principal;  // empty for the server's own work
  std::string id;       // for the audit trail and logs
  std::string action;   // the same: "PurchaseCapacityBlock"
  std::optional<Retry> retry;

  // Runs on the writer, alone, once the ledger has reached the present. Everyone waits for it: parse first.
  std::function<Reply(Work&)> run;

  // Called exactly once, when all that `run` saw and did is durable. It is called on the writer's thread,
  // or by submit() itself, so it must not block.
  std::function<void(Answer)> done;

  // If set, runs on the writer first. A reply that it gives is the answer, even to a retry.
  std::function<std::optional<Reply>(Work&)> turn_away;
};

}  // namespace berth::service
