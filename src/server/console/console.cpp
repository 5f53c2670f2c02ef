#include "server/console/console.h"

#include <algorithm>

#include "base/core/text.h"

namespace berth::server {
namespace {

// Trusted Types make the browser refuse to turn any string into markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

bool accepts_gzip(const httpd::Request& request) {
  return std::ranges::any_of(split(request.header("Accept-Encoding").value_or(""), ','),
                             [](std::string_view coding) { return trim(coding) == "gzip"; });
}

}  // namespace

const ConsoleFile* find_console_file(std::string_view path) {
  const auto found = std::ranges::find(console_files(), path, &ConsoleFile::path);
  return found != console_files().end() ? &*found : nullptr;
}

void serve_console_file(Call& call, const ConsoleFile& file) {
  const httpd::Request& request = call.request();
  call.set_operation("console");
  if (request.method != "GET" && request.method != "HEAD") {
    return call.reply({405, {{"Allow", "GET, HEAD"}, {"Content-Type", "text/plain"}}, "Use GET.\n"},
                      "MethodNotAllowed");
  }
  httpd::Response response{200,
                           {{"Content-Type", std::string(file.content_type)},
                            {"Content-Security-Policy", kPolicy},
                            {"X-Content-Type-Options", "nosniff"},
                            {"Referrer-Policy", "no-referrer"},
                            {"Cache-Control", "no-cache"},
                            {"Vary", "Accept-Encoding"},
                            {"ETag", std::string(file.etag)}}};
  if (request.header("If-None-Match") == file.etag) {
    response.status = 304;
  } else if (accepts_gzip(request)) {
    response.headers.push_back({"Content-Encoding", "gzip"});
    response.body = file.gzipped;
  } else {
    response.body = file.plain;
  }
  call.reply(std::move(response));
}

}  // namespace berth::server
