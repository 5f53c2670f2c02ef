#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <cstdlib>
#include <filesystem>

#include "buyer/journal.h"
#include "providers/fake_provider.h"

namespace berth::buyer {

using providers::FakeClock;
using providers::FakeProvider;

inline Money usd(std::int64_t dollars) {
  return {dollars * 1'000'000};
}

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

// An account at a fake provider, where an instance costs $10 an hour, and a journal of its own.
struct BuyerRig {
  struct Crash {};

  BuyerRig() { restart(); }
  ~BuyerRig() { std::filesystem::remove_all(folder); }

  // Leaves the buyer nothing but what its journal holds.
  void restart() {
    provider.hook = nullptr;
    journal = std::make_unique<Journal>(value_of(Journal::open(folder)));
  }

  void lose_journal() {
    journal.reset();
    std::filesystem::remove_all(folder);
    restart();
  }

  // Runs `work`, and crashes it at the provider's nth point: before a call, or between a change and its
  // reply. False if it finished sooner.
  bool crash_at(int point, const std::function<void()>& work) {
    provider.hook = [&](const std::string&) {
      if (--point == 0) throw Crash();
    };
    try {
      work();
    } catch (const Crash&) {
      restart();
      return true;
    }
    restart();
    return false;
  }

  // In reservations and blocks, whatever reads show.
  int really_held() const {
    int count = 0;
    for (const auto& [id, reservation] : provider.truth()) count += reservation.size;
    return count;
  }

  static std::string make_folder() {
    // In memory if it can be: syncing a disk would take most of the tests' time.
    const std::string parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm/" : testing::TempDir();
    std::string path = parent + "berth-buyer-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
    return path;
  }

  const std::string folder = make_folder();
  FakeClock clock;
  const Account account{std::make_shared<FakeProvider>(clock), &clock, FakeProvider::kAccount};
  FakeProvider& provider = static_cast<FakeProvider&>(*account.provider);
  std::unique_ptr<Journal> journal;
};

}  // namespace berth::buyer
