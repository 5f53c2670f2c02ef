#include "net/http/smtp.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "net/http/authorities.h"

namespace berth::smtp {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kWholeSeconds = 30;
constexpr std::size_t kLongestObjection = 200;

// One message's way through a libcurl handle, which points back here.
class Conversation {
 public:
  Conversation(std::string text, std::stop_token stop) : text_(std::move(text)), stop_(std::move(stop)) {
    invariant(handle_ != nullptr, "libcurl makes a handle");
  }

  Outcome hold(const Server& server, const Message& message) {
    set_server(server);
    set_callbacks();
    recipients_.reset(curl_slist_append(nullptr, message.to.c_str()));
    set(CURLOPT_MAIL_FROM, message.from.c_str());
    set(CURLOPT_MAIL_RCPT, recipients_.get());
    set(CURLOPT_UPLOAD, 1L);
    if (code_ == CURLE_OK) code_ = curl_easy_perform(handle_.get());
    if (code_ == CURLE_OK) return {};
    return tl::unexpected(Failure{kind_of_failure(), fmt::format("{}: {}", server.url, cause())});
  }

 private:
  static Conversation& at(void* pointer) { return *static_cast<Conversation*>(pointer); }

  template <typename Value>
  void set(CURLoption option, Value value) {
    if (code_ == CURLE_OK) code_ = curl_easy_setopt(handle_.get(), option, value);
  }

  void set_server(const Server& server) {
    set(CURLOPT_URL, server.url.c_str());
    set(CURLOPT_PROXY, "");
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_TIMEOUT, kWholeSeconds);
    set(CURLOPT_SERVER_RESPONSE_TIMEOUT, kWholeSeconds);  // the wait for QUIT's reply heeds this alone
#if LIBCURL_VERSION_NUM >= 0x075700
    set(CURLOPT_QUICK_EXIT, 1L);  // or giving up on a slow name lookup would wait for it
#endif
    set(CURLOPT_USE_SSL, long{server.starttls ? CURLUSESSL_ALL : CURLUSESSL_NONE});
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    if (!server.ca_pem.empty()) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libcurl only copies it.
      curl_blob blob{const_cast<char*>(server.ca_pem.data()), server.ca_pem.size(), CURL_BLOB_COPY};
      set(CURLOPT_CAINFO_BLOB, &blob);
      set<const char*>(CURLOPT_CAPATH, nullptr);
    } else if (const auto& trusted = http::host_authorities()) {
      set(CURLOPT_CAINFO, trusted->bundle.c_str());
      set(CURLOPT_CAPATH, trusted->index_or_null());
    }
    if (server.user.empty()) return;
    set(CURLOPT_USERNAME, server.user.c_str());
    set(CURLOPT_PASSWORD, server.password.c_str());
  }

  void set_callbacks() {
    set(CURLOPT_READDATA, this);
    set<curl_read_callback>(CURLOPT_READFUNCTION, [](char* to, std::size_t, std::size_t room, void* self) {
      const std::size_t size = at(self).text_.copy(to, room, at(self).sent_);
      at(self).sent_ += size;
      return size;
    });
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, this);
    set<curl_xferinfo_callback>(CURLOPT_XFERINFOFUNCTION,
                                [](void* self, auto...) { return at(self).stop_.stop_requested() ? 1 : 0; });
    set<curl_sockopt_callback>(CURLOPT_SOCKOPTFUNCTION, [](void*, curl_socket_t socket, curlsocktype) {
      ::fcntl(socket, F_SETFD, FD_CLOEXEC);
      return CURL_SOCKOPT_OK;
    });
    // libcurl's codes do not tell a refused sender from a refused recipient, so the dialogue is overheard.
    set(CURLOPT_VERBOSE, 1L);
    set(CURLOPT_DEBUGDATA, this);
    set<curl_debug_callback>(CURLOPT_DEBUGFUNCTION,
                             [](CURL*, curl_infotype kind, char* data, std::size_t size, void* self) {
                               at(self).overhear(kind, {data, size});
                               return 0;
                             });
  }

  void overhear(curl_infotype kind, std::string_view line) {
    if (kind == CURLINFO_HEADER_OUT) {
      leaving_ = line.starts_with("QUIT");
      named_recipient_ = named_recipient_ || line.starts_with("RCPT TO:");
      if (!leaving_) objection_.clear();
    } else if (kind == CURLINFO_HEADER_IN && !leaving_ && objection_.empty() &&
               (line.starts_with('4') || line.starts_with('5'))) {
      objection_ = trim(line.substr(0, kLongestObjection));
      std::ranges::replace_if(objection_, [](char c) { return c < ' ' || c > '~'; }, '?');
    }
  }

  Failure::Kind kind_of_failure() const {
    // Whenever they come, these two say that the server is closing, and that it wants a password.
    if (!named_recipient_ || objection_.starts_with("421") || objection_.starts_with("530"))
      return Failure::Kind::server;
    return objection_.starts_with('5') ? Failure::Kind::refused : Failure::Kind::deferred;
  }

  std::string cause() const {
    if (!objection_.empty()) return "the server answered " + objection_;
    return error_.front() == '\0' ? curl_easy_strerror(code_) : std::string(trim(error_.data()));
  }

  std::string text_;
  std::size_t sent_ = 0;
  std::stop_token stop_;
  CURLcode code_ = CURLE_OK;
  bool named_recipient_ = false;
  bool leaving_ = false;
  std::string objection_;  // to the last command
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> recipients_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

Outcome send(const Server& server, const Message& message, const std::stop_token& stop) {
  Result<std::string> text = format_message(message);
  if (!text) return tl::unexpected(Failure{Failure::Kind::refused, text.error().message});
  return Conversation(*std::move(text), stop).hold(server, message);
}

}  // namespace berth::smtp
