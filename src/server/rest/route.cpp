#include "server/rest/route.h"

#include "api/session.h"
#include "server/auth/gate.h"
#include "server/reads/reads.h"
#include "server/rest/context.h"

namespace berth::server::rest {
namespace {

http::Response response_for(service::Reply reply, http::Headers extra) {
  http::Headers headers = standard_headers(std::move(reply.content_type));
  headers.insert(headers.end(), extra.begin(), extra.end());
  if (reply.status == 429 || reply.status == 503) headers.push_back({"Retry-After", "1"});
  return {reply.status, std::move(headers), std::move(reply.body)};
}

}  // namespace

service::Reply json_text_reply(std::string text) {
  return {200, "application/json", std::move(text) + "\n"};
}

http::Headers standard_headers(std::string content_type) {
  return {{"Content-Type", std::move(content_type)},
          {"Cache-Control", "no-store"},
          {"X-Content-Type-Options", "nosniff"}};
}

http::Headers event_stream_headers() {
  http::Headers headers = standard_headers("text/event-stream");
  headers.push_back({"X-Accel-Buffering", "no"});
  return headers;
}

http::Response error_response(const ApiError& error, http::Headers headers) {
  service::Reply reply = json_reply(api::ErrorReply{{error.code, error.message}});
  // EC2 says this with 503, which other clients would take for an outage.
  reply.status = error.code == "RequestLimitExceeded" ? 429 : error.status;
  return response_for(std::move(reply), std::move(headers));
}

void reply_with_error(const Call& call, const ApiError& error, http::Headers headers) {
  call.reply(error_response(error, std::move(headers)), error.code);
}

void Exchange::submit(Job job, std::function<void(service::Reply)> then,
                      std::optional<service::Retry> retry) {
  const auto self = shared_from_this();
  const auto refusal = std::make_shared<std::optional<ApiError>>();
  const auto refuse = [refusal](const ApiError& error) {
    *refusal = error;
    return service::Reply{.status = error.status};
  };
  const auto turn_away = [self, refuse](Work& work) -> std::optional<service::Reply> {
    const ApiResult<> signed_in = self->session ? check_session(work, *self->session) : ApiResult<>();
    if (signed_in) return std::nullopt;
    return refuse(signed_in.error());
  };
  const auto run = [refuse, job = std::move(job)](Work& work) {
    ApiResult<service::Reply> reply = job(work);
    return reply ? *std::move(reply) : refuse(reply.error());
  };
  const auto done = [self, refusal, then = std::move(then)](service::Answer outcome) {
    if (!outcome) return self->fail(error_for(outcome.error()));
    if (*refusal) return self->fail(**refusal);
    if (then) return then(*std::move(outcome));
    self->reply(*std::move(outcome));
  };
  context.service.submit(
      {principal, call->id(), std::string(operation), std::move(retry), run, done, turn_away});
}

void Exchange::read(std::function<ApiResult<service::Reply>(Reader&)> job,
                    std::function<void(service::Reply)> then) {
  const auto self = shared_from_this();
  const auto run = [self, job = std::move(job)](Reader& reader) -> ApiResult<service::Reply> {
    if (self->session)
      BERTH_TRY(reader.look([&](Work& work) { return check_session(work, *self->session); }));
    return job(reader);
  };
  const auto done = [self, then = std::move(then)](ApiResult<service::Reply> answer) {
    if (!answer) return self->fail(answer.error());
    if (then) return then(*std::move(answer));
    self->reply(*std::move(answer));
  };
  context.reads.submit({call, std::string(operation), run, done});
}

void Exchange::reply(service::Reply answer, http::Headers headers) const {
  call->reply(response_for(std::move(answer), std::move(headers)));
}

void Exchange::fail(const ApiError& error, http::Headers headers) const {
  reply_with_error(*call, error, std::move(headers));
}

}  // namespace berth::server::rest
