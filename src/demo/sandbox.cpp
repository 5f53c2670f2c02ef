#include "demo/sandbox.h"

#include <unistd.h>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "api/session.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "demo/cast.h"
#include "demo/sample.h"
#include "demo/story.h"
#include "server/server.h"

namespace berth::demo {
namespace {

Result<std::string> make_temporary_folder() {
  const std::string parent = os::env("TMPDIR").value_or("/tmp");
  std::error_code error;
  std::string folder = std::filesystem::absolute(parent, error) / "berth-demo-XXXXXX";
  if (!error && mkdtemp(folder.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) return fail("cannot make a folder in {}: {}; set TMPDIR to another", parent, error.message());
  return folder;
}

}  // namespace

Result<std::unique_ptr<Sandbox>> Sandbox::start(Time now) {
  const Time today = std::chrono::floor<std::chrono::days>(now);
  auto sandbox = std::make_unique<Sandbox>(BERTH_TRY(make_temporary_folder()));
  BERTH_TRY(sandbox->serve(today));
  if (const Result<> filled = sandbox->fill(today); !filled)
    return fail("cannot fill the sandbox: {}", filled.error().message);
  return sandbox;
}

Sandbox::Sandbox(std::string folder)
    : details_{.folder = std::move(folder), .region = std::string(kRegion)} {}

Sandbox::~Sandbox() {
  server_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(details_.folder, ignored);
}

Result<> Sandbox::serve(Time today) {
  const std::string fleet_file = details_.folder + "/fleet.yaml";
  BERTH_TRY(os::write_file(fleet_file, sample().fleet_file));
  server_ = BERTH_TRY(server::Server::start({.service = {.data_folder = details_.folder + "/data",
                                                         .fleet_file = fleet_file,
                                                         .sandbox_clock = today + kOpening}}));
  details_.url = server_->url();
  return {};
}

Result<> Sandbox::fill(Time today) {
  Cast cast(details_.url);
  BERTH_TRY(cast.add(kOperator, BERTH_TRY(read_key(details_.folder + "/data/credentials"))));
  BERTH_TRY(play_story(cast, today));
  details_.time = today + kPresent;
  details_.sign_in_link = BERTH_TRY(cast.api(kOperator).call(api::kCreateSignInLink)).url;
  details_.member = {fmt::format("the {} of the team {}", user_of(kNewcomer), team_of(kNewcomer)),
                     cast.key(kNewcomer)};
  details_.operator_ = {"the operator", cast.key(kOperator)};
  return {};
}

}  // namespace berth::demo
