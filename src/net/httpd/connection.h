#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>

#include "net/httpd/channel.h"
#include "net/httpd/exchange.h"
#include "net/httpd/server.h"

// Private to this folder.
namespace berth::httpd {

using Clock = std::chrono::steady_clock;

// The open connections of a server. Used only on the server's thread.
class Connections {
 public:
  // `on_count` is told whenever their number changes.
  Connections(const Limits& limits, Handler handler, std::function<void(std::size_t)> on_count);

  // Starts to serve a client, or turns it away if no room can be made.
  void add(std::unique_ptr<Channel> channel);

  // Closes the connection that has waited longest for a request, or else the one whose client has been
  // longest without reading. False if there is neither.
  bool make_room();

  void close_overdue(Clock::time_point now);

  // Ends streams and idle connections now, and each of the others after its response.
  void wind_down();

  void close_all();

  std::size_t size() const { return waiting_.size() + answering_.size(); }

 private:
  class Connection;
  using List = std::list<std::shared_ptr<Connection>>;

  void for_each(const std::function<void(Connection&)>& visit);

  Limits limits_;
  Handler handler_;
  std::function<void(std::size_t)> on_count_;
  List waiting_;  // Longest first.
  List answering_;
  std::size_t arriving_bytes_ = 0;
  bool winding_down_ = false;
};

}  // namespace berth::httpd
