#include "service/writer/inbox.h"

namespace berth::service {
namespace {

// Enough to make a sync cheap, and few enough that the first of them is not kept waiting.
constexpr std::size_t kLargestBatch = 256;

}  // namespace

std::optional<RequestError> Inbox::offer(Request& request) {
  {
    const std::lock_guard lock(mutex_);
    if (closed_) return RequestError::unavailable;
    if (requests_.size() >= most_requests_) return RequestError::overloaded;
    requests_.push_back(std::move(request));
  }
  arrived_.ring();
  return std::nullopt;
}

void Inbox::defer(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (!closed_) tasks_.push_back(std::move(task));
  arrived_.ring();
}

void Inbox::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  arrived_.ring();
}

bool Inbox::has_mail() const {
  const std::lock_guard lock(mutex_);
  return closed_ || !requests_.empty() || !tasks_.empty();
}

Inbox::Mail Inbox::take(Milliseconds patience) {
  // The first ring may be for mail that has been taken already.
  while (!has_mail() && arrived_.wait(patience)) continue;
  const std::lock_guard lock(mutex_);
  Mail mail{.tasks = std::exchange(tasks_, {})};
  for (; !requests_.empty() && mail.requests.size() < kLargestBatch; requests_.pop_front()) {
    mail.requests.push_back(std::move(requests_.front()));
  }
  mail.last = closed_ && requests_.empty();
  return mail;
}

std::size_t Inbox::queued() const {
  const std::lock_guard lock(mutex_);
  return requests_.size();
}

}  // namespace berth::service
