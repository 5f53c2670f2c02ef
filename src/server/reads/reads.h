#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "server/auth/call.h"
#include "server/reads/reader.h"
#include "server/reads/workers.h"

namespace berth::service {
class Service;
}

namespace berth::server {

struct Read {
  CallPtr call;
  std::string action;
  std::function<aws::ApiResult<service::Reply>(Reader&)> run;

  // Called exactly once, when all that `run` saw is durable. It may be on the writer, so it must not block.
  std::function<void(aws::ApiResult<service::Reply>)> done;
};

// Carries out reads in the way that reader.h describes. Thread-safe.
class Reads {
 public:
  // Stop the service, and then the workers, before destroying it.
  Reads(service::Service& service, Workers& workers) : service_(service), workers_(workers) {}

  // Never blocks.
  void submit(Read read);

  // How many requests found no room to wait for a thread. The service counts those that its queue refused.
  std::uint64_t overloads() const { return workers_.overloads(); }

 private:
  void try_on_writer(const std::shared_ptr<const Read>& read);
  void move_to_own_thread(const std::shared_ptr<const Read>& read);
  aws::ApiResult<service::Reply> run_in_turns(const Read& read);
  aws::ApiResult<> borrow_writer(const Read& read, const Reader::Task& task);

  service::Service& service_;
  Workers& workers_;

  // How long each owner's tries have taken of the present batch. Only the writer touches it.
  std::map<std::string, Reader::Clock::duration> tried_for_;

  // Each turn waits for the one that was asked for before it. So a batch holds one turn, however many reads
  // are under way, and none of them is passed over.
  std::mutex mutex_;
  std::shared_future<service::Answer> last_turn_;
};

}  // namespace berth::server
