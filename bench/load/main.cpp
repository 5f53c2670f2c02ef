// Puts a load on a sandbox server at 127.0.0.1, for bench/server, and prints what it measured as JSON.
//
//   berth_load book|search|describe PORT SUCCESSES FIRST_START SEED <keys
//
// Each line of standard input, "KEY SECRET", opens one connection.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <random>
#include <thread>
#include <vector>

#include "base/core/text.h"
#include "connection.h"

namespace berth::load {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr std::size_t kDescribedRows = 20;
constexpr std::int64_t kAttemptsPerSuccess = 10;

struct Client {
  Connection connection;
  Time first_start;
  std::mt19937_64 random;
  std::vector<double> latencies_ms;

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random); }
};

// One to four nodes for one to three days, from one of the next 55 days on. Empty if there is no offering.
std::string find_offering(Client& client) {
  aws::QueryWriter query("DescribeCapacityBlockOfferings", aws::kEc2Version);
  query.text("InstanceType", "p5.48xlarge")
      .integer("InstanceCount", client.between(1, 4))
      .integer("CapacityDurationHours", 24 * client.between(1, 3))
      .time("StartDateRange", client.first_start + client.between(0, 54) * kDay);
  const std::string body = client.connection.call(query).body;
  const std::size_t start = body.find(">cb-");
  return start == std::string::npos ? "" : body.substr(start + 1, body.find('<', start) - start - 1);
}

bool search(Client& client) {
  return !find_offering(client).empty();
}

bool book(Client& client) {
  const std::string offering = find_offering(client);
  if (offering.empty()) return false;
  aws::QueryWriter query("PurchaseCapacityBlock", aws::kEc2Version);
  query.text("CapacityBlockOfferingId", offering).text("InstancePlatform", "Linux/UNIX");
  return client.connection.call(query).ok();
}

bool describe(Client& client) {
  aws::QueryWriter query("DescribeCapacityReservations", aws::kEc2Version);
  query.filter("instance-type", {"p5.*"}).filter("tag:team", {"speech"});
  const std::string body = client.connection.call(query).body;
  std::size_t rows = 0;
  for (std::size_t at = 0; (at = body.find("<capacityReservationId>", at + 1)) != std::string::npos;) ++rows;
  return rows == kDescribedRows;
}

void measure(bool (*attempt)(Client&), std::vector<Client>& clients, std::int64_t wanted) {
  std::atomic<std::int64_t> claimed = 0;
  std::atomic<std::int64_t> failures = 0;
  const auto work = [&](Client& client) {
    while (claimed++ < wanted) {
      // A failed attempt is not a success, and its time counts against the one that follows it.
      const Clock::time_point began = Clock::now();
      while (!attempt(client)) {
        if (++failures > kAttemptsPerSuccess * wanted) return;
      }
      client.latencies_ms.push_back(Milliseconds(Clock::now() - began).count());
    }
  };
  const Clock::time_point began = Clock::now();
  std::vector<std::jthread> threads;
  for (Client& client : clients) threads.emplace_back(work, std::ref(client));
  threads.clear();
  const double seconds = Milliseconds(Clock::now() - began).count() / 1000;

  std::vector<double> all;
  for (const Client& client : clients)
    all.insert(all.end(), client.latencies_ms.begin(), client.latencies_ms.end());
  std::ranges::sort(all);
  const auto percentile = [&](std::size_t rank) { return all.empty() ? 0 : all[all.size() * rank / 100]; };
  fmt::print(R"({{"successes": {}, "failures": {}, "seconds": {}, "p50_ms": {}, "p99_ms": {}}})"
             "\n",
             all.size(), failures.load(), seconds, percentile(50), percentile(99));
}

Result<> run(const std::vector<std::string>& arguments) {
  const std::map<std::string, bool (*)(Client&)> attempts{
      {"book", book}, {"describe", describe}, {"search", search}};
  if (arguments.size() != 5 || !attempts.contains(arguments[0])) {
    return fail("usage: berth_load book|search|describe PORT SUCCESSES FIRST_START SEED <keys");
  }
  const auto port = parse_integer(arguments[1]);
  const auto wanted = parse_integer(arguments[2]);
  const Time first_start = BERTH_TRY(parse_time(arguments[3]));
  const auto seed = parse_integer(arguments[4]);
  if (!port || !wanted || !seed) return fail("PORT, SUCCESSES and SEED are whole numbers");

  std::mt19937_64 seeds(static_cast<std::uint64_t>(*seed));
  std::vector<Client> clients;
  for (aws::Credentials key; std::cin >> key.access_key_id >> key.secret_access_key;) {
    clients.push_back(
        {Connection(static_cast<std::uint16_t>(*port), key), first_start, std::mt19937_64(seeds())});
  }
  measure(attempts.at(arguments[0]), clients, *wanted);
  return {};
}

}  // namespace
}  // namespace berth::load

int main(int argc, char** argv) {
  const berth::Result<> done = berth::load::run({argv + 1, argv + argc});
  if (!done) fmt::print(stderr, "{}\n", done.error().message);
  return done ? 0 : 1;
}
