#include "controllers/kube/cluster/access.h"

#include <filesystem>

#include "base/core/text.h"
#include "base/core/time.h"
#include "base/crypto/crypto.h"
#include "base/json/json.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "fleet/file/yaml_tree.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

constexpr std::size_t kLargestFile = std::size_t{16} << 20;

struct ConfigFile {
  std::string path;
  json::Value content;
};

// A cluster, user or context, and the file against which its paths are read.
struct Entry {
  std::string file;
  json::View settings;  // in its ConfigFile

  std::string path(std::string_view key) const {
    return (std::filesystem::path(file).parent_path() / settings[key].text()).string();
  }
};

json::Value to_json(const fleet::Yaml& yaml) {
  if (yaml.kind == fleet::Yaml::Kind::scalar) return json::Value(yaml.text);
  if (yaml.kind == fleet::Yaml::Kind::empty) return {};
  json::Array items;
  for (const fleet::Yaml::Ref& item : yaml.items) items.push_back(to_json(*item));
  if (yaml.kind == fleet::Yaml::Kind::list) return items;
  json::Object object;
  for (const fleet::Yaml::Entry& entry : yaml.entries) object[entry.key] = to_json(*entry.value);
  return object;
}

Result<ConfigFile> read_config(const std::string& path) {
  const std::string text = BERTH_TRY(os::read_file(path, kLargestFile));
  if (trim(text).empty()) return ConfigFile{path, {}};
  const fleet::Parsed<fleet::Yaml::Ref> yaml = fleet::parse_yaml(text);
  if (!yaml) return tl::unexpected(fleet::in_file(path, yaml.error()));
  return ConfigFile{path, to_json(**yaml)};
}

// The first file that defines a name wins.
Result<Entry> find_entry(const std::vector<ConfigFile>& files, const std::string& kind,
                         const std::string& name) {
  for (const ConfigFile& file : files) {
    for (const json::View entry : json::View(file.content)[kind + "s"].items()) {
      if (entry["name"].text() == name) return Entry{file.path, entry[kind]};
    }
  }
  return fail("{} has no {} named {}", files.front().path, kind, quote(name));
}

// From KEY-data, or else from the file that KEY names.
Result<std::string> read_pem(const Entry& entry, const std::string& key) {
  if (std::string data = entry.settings[key + "-data"].text(); !data.empty()) {
    std::erase_if(data, [](char c) { return c == '\n' || c == ' '; });
    std::optional<std::string> pem = crypto::base64_decode(data);
    if (!pem) return fail("{}: {}-data is not base64", entry.file, key);
    return *std::move(pem);
  }
  if (entry.settings[key].text().empty()) return std::string();
  return os::read_file(entry.path(key), kLargestFile);
}

os::Command read_plugin(const Entry& user) {
  const Entry exec{user.file, user.settings["exec"]};
  const std::string program = exec.settings["command"].text();
  if (program.empty()) return {};
  os::Command plugin{.argv = {program.find('/') == std::string::npos ? program : exec.path("command")}};
  for (const json::View argument : exec.settings["args"].items()) plugin.argv.push_back(argument.text());
  for (const json::View variable : exec.settings["env"].items()) {
    plugin.environment.emplace_back(variable["name"].text(), variable["value"].text());
  }
  const json::Object information{{"apiVersion", exec.settings["apiVersion"].value()},
                                 {"kind", "ExecCredential"},
                                 {"spec", {{"interactive", false}}}};
  plugin.environment.emplace_back("KUBERNETES_EXEC_INFO", json::compact(information));
  return plugin;
}

// Ignoring one of these would reach another server, or act as someone else, than kubectl does.
Result<> refuse_unsupported(const Entry& entry) {
  for (const char* key : {"proxy-url", "tls-server-name", "auth-provider", "username", "as"}) {
    if (!entry.settings[key].is_null()) return fail("{}: {} is not supported", entry.file, key);
  }
  return {};
}

Result<Access> from_config(const std::vector<std::string>& paths, std::string context_name) {
  std::vector<ConfigFile> files;
  for (const std::string& path : paths) {
    files.push_back(BERTH_TRY(read_config(path)));
    if (context_name.empty()) context_name = json::View(files.back().content)["current-context"].text();
  }
  if (context_name.empty()) return fail("{} has no current-context: name one with --context", paths.front());
  const Entry context = BERTH_TRY(find_entry(files, "context", context_name));
  const Entry cluster = BERTH_TRY(find_entry(files, "cluster", context.settings["cluster"].text()));
  const std::string user_name = context.settings["user"].text();
  const Entry user = user_name.empty() ? Entry{} : BERTH_TRY(find_entry(files, "user", user_name));
  BERTH_TRY(refuse_unsupported(cluster));
  BERTH_TRY(refuse_unsupported(user));

  Access access{.server = cluster.settings["server"].text(),
                .token = user.settings["token"].text(),
                .plugin = read_plugin(user)};
  if (const Result<http::Url> url = http::parse_url(access.server); !url) {
    return fail("{}: the cluster's server: {}", cluster.file, url.error().message);
  }
  while (access.server.ends_with('/')) access.server.pop_back();
  if (!user.settings["tokenFile"].text().empty()) access.token_file = user.path("tokenFile");
  access.tls.ca_pem = BERTH_TRY(read_pem(cluster, "certificate-authority"));
  access.tls.certificate_pem = BERTH_TRY(read_pem(user, "client-certificate"));
  access.tls.key_pem = BERTH_TRY(read_pem(user, "client-key"));
  access.tls.skip_tls_verification = cluster.settings["insecure-skip-tls-verify"].text() == "true";
  return access;
}

struct PluginCredential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  Time good_until{};
};

Result<PluginCredential> run_plugin(const os::Command& plugin) {
  const os::Exit exit = BERTH_TRY(os::run(plugin));
  if (!exit.succeeded()) {
    return fail("the kubeconfig's plugin {} {}: {}", plugin.argv.front(), exit.describe(), trim(exit.err));
  }
  const json::Value printed = json::parse(exit.out).value_or(nullptr);
  const json::View status = json::View(printed)["status"];
  if (status["token"].text().empty() && status["clientKeyData"].text().empty()) {
    return fail("the kubeconfig's plugin {} printed no ExecCredential", plugin.argv.front());
  }
  const Time latest = os::wall_time() + kHour;
  const Time expiry = std::min(parse_time(status["expirationTimestamp"].text()).value_or(latest), latest);
  return PluginCredential{status["token"].text(), status["clientCertificateData"].text(),
                          status["clientKeyData"].text(), expiry - kMinute};
}

}  // namespace

Result<Access> find_access(const AccessOptions& options, const os::Environment& environment) {
  if (!options.kubeconfig.empty()) return from_config({options.kubeconfig}, options.context);
  const std::optional<std::string> listed = environment("KUBECONFIG");
  const std::string list = listed.value_or(os::expand_home("~/.kube/config", environment));
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, ':')) {
    if (os::exists(std::string(path))) paths.emplace_back(path);
  }
  if (!paths.empty()) return from_config(paths, options.context);

  const std::optional<std::string> host = environment("KUBERNETES_SERVICE_HOST");
  if (listed || !host || !options.context.empty()) {
    return fail("there is no kubeconfig at {}: name one with --kubeconfig", list);
  }
  const bool ipv6 = host->find(':') != std::string::npos;
  return Access{.server = fmt::format("https://{}:{}", ipv6 ? "[" + *host + "]" : *host,
                                      environment("KUBERNETES_SERVICE_PORT").value_or("443")),
                .tls = {.ca_file = options.service_account_folder + "/ca.crt"},
                .token_file = options.service_account_folder + "/token"};
}

Result<std::shared_ptr<Session>> Session::open(Access access) {
  if (access.plugin.argv.empty()) return std::make_shared<Session>(std::move(access));
  const PluginCredential credential = BERTH_TRY(run_plugin(access.plugin));
  if (!credential.key_pem.empty()) {
    access.tls.certificate_pem = credential.certificate_pem;
    access.tls.key_pem = credential.key_pem;
  }
  auto session = std::make_shared<Session>(std::move(access));
  session->token_ = credential.token;
  session->good_until_ = credential.good_until;
  return session;
}

Result<std::string> Session::token() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::system_clock::now();
  if (now < good_until_) return token_;
  if (!access_.token_file.empty()) {
    // The kubelet replaces a pod's token well before it expires.
    token_ = trim(BERTH_TRY(os::read_file(access_.token_file, kLargestFile)));
    good_until_ = now + kMinute;
  } else if (!access_.plugin.argv.empty()) {
    const PluginCredential credential = BERTH_TRY(run_plugin(access_.plugin));
    token_ = credential.token;
    good_until_ = credential.good_until;
  } else {
    token_ = access_.token;
  }
  return token_;
}

void Session::forget_token() {
  const std::scoped_lock lock(mutex_);
  good_until_ = {};
}

}  // namespace berth::kube
