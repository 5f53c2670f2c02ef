#include "net/httpd/outbox.h"

#include <utility>

#include "net/httpd/wire.h"

namespace berth::httpd {

void Outbox::notify() {
  if (wake_ && !std::exchange(woken_, true)) wake_();
}

void Outbox::send(Response response) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(answered_, true)) return;
  mail_.response = std::move(response);
  notify();
}

bool Outbox::begin_stream(Response head, std::function<void()> on_close) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(answered_, true) || !wake_) return false;
  mail_.data = std::exchange(head.body, {});
  mail_.response = std::move(head);
  mail_.is_stream = true;
  on_close_ = std::move(on_close);
  notify();
  return true;
}

bool Outbox::write(std::string_view data) {
  const std::scoped_lock lock(mutex_);
  if (!open()) return false;
  if (!mail_.data.empty() && mail_.data.size() + data.size() > buffer_bytes_) {
    overflowed_ = true;
    wake_();
    return false;
  }
  mail_.data += data;
  notify();
  return true;
}

bool Outbox::is_open() {
  const std::scoped_lock lock(mutex_);
  return open();
}

void Outbox::end() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(answered_, true)) {
    mail_.response = plain_response(500, "The server dropped the request without answering it.");
  } else if (!open()) {
    return;
  }
  mail_.ended = true;
  notify();
}

bool Outbox::overflowed() {
  const std::scoped_lock lock(mutex_);
  return overflowed_;
}

Outbox::Mail Outbox::take() {
  const std::scoped_lock lock(mutex_);
  woken_ = false;
  return {std::exchange(mail_.response, std::nullopt), mail_.is_stream, std::exchange(mail_.data, {}),
          mail_.ended};
}

void Outbox::detach() {
  std::function<void()> on_close;
  {
    const std::scoped_lock lock(mutex_);
    wake_ = nullptr;
    mail_.data = {};
    on_close.swap(on_close_);
  }
  if (on_close) on_close();
}

void Responder::send(Response response) const {
  reply_->outbox().send(std::move(response));
}

Stream Responder::stream(Response head, std::function<void()> on_close) const {
  return Stream(reply_->outbox().begin_stream(std::move(head), std::move(on_close)) ? reply_ : nullptr);
}

bool Stream::write(std::string_view data) const {
  return reply_ && reply_->outbox().write(data);
}

void Stream::close() const {
  if (reply_) reply_->outbox().end();
}

bool Stream::is_open() const {
  return reply_ && reply_->outbox().is_open();
}

}  // namespace berth::httpd
