#include "net/httpd/connection.h"

#include <algorithm>
#include <array>
#include <exception>
#include <utility>
#include <vector>

#include "base/os/log.h"
#include "net/httpd/outbox.h"
#include "net/httpd/wire.h"

namespace berth::httpd {

// Reads a request, waits for its answer, writes that, and starts again: never two at once, so a client
// that sends without reading holds up only itself.
class Connections::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Connections& owner, std::unique_ptr<Channel> channel)
      : owner_(owner), channel_(std::move(channel)), reader_(owner.limits_) {}

  void start() {
    list_ = &owner_.waiting_;
    place_ = list_->insert(list_->end(), shared_from_this());
    expire_in(limits().transfer_timeout);
    channel_->handshake([self = shared_from_this()](bool succeeded) {
      if (!succeeded || self->closed()) return self->close();
      self->await_request();
    });
  }

  void close() {
    if (closed()) return;
    const auto keep_alive = shared_from_this();
    std::exchange(list_, nullptr)->erase(place_);
    count_arriving(0);
    channel_->close();
    release_outbox();
    owner_.on_count_(owner_.size());
  }

  void close_if_overdue(Clock::time_point now) {
    if (deadline_ <= now) close();
  }

  // When its client last took any of a response that it has yet to finish; otherwise never.
  Clock::time_point stalled_since() const {
    return writing_ ? deadline_ - limits().transfer_timeout : Clock::time_point::max();
  }

  void wind_down() {
    if (streaming_ && outbox_) outbox_->end();
    if (list_ == &owner_.waiting_ && !parting_ && reader_.held_bytes() == 0) close();
  }

 private:
  using Step = void (Connection::*)();

  const Limits& limits() const { return owner_.limits_; }
  bool closed() const { return list_ == nullptr; }
  void expire_in(Clock::duration time) { deadline_ = Clock::now() + time; }

  void move_to(List& list) {
    list.splice(list.end(), *list_, place_);
    list_ = &list;
  }

  void count_arriving(std::size_t bytes) {
    owner_.arriving_bytes_ += bytes;
    owner_.arriving_bytes_ -= std::exchange(arriving_bytes_, bytes);
  }

  void release_outbox() {
    if (outbox_) std::exchange(outbox_, nullptr)->detach();
  }

  void await_request() {
    if (owner_.winding_down_) return part();
    move_to(owner_.waiting_);
    expire_in(reader_.held_bytes() == 0 ? limits().idle_timeout : limits().transfer_timeout);
    parse();
  }

  void read() {
    channel_->read_some(buffer_, [self = shared_from_this()](std::size_t count) {
      if (count == 0 || self->closed()) return self->close();
      self->receive({self->buffer_.data(), count});
    });
  }

  void receive(std::string_view bytes) {
    // Only a request's first byte starts its time, so trickling the rest gains nothing.
    if (!std::exchange(request_begun_, true)) expire_in(limits().transfer_timeout);
    reader_.append(bytes);
    parse();
  }

  void parse() {
    auto next = reader_.next();
    count_arriving(reader_.held_bytes());
    if (!next) return refuse(next.error());
    if (auto& parsed = *next) return dispatch(std::move(*parsed));
    if (arriving_bytes_ > buffer_.size() && owner_.arriving_bytes_ > limits().arriving_bytes) {
      return refuse(reader_.refusal(503, "The server is receiving too many large requests. Try again."));
    }
    if (reader_.take_expectation()) return write({"HTTP/1.1 100 Continue\r\n\r\n"}, &Connection::read);
    read();
  }

  void refuse(const Response& refusal) { write(format_response(refusal, {}, false), &Connection::part); }

  void dispatch(ParsedRequest parsed) {
    move_to(owner_.answering_);
    deadline_ = Clock::time_point::max();
    request_begun_ = reader_.held_bytes() > 0;
    framing_ = parsed.framing;
    parsed.request.peer = channel_->peer();
    parsed.request.tls = channel_->is_tls();
    // The outbox lets go of this callback before the connection can be destroyed.
    outbox_ = std::make_shared<Outbox>(limits().stream_buffer_bytes, [this] {
      channel_->post([self = shared_from_this()] { self->collect(); });
    });
    try {
      owner_.handler_(std::move(parsed.request), Responder(std::make_shared<Reply>(outbox_)));
    } catch (const std::exception& error) {
      log::error("a request's handler failed", {{"error", error.what()}});
    }
  }

  // Sends whatever the handler has left in the outbox.
  void collect() {
    if (!outbox_) return;
    if (streaming_ && outbox_->overflowed()) return close();
    if (writing_) return;
    deadline_ = Clock::time_point::max();
    Outbox::Mail mail = outbox_->take();
    Output output;
    if (mail.response) {
      framing_.keep_alive = framing_.keep_alive && !mail.is_stream && !owner_.winding_down_;
      output = format_response(std::move(*mail.response), framing_, mail.is_stream);
    }
    if (mail.is_stream) return continue_stream(mail, std::move(output.head));
    if (!mail.response) return;
    release_outbox();
    write(std::move(output), framing_.keep_alive ? &Connection::await_request : &Connection::part);
  }

  void continue_stream(const Outbox::Mail& mail, std::string bytes) {
    if (!std::exchange(streaming_, true)) discard_input();
    const bool last = mail.ended || framing_.head_only || owner_.winding_down_;
    bytes += format_piece(mail.data, framing_, last);
    if (last) release_outbox();
    if (last || !bytes.empty()) write({std::move(bytes)}, last ? &Connection::part : &Connection::collect);
  }

  void write(Output output, Step then) {
    output_ = std::move(output);
    after_write_ = then;
    writing_ = true;
    write_from(0);
  }

  void write_from(std::size_t offset) {
    if (offset == output_.head.size()) {
      std::exchange(output_.rest, {}).swap(output_.head);
      if (!output_.head.empty()) return write_from(0);
      writing_ = false;
      return (this->*after_write_)();
    }
    expire_in(limits().transfer_timeout);
    channel_->write_some(std::string_view(output_.head).substr(offset),
                         [self = shared_from_this(), offset](std::size_t count) {
                           if (count == 0 || self->closed()) return self->close();
                           self->write_from(offset + count);
                         });
  }

  // Closing with input unread would reset the connection, and the client could lose the response that
  // tells it why. So we stop writing, and give it a moment to hang up.
  void part() {
    constexpr std::chrono::seconds kMoment{2};
    parting_ = true;
    move_to(owner_.waiting_);
    expire_in(kMoment);
    channel_->finish_writing([self = shared_from_this()] {
      if (!self->closed() && !self->streaming_) self->discard_input();
    });
  }

  // Reads only to notice that the client has left.
  void discard_input() {
    channel_->read_some(buffer_, [self = shared_from_this()](std::size_t count) {
      if (count == 0 || self->closed()) return self->close();
      self->discard_input();
    });
  }

  Connections& owner_;
  std::unique_ptr<Channel> channel_;
  List* list_ = nullptr;
  List::iterator place_;
  Clock::time_point deadline_;

  RequestReader reader_;
  std::array<char, std::size_t{8} << 10> buffer_{};
  std::size_t arriving_bytes_ = 0;
  bool request_begun_ = false;

  Framing framing_;
  std::shared_ptr<Outbox> outbox_;
  Output output_;
  Step after_write_ = nullptr;
  bool writing_ = false;
  bool streaming_ = false;
  bool parting_ = false;
};

Connections::Connections(const Limits& limits, Handler handler, std::function<void(std::size_t)> on_count)
    : limits_(limits), handler_(std::move(handler)), on_count_(std::move(on_count)) {}

void Connections::add(std::unique_ptr<Channel> channel) {
  if (size() >= limits_.connections && !make_room()) return;
  std::make_shared<Connection>(*this, std::move(channel))->start();
  on_count_(size());
}

bool Connections::make_room() {
  if (!waiting_.empty()) {
    waiting_.front()->close();
    return true;
  }
  constexpr std::chrono::seconds kPatience{1};
  const auto slowest = std::ranges::min_element(answering_, {}, &Connection::stalled_since);
  if (slowest == answering_.end() || (*slowest)->stalled_since() > Clock::now() - kPatience) return false;
  (*slowest)->close();
  return true;
}

// Works on a copy, since a visit may close the connection.
void Connections::for_each(const std::function<void(Connection&)>& visit) {
  std::vector all(waiting_.begin(), waiting_.end());
  all.insert(all.end(), answering_.begin(), answering_.end());
  for (const auto& connection : all) visit(*connection);
}

void Connections::close_overdue(Clock::time_point now) {
  for_each([now](Connection& connection) { connection.close_if_overdue(now); });
}

void Connections::wind_down() {
  winding_down_ = true;
  for_each(&Connection::wind_down);
}

void Connections::close_all() {
  for_each(&Connection::close);
}

}  // namespace berth::httpd
