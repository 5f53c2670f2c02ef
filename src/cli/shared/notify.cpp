#include "cli/shared/notify.h"

#include <thread>

#include "base/core/text.h"
#include "base/os/process.h"
#include "cli/output/terminal.h"
#include "net/aws/retry.h"
#include "net/http/client.h"
#include "net/http/url.h"

namespace berth::cli {
namespace {

constexpr int kWebhookAttempts = 4;
constexpr std::chrono::minutes kLongestProgram{10};

// Slack reads <...> as a link or a mention.
std::string slack_text(std::string_view text) {
  std::string out;
  for (const char c : text) {
    out += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return out;
}

Result<> run_program(const std::vector<std::string>& argv, const json::Object& event) {
  const os::Exit exit =
      BERTH_TRY(os::run({.argv = argv, .input = json::compact(event) + "\n", .timeout = kLongestProgram}));
  for (const std::string* output : {&exit.out, &exit.err}) {
    if (!trim(*output).empty()) note(trim(*output));
  }
  if (!exit.succeeded()) return fail("{} {}", quote(argv.front()), exit.describe());
  return {};
}

Result<> post(const std::string& url, const json::Object& event) {
  for (int attempt = 1;; ++attempt) {
    const http::Completion reply = http::send({.method = "POST",
                                               .url = url,
                                               .headers = {{"Content-Type", "application/json"}},
                                               .body = json::compact(event)});
    if (reply && reply->ok()) return {};
    const bool may_pass = !reply || reply->status == 429 || reply->status >= 500;
    if (!may_pass || attempt == kWebhookAttempts) {
      return reply ? fail("it answered HTTP {}", reply->status) : fail("{}", reply.error().message);
    }
    std::this_thread::sleep_for(aws::Backoff{}.delay(attempt));
  }
}

}  // namespace

Options notify_options() {
  return {{.name = "--exec", .value = "COMMAND", .help = "Run this, with no shell, and JSON on its stdin"},
          {.name = "--webhook", .value = "URL", .help = "POST JSON here; Slack's incoming webhooks take it"}};
}

Result<Notifier> Notifier::from(const Arguments& arguments) {
  Notifier notifier;
  if (arguments.has("--exec")) {
    const auto words = os::split_words(arguments.text("--exec"));
    if (!words) return fail("--exec: {}", words.error().message);
    if (words->empty()) return fail("--exec needs a command");
    notifier.program_ = *words;
  }
  if (arguments.has("--webhook")) {
    notifier.webhook_ = arguments.text("--webhook");
    if (const auto url = http::parse_url(notifier.webhook_); !url) {
      return fail("--webhook: {}", url.error().message);
    }
  }
  return notifier;
}

std::vector<Notifier> Notifier::apart() const {
  std::vector<Notifier> each;
  if (!webhook_.empty()) each.emplace_back().webhook_ = webhook_;
  if (!program_.empty()) each.emplace_back().program_ = program_;
  return each;
}

bool Notifier::send(std::string_view text, json::Object event) const {
  event["text"] = slack_text(text);
  const Result<> posted = webhook_.empty() ? Result<>() : post(webhook_, event);
  if (!posted) warn("--webhook failed: " + posted.error().message);
  event["text"] = std::string(text);
  const Result<> ran = program_.empty() ? Result<>() : run_program(program_, event);
  if (!ran) warn("--exec failed: " + ran.error().message);
  return posted && ran;
}

}  // namespace berth::cli
