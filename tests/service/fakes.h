#pragma once

// The world and the disk, played on one thread, around the real writer, store and ledger.

#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <string>

#include "service/world.h"
#include "store/sql/connection.h"

namespace berth::service {

class FakeClock final : public Clock {
 public:
  explicit FakeClock(Time start) : wall_(start) {}

  std::chrono::sys_time<Milliseconds> wall() const override { return wall_; }
  Milliseconds uptime() const override { return uptime_; }

  void jump(Milliseconds by) { wall_ += by; }
  void pass(Milliseconds time) {
    wall_ += time;
    uptime_ += time;
  }

 private:
  std::chrono::sys_time<Milliseconds> wall_;
  Milliseconds uptime_{1};
};

// Keeps what was asked of it, for the test to answer.
class FakeEffects final : public Effects {
 public:
  struct Run {
    os::Command command;
    std::stop_token stop;
    std::function<void(Result<os::Exit>)> done;
  };
  struct Delivery {
    http::Request request;
    std::function<void(http::Completion)> done;
  };
  struct Mailing {
    smtp::Message message;
    std::function<void(smtp::Outcome)> done;
  };

  explicit FakeEffects(std::uint64_t seed = 1) : random_(seed) {}

  std::string random_bytes(std::size_t count) override {
    std::string bytes(count, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  void run(os::Command command, std::stop_token stop, std::function<void(Result<os::Exit>)> done) override {
    runs.push_back({std::move(command), std::move(stop), std::move(done)});
  }

  void send(http::Request request, std::function<void(http::Completion)> done) override {
    deliveries.push_back({std::move(request), std::move(done)});
  }

  void mail(smtp::Server /*server*/, smtp::Message message,
            std::function<void(smtp::Outcome)> done) override {
    mailings.push_back({std::move(message), std::move(done)});
  }

  void fetch(http::Request request, std::string /*ca_pem*/, Digest digest) override {
    send(std::move(request),
         [digest = std::move(digest)](const http::Completion& outcome) { digest(outcome)(); });
  }

  std::deque<Run> runs;
  std::deque<Delivery> deliveries;
  std::deque<Mailing> mailings;

 private:
  std::mt19937_64 random_;
};

// A SQLite database in memory that outlives its connections, and fails where it is told to.
class FakeDisk {
 public:
  enum class Fault : std::uint8_t {
    none,
    refused,    // the statement is not run
    ambiguous,  // it is run, but reported as failed
  };

  FakeDisk() : keeper_(sql::open_sqlite(uri_).value()) {}

  // The disk must outlive it.
  sql::Connector connector() {
    return [this]() -> Result<std::unique_ptr<sql::Connection>> {
      return std::make_unique<Connection>(*this, BERTH_TRY(sql::open_sqlite(uri_)));
    };
  }

  sql::Connection& behind_its_back() { return *keeper_; }

  // Asked before every statement.
  std::function<Fault(std::string_view statement)> fault;

 private:
  class Connection final : public sql::Connection {
   public:
    Connection(FakeDisk& disk, std::unique_ptr<sql::Connection> real) : disk_(disk), real_(std::move(real)) {}

    sql::Engine engine() const override { return real_->engine(); }

    Result<> query(std::string_view statement, const sql::Values& values,
                   const sql::RowVisitor& visit) override {
      const Fault planted = disk_.fault ? disk_.fault(statement) : Fault::none;
      if (planted != Fault::refused) BERTH_TRY(real_->query(statement, values, visit));
      if (planted != Fault::none) return fail("a planted fault");
      return {};
    }

    Result<> send(std::string_view statement, const sql::Values& values) override {
      return execute(statement, values);
    }

   private:
    FakeDisk& disk_;
    std::unique_ptr<sql::Connection> real_;
  };

  std::string uri_ = fmt::format("file:/{}?vfs=memdb", reinterpret_cast<std::uintptr_t>(this));
  std::unique_ptr<sql::Connection> keeper_;
};

}  // namespace berth::service
