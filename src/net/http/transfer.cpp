#include "net/http/transfer.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <utility>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/os/environment.h"
#include "net/http/authorities.h"

namespace berth::http {
namespace {

using Kind = TransportError::Kind;

constexpr std::size_t kMaxHeaderBytes = std::size_t{256} << 10;
constexpr const char* kUnset = nullptr;

bool is_repeatable(const Request& request) {
  return request.repeatable || request.method == "GET" || request.method == "HEAD";
}

Kind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_URL_MALFORMAT:
      return Kind::kInvalidRequest;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
      return Kind::kConnect;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_ISSUER_ERROR:
      return Kind::kTls;
    case CURLE_OPERATION_TIMEDOUT:
      return Kind::kTimedOut;
    default:
      return Kind::kBroken;
  }
}

Transfer& transfer_at(void* pointer) {
  return *static_cast<Transfer*>(pointer);
}

}  // namespace

Transfer::Transfer(Request request, const ClientOptions& options)
    : request_(std::move(request)), options_(options) {}

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(handle(), option, value);
  if (code != CURLE_OK && !abandoned_)
    abandoned_ = TransportError{Kind::kInvalidRequest, curl_easy_strerror(code)};
}

Result<> Transfer::prepare() {
  url_ = BERTH_TRY(parse_url(request_.url));
  handle_.reset(curl_easy_init());
  invariant(handle_ != nullptr, "libcurl makes a handle");
  set(CURLOPT_URL, (url_.origin() + url_.target()).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.timeout.count()));
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count()));
#if LIBCURL_VERSION_NUM >= 0x075700
  // Otherwise giving up on a slow name lookup waits for it, and holds up every other exchange.
  set(CURLOPT_QUICK_EXIT, 1L);
#endif
  if (!is_repeatable(request_)) {
    // When a kept connection dies before its reply, libcurl sends the request again without a word.
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
  }
  BERTH_TRY(set_message());
  set_proxy();
  if (url_.scheme == "https") set_tls();
  set_callbacks();
  if (abandoned_) return fail("libcurl refused the request: {}", abandoned_->message);
  return {};
}

Result<> Transfer::set_message() {
  const std::string& method = request_.method;
  if (!is_valid({method, ""})) return fail("{} is not an HTTP method", quote(method));
  if (method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (!request_.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  set(CURLOPT_CUSTOMREQUEST, method.c_str());

  // To libcurl, "Name:" drops a header of its own making and "Name;" is one with no value.
  const auto add = [this](const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  };
  add("Expect:");
  if (!find_header(request_.headers, "Content-Type")) add("Content-Type:");
  for (const auto& header : request_.headers) {
    if (!is_valid(header)) return fail("the header {} has a character that HTTP forbids", quote(header.name));
    add(trim(header.value).empty() ? header.name + ";" : header.name + ": " + header.value);
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
  return {};
}

void Transfer::set_tls() {
  const auto set_pem = [this](CURLoption option, const std::string& pem) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libcurl only copies it.
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  };
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set_pem(CURLOPT_SSLCERT_BLOB, options_.certificate_pem);
  set_pem(CURLOPT_SSLKEY_BLOB, options_.key_pem);
  if (options_.skip_tls_verification) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  } else if (!options_.ca_pem.empty() || !options_.ca_file.empty()) {
    // With no directory beside it, libcurl parses a file once for the whole client.
    set(CURLOPT_CAPATH, kUnset);
    set(CURLOPT_CAINFO, options_.ca_file.empty() ? kUnset : options_.ca_file.c_str());
    set_pem(CURLOPT_CAINFO_BLOB, options_.ca_pem);
  } else if (const auto& trusted = host_authorities()) {
    // From an index, a handshake reads the one certificate that it needs. The bundle is parsed whole, which
    // takes 30 ms for each region of a search.
    set(CURLOPT_CAINFO, trusted->index.empty() ? trusted->bundle.c_str() : kUnset);
    set(CURLOPT_CAPATH, trusted->index_or_null());
  }
}

// libcurl reads no_proxy itself, but would ignore HTTP_PROXY, which AWS's tools follow.
void Transfer::set_proxy() {
  auto proxy = os::env(url_.scheme + "_proxy");
  if (!proxy) proxy = os::env(url_.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  proxied_ = options_.use_proxy && proxy;
  set(CURLOPT_PROXY, proxied_ ? proxy.value_or("").c_str() : "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (!proxied_) return;
  if (const auto& trusted = host_authorities()) {
    set(CURLOPT_PROXY_CAINFO, trusted->bundle.c_str());
    set(CURLOPT_PROXY_CAPATH, trusted->index_or_null());
  }
}

void Transfer::set_callbacks() {
  set(CURLOPT_PREREQDATA, this);
  set<curl_prereq_callback>(CURLOPT_PREREQFUNCTION, [](void* self, char*, char*, int, int) {
    return transfer_at(self).before_sending() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  });
  set(CURLOPT_HEADERDATA, this);
  set<curl_write_callback>(CURLOPT_HEADERFUNCTION, [](char* data, std::size_t, std::size_t size, void* self) {
    return transfer_at(self).take_header({data, size}) ? size : 0;
  });
  set(CURLOPT_WRITEDATA, this);
  set<curl_write_callback>(CURLOPT_WRITEFUNCTION, [](char* data, std::size_t, std::size_t size, void* self) {
    return transfer_at(self).take_body({data, size}) ? size : 0;
  });
  set(CURLOPT_OPENSOCKETDATA, this);
  set<curl_opensocket_callback>(CURLOPT_OPENSOCKETFUNCTION, [](void* self, curlsocktype, curl_sockaddr* to) {
    return transfer_at(self).open_socket(*to);
  });
}

// Called with the connection and any TLS ready, before each writing of the request.
bool Transfer::before_sending() {
  if (sent_ && !is_repeatable(request_)) {
    abandoned_ = failure(Kind::kBroken, "the connection was lost before the reply");
    return false;
  }
  sent_ = true;
  abandoned_.reset();  // One refused address no longer matters, now that another has worked.
  last_heard_ = Clock::now();
  return true;
}

bool Transfer::take_header(std::string_view line) {
  last_heard_ = Clock::now();
  header_bytes_ += line.size();
  if (header_bytes_ > kMaxHeaderBytes) {
    abandoned_ =
        failure(Kind::kTooLarge, fmt::format("the reply's headers exceed {} bytes", kMaxHeaderBytes));
    return false;
  }
  if (line.starts_with("HTTP/")) {
    response_.headers.clear();  // Those of a 1xx.
  } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    response_.headers.push_back(
        {std::string(line.substr(0, colon)), std::string(trim(line.substr(colon + 1)))});
  }
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  response_.status = static_cast<int>(status);
  return true;
}

bool Transfer::take_body(std::string_view piece) {
  if (request_.on_data && response_.ok()) {
    reader_is_done_ = !piece.empty() && !request_.on_data(piece);
    last_heard_ = Clock::now();
    return !reader_is_done_;
  }
  last_heard_ = Clock::now();
  if (piece.size() > request_.max_response_bytes - response_.body.size()) {
    abandoned_ =
        failure(Kind::kTooLarge, fmt::format("the reply exceeds {} bytes", request_.max_response_bytes));
    return false;
  }
  response_.body += piece;
  return true;
}

curl_socket_t Transfer::open_socket(const curl_sockaddr& address) {
  if (options_.allow_address) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(&address.addr, address.addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) !=
            0 ||
        !options_.allow_address(text.data())) {
      abandoned_ = failure(Kind::kInvalidRequest, fmt::format("the address {} is not allowed", text.data()));
      return CURL_SOCKET_BAD;
    }
  }
  const int socket = ::socket(address.family, address.socktype, address.protocol);
  if (socket >= 0) ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return socket;
}

Clock::time_point Transfer::idle_deadline() const {
  return request_.idle_timeout.count() > 0 ? last_heard_ + request_.idle_timeout : Clock::time_point::max();
}

std::string Transfer::explain(CURLcode code) const {
  const bool has_own_authorities = !options_.ca_pem.empty() || !options_.ca_file.empty();
  if (code == CURLE_SSL_CACERT_BADFILE && !has_own_authorities && !host_authorities())
    return host_authorities().error().message;
  const std::string_view detail = trim(error_.data());
  // libcurl repeats a proxy setting that it cannot read, password and all.
  const bool usable = !detail.empty() && detail.find('@') == std::string_view::npos;
  const std::string text(usable ? detail : curl_easy_strerror(code));
  return proxied_ && !sent_ ? fmt::format("{} (a proxy is set in {}_proxy)", text, url_.scheme) : text;
}

Completion Transfer::finish(CURLcode code) {
  if (code == CURLE_OK || reader_is_done_) return std::move(response_);
  if (abandoned_) return tl::unexpected(*abandoned_);
  return tl::unexpected(failure(kind_of(code), explain(code)));
}

TransportError Transfer::failure(TransportError::Kind kind, std::string_view cause) const {
  return {kind, url_.host.empty() ? std::string(cause) : fmt::format("{}: {}", url_.origin(), cause), sent_};
}

}  // namespace berth::http
