#include "net/httpd/server.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "base/os/file.h"
#include "base/os/log.h"
#include "net/httpd/channel.h"
#include "net/httpd/connection.h"

namespace berth::httpd {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

// One handler type for every read and write, so that Asio's templates are instantiated once.
struct Completion {
  Channel::Moved done;

  void operator()(const error_code& error, std::size_t count) const { done(error ? 0 : count); }
};

class SocketChannel final : public Channel {
 public:
  SocketChannel(Socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    // A stream's client that vanishes without a word is otherwise never noticed.
    socket_.set_option(asio::socket_base::keep_alive(true), ignored);
    ::fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
    if (tls != nullptr) tls_ = std::make_unique<asio::ssl::stream<Socket&>>(socket_, *tls);
  }

  const std::string& peer() const override { return peer_; }
  bool is_tls() const override { return tls_ != nullptr; }

  void handshake(std::function<void(bool)> done) override {
    if (!tls_) return post([done = std::move(done)] { done(true); });
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [done = std::move(done)](const error_code& error) { done(!error); });
  }

  void read_some(std::span<char> buffer, Moved done) override {
    const asio::mutable_buffer bytes(buffer.data(), buffer.size());
    if (tls_ && !finished_) return tls_->async_read_some(bytes, Completion{std::move(done)});
    socket_.async_read_some(bytes, Completion{std::move(done)});
  }

  void write_some(std::string_view data, Moved done) override {
    const asio::const_buffer bytes(data.data(), data.size());
    if (tls_) return tls_->async_write_some(bytes, Completion{std::move(done)});
    socket_.async_write_some(bytes, Completion{std::move(done)});
  }

  void finish_writing(std::function<void()> done) override {
    auto finish = [this, done = std::move(done)](error_code ignored = {}) {
      finished_ = true;
      socket_.shutdown(Socket::shutdown_send, ignored);
      done();
    };
    if (!tls_) return post(std::move(finish));
    // Sends TLS's goodbye without waiting for the client's.
    SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    tls_->async_shutdown(std::move(finish));
  }

  void close() override {
    error_code ignored;
    socket_.close(ignored);
  }

  void post(std::function<void()> task) override { asio::post(executor_, std::move(task)); }

 private:
  Socket socket_;
  const Executor executor_ = socket_.get_executor();
  std::unique_ptr<asio::ssl::stream<Socket&>> tls_;
  std::string peer_;
  bool finished_ = false;
};

Result<std::unique_ptr<asio::ssl::context>> load_tls(const Options& options) {
  const std::string& certificate_file = options.tls_certificate_file;
  const std::string& key_file = options.tls_key_file;
  if (certificate_file.empty() && key_file.empty()) return nullptr;
  if (certificate_file.empty() || key_file.empty()) return fail("TLS needs both a certificate and its key");
  constexpr std::size_t kLargestPem = std::size_t{1} << 20;
  const std::string certificate = BERTH_TRY(os::read_file(certificate_file, kLargestPem));
  const std::string key = BERTH_TRY(os::read_file(key_file, kLargestPem));

  auto tls = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX* const handle = tls->native_handle();
  SSL_CTX_set_min_proto_version(handle, TLS1_2_VERSION);
  // OpenSSL would otherwise prompt for the passphrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(handle, [](char*, int, int, void*) { return 0; });
  error_code error;
  tls->use_certificate_chain(asio::buffer(certificate), error);
  if (error) return fail("{} is not a certificate in PEM form: {}", certificate_file, error.message());
  tls->use_private_key(asio::buffer(key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(handle) != 1) {
    return fail("{} is not the private key of {}, in PEM form and without a passphrase", key_file,
                certificate_file);
  }
  return tls;
}

class AsioServer final : public Server {
 public:
  AsioServer(Options options, Handler handler, std::unique_ptr<asio::ssl::context> tls)
      : options_(std::move(options)),
        tls_(std::move(tls)),
        connections_(options_.limits, std::move(handler),
                     [this](std::size_t count) { count_changed(count); }) {}

  AsioServer(const AsioServer&) = delete;
  AsioServer& operator=(const AsioServer&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if the system cannot join a thread.
  ~AsioServer() override { Server::stop(); }

  Result<> listen() {
    ListenAddress& address = options_.address;
    error_code error;
    const tcp::endpoint endpoint(resolve(address, error), address.port);
    if (!error) acceptor_.open(endpoint.protocol(), error);
    if (!error) acceptor_.set_option(asio::socket_base::reuse_address(true), error);
    if (!error) acceptor_.bind(endpoint, error);
    if (!error) acceptor_.listen(asio::socket_base::max_listen_connections, error);
    if (!error) address.port = acceptor_.local_endpoint(error).port();
    if (error) return fail("cannot listen on {}: {}", address.text(), error.message());
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
    accept();
    sweep();
    thread_ = std::thread([this] {
      // Signals are for the program's own threads.
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      io_.run();
    });
    return {};
  }

  std::uint16_t port() const override { return options_.address.port; }
  std::string url() const override { return (tls_ ? "https://" : "http://") + options_.address.text(); }
  std::size_t connection_count() const override { return count_; }

  void stop(std::chrono::milliseconds grace) override {
    const std::scoped_lock lock(stop_mutex_);
    if (!thread_.joinable()) return;
    asio::post(io_, std::function<void()>([this, grace] { wind_down(grace); }));
    thread_.join();
  }

 private:
  // "localhost" is not looked up, so that it is what is_loopback() took it for.
  asio::ip::address resolve(const ListenAddress& address, error_code& error) {
    if (address.host == "localhost") return asio::ip::address_v4::loopback();
    auto literal = asio::ip::make_address(address.host, error);
    if (!error) return literal;
    const auto found = asio::ip::basic_resolver<tcp, Executor>(io_).resolve(address.host, "0", error);
    return error ? literal : found.begin()->endpoint().address();
  }

  static void after(Timer& timer, Clock::duration delay, std::function<void()> task) {
    timer.expires_after(delay);
    timer.async_wait([task = std::move(task)](const error_code& cancelled) {
      if (!cancelled) task();
    });
  }

  void accept() {
    if (stopping_) return;
    acceptor_.async_accept([this](const error_code& error, Socket socket) {
      if (stopping_) return;
      if (!error) {
        connections_.add(std::make_unique<SocketChannel>(std::move(socket), tls_.get()));
        return accept();
      }
      // Most likely the process is out of file descriptors.
      constexpr std::chrono::milliseconds kPause{100};
      log::warning("cannot accept a connection", {{"error", error.message()}});
      connections_.make_room();
      after(accept_timer_, kPause, [this] { accept(); });
    });
  }

  // One coarse timer for all deadlines is much cheaper than resetting one for each request.
  void sweep() {
    if (stopping_ && connections_.size() == 0) return;
    const auto shortest = std::min(options_.limits.transfer_timeout, options_.limits.idle_timeout);
    const auto period =
        std::clamp<Clock::duration>(shortest / 4, std::chrono::milliseconds(1), std::chrono::seconds(1));
    after(sweep_timer_, period, [this] {
      connections_.close_overdue(Clock::now());
      sweep();
    });
  }

  void wind_down(std::chrono::milliseconds grace) {
    stopping_ = true;
    error_code ignored;
    acceptor_.close(ignored);
    after(grace_timer_, grace, [this] { connections_.close_all(); });
    connections_.wind_down();
    count_changed(connections_.size());
  }

  // With no connection or timer left, the thread ends.
  void count_changed(std::size_t count) {
    count_ = count;
    if (!stopping_ || count > 0) return;
    for (Timer* timer : {&accept_timer_, &sweep_timer_, &grace_timer_}) timer->cancel();
  }

  Options options_;
  std::unique_ptr<asio::ssl::context> tls_;
  asio::io_context io_{1};
  asio::basic_socket_acceptor<tcp, Executor> acceptor_{io_};
  Timer accept_timer_{io_};
  Timer sweep_timer_{io_};
  Timer grace_timer_{io_};
  Connections connections_;
  bool stopping_ = false;
  std::atomic<std::size_t> count_ = 0;
  std::mutex stop_mutex_;
  std::thread thread_;
};

}  // namespace

// Keeps some back, so that clients cannot starve the database of them.
std::size_t affordable_connections(std::size_t wanted, std::size_t descriptors_each) {
  constexpr rlim_t kReserve = 256;
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return wanted;
  const rlimit raised{std::min<rlim_t>(files.rlim_max, wanted * descriptors_each + kReserve), files.rlim_max};
  if (raised.rlim_cur > files.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return std::min<rlim_t>(wanted,
                          (files.rlim_cur - std::min(kReserve, files.rlim_cur / 2)) / descriptors_each);
}

Result<std::unique_ptr<Server>> Server::start(Options options, Handler handler) {
  auto tls = BERTH_TRY(load_tls(options));
  options.limits.connections = affordable_connections(options.limits.connections);
  auto server = std::make_unique<AsioServer>(std::move(options), std::move(handler), std::move(tls));
  BERTH_TRY(server->listen());
  return std::unique_ptr<Server>(std::move(server));
}

}  // namespace berth::httpd
