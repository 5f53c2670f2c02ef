#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

// Private to this folder.
namespace berth::httpd {

// A client's socket, with or without TLS. It keeps Asio, which is slow to compile, in one file. Callbacks
// come later, on the server's thread, exactly once; buffers must last until then.
class Channel {
 public:
  // Gets the number of bytes moved, or 0 if the connection is over.
  using Moved = std::function<void(std::size_t)>;

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  virtual const std::string& peer() const = 0;
  virtual bool is_tls() const = 0;

  virtual void handshake(std::function<void(bool succeeded)> done) = 0;
  virtual void read_some(std::span<char> buffer, Moved done) = 0;
  virtual void write_some(std::string_view data, Moved done) = 0;

  // Tells the client that no more is coming. Reading still works.
  virtual void finish_writing(std::function<void()> done) = 0;
  virtual void close() = 0;

  // Runs a task on the server's thread. Safe from any thread.
  virtual void post(std::function<void()> task) = 0;
};

}  // namespace berth::httpd
