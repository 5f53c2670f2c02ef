#include "server/reads/workers.h"

#include <system_error>
#include <utility>

#include "base/os/log.h"

namespace berth::server {
namespace {

constexpr std::size_t kMostThreads = 256;

}  // namespace

bool Workers::start(const std::string& owner, std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_[owner];
  if (stopping_) return false;
  if (queue.threads < kThreadsPerOwner && add_thread(owner)) ++queue.threads;
  if (queue.threads == 0 || queue.tasks.size() >= longest_queue_) {
    ++overloads_;
    return false;
  }
  queue.tasks.push_back(std::move(task));
  return true;
}

bool Workers::add_thread(const std::string& owner) {
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (threads_.size() == kMostThreads) return false;
  const auto work = [this, owner] {
    while (const std::function<void()> task = next_task(owner)) {
      try {
        task();
      } catch (const std::exception& error) {
        log::error("a request's handler failed", {{"error", error.what()}});
      }
    }
  };
  try {
    threads_.push_back(std::async(std::launch::async, work));
  } catch (const std::system_error& error) {
    log::warning("cannot start a thread", {{"error", error.what()}});
    return false;
  }
  return true;
}

// Nothing when the thread should end.
std::function<void()> Workers::next_task(const std::string& owner) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_.at(owner);
  if (queue.tasks.empty()) {
    if (--queue.threads == 0) queues_.erase(owner);
    return nullptr;
  }
  std::function<void()> task = std::move(queue.tasks.front());
  queue.tasks.pop_front();
  return task;
}

void Workers::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  const std::list<std::future<void>> threads = std::exchange(threads_, {});
  lock.unlock();
  for (const std::future<void>& thread : threads) thread.wait();
}

}  // namespace berth::server
