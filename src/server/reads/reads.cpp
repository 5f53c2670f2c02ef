#include "server/reads/reads.h"

#include <utility>

#include "base/os/log.h"
#include "server/auth/gate.h"
#include "service/service.h"

namespace berth::server {
namespace {

using aws::ApiResult;
using service::RequestError;

// With more filters than fit in this, a single row could outlast many turns.
constexpr std::size_t kLargestTriedOnWriter = 1024;

// Longer than a turn, since a try that fails is wasted: most pages of a hundred rows fit in it.
constexpr std::chrono::milliseconds kLongestTry{5};

// For one owner. The rest of a burst of reads goes to that owner's threads untried.
constexpr std::chrono::milliseconds kTriesPerBatch{10};

// By then its client has given up.
constexpr Duration kLongestRead = 2 * kMinute;

service::Request request_for(const Read& read) {
  return {.principal = read.call->principal(), .id = read.call->id(), .action = read.action};
}

// A cluster's controller must not wait behind its account.
std::string owner_of(const Read& read) {
  return read.call->principal().account + "/" + read.call->principal().cluster;
}

}  // namespace

void Reads::submit(Read read) {
  const httpd::Request& request = read.call->request();
  const bool is_small = request.query.size() + request.body.size() <= kLargestTriedOnWriter;
  const auto shared = std::make_shared<const Read>(std::move(read));
  if (is_small) return try_on_writer(shared);
  move_to_own_thread(shared);
}

void Reads::try_on_writer(const std::shared_ptr<const Read>& read) {
  const auto answer = std::make_shared<std::optional<ApiResult<service::Reply>>>();
  service::Request request = request_for(*read);
  request.run = [this, read, answer](service::Work& work) {
    Reader::Clock::duration& spent = tried_for_[owner_of(*read)];
    if (spent > kTriesPerBatch) return service::Reply{};
    const auto began = Reader::Clock::now();
    Reader reader(work, began + kLongestTry);
    ApiResult<service::Reply> reply = read->run(reader);
    if (!reader.failure()) *answer = std::move(reply);
    spent += Reader::Clock::now() - began;
    return service::Reply{};
  };
  request.done = [this, read, answer](const service::Answer& outcome) {
    if (!outcome) return read->done(tl::unexpected(error_for(outcome.error())));
    tried_for_.clear();
    if (*answer) return read->done(std::move(**answer));
    move_to_own_thread(read);
  };
  service_.submit(std::move(request));
}

void Reads::move_to_own_thread(const std::shared_ptr<const Read>& read) {
  if (workers_.start(owner_of(*read), [this, read] { read->done(run_in_turns(*read)); })) return;
  read->done(tl::unexpected(error_for(RequestError::overloaded)));
}

ApiResult<service::Reply> Reads::run_in_turns(const Read& read) {
  const auto deadline = Reader::Clock::now() + kLongestRead;
  const auto may_go_on = [&]() -> ApiResult<> {
    if (workers_.is_stopping()) return tl::unexpected(error_for(RequestError::unavailable));
    if (Reader::Clock::now() <= deadline) return {};
    return tl::unexpected(
        aws::ApiError{"RequestTooComplex",
                      fmt::format("This was not answered within {}. Ask for less, or with simpler filters.",
                                  format_duration(kLongestRead))});
  };
  Reader reader({[&](const Reader::Task& task) { return borrow_writer(read, task); }, may_go_on});
  try {
    ApiResult<service::Reply> reply = read.run(reader);
    if (reader.failure()) return tl::unexpected(*reader.failure());
    return reply;
  } catch (const std::exception& error) {
    log::error("request failed",
               {{"request_id", read.call->id()}, {"action", read.action}, {"error", error.what()}});
    return tl::unexpected(error_for(RequestError::internal));
  }
}

ApiResult<> Reads::borrow_writer(const Read& read, const Reader::Task& task) {
  const auto promise = std::make_shared<std::promise<service::Answer>>();
  const std::shared_future<service::Answer> turn = promise->get_future();
  service::Request request = request_for(read);
  request.run = [&task](service::Work& work) {
    task(work);
    return service::Reply{};
  };
  request.done = [promise](service::Answer outcome) { promise->set_value(std::move(outcome)); };
  std::unique_lock lock(mutex_);
  const std::shared_future<service::Answer> before = std::exchange(last_turn_, turn);
  lock.unlock();
  if (before.valid()) before.wait();
  service_.submit(std::move(request));
  const service::Answer& outcome = turn.get();
  if (!outcome) return tl::unexpected(error_for(outcome.error()));
  return {};
}

}  // namespace berth::server
