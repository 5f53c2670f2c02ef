#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <thread>

#include "base/os/log.h"
#include "base/os/scratch.h"

namespace berth::os {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

Command shell(std::string script) {
  return {.argv = {"sh", "-c", std::move(script)}};
}

TEST(Run, PassesArgumentsUnreadAndReportsHowItEnded) {
  EXPECT_EQ(run({.argv = {"printf", "%s|", "a b", "$(id)", "*"}}).value().out, "a b|$(id)|*|");
  const Exit failed = run(shell("echo oops >&2; exit 3")).value();
  EXPECT_EQ(failed.err, "oops\n");
  EXPECT_EQ(failed.describe(), "exited with status 3");
  EXPECT_EQ(run(shell("kill -TERM $$")).value().describe(), "was killed by signal 15");
  EXPECT_EQ(run({.argv = {"no-such-program"}}).error().message,
            "cannot run 'no-such-program': No such file or directory");
  EXPECT_FALSE(run({}));
  EXPECT_FALSE(run({.argv = {"echo", std::string("a\0b", 3)}}));
}

TEST(Run, ReplacesVariablesAndLeaksNoDescriptor) {
  EXPECT_EQ(run({.argv = {"printenv", "HOME"}, .environment = {{"HOME", "/elsewhere"}}}).value().out,
            "/elsewhere\n");
  const Descriptor inheritable(::open("/dev/null", O_RDONLY));
  EXPECT_FALSE(run(shell(fmt::format("test -e /dev/fd/{}", inheritable.number()))).value().succeeded());
}

TEST(Run, MovesMoreThanAPipeHoldsBothWays) {
  const std::string input(900'000, 'x');
  EXPECT_EQ(run({.argv = {"cat"}, .input = input}).value().out, input);
  EXPECT_TRUE(run({.argv = {"true"}, .input = input}).value().succeeded());
  const Exit cut = run({.argv = {"cat"}, .input = input, .max_output_bytes = 3}).value();
  EXPECT_TRUE(cut.succeeded() && cut.truncated);
  EXPECT_EQ(cut.out, "xxx");
}

TEST(Run, StoppingKillsGrandchildrenToo) {
  const Scratch scratch;
  const std::string pipe = scratch.path("pipe");
  ASSERT_EQ(::mkfifo(pipe.c_str(), kPrivateFile), 0);
  std::stop_source stop;
  std::jthread runner([&] {
    const Command command = shell(fmt::format("(sleep 30; echo survived) > {} & wait", pipe));
    EXPECT_EQ(run(command, stop.get_token()).value().cause, Exit::Cause::kCancelled);
  });
  // The pipe opens once the grandchild runs, and ends once it is gone.
  const Descriptor reader(::open(pipe.c_str(), O_RDONLY));
  stop.request_stop();
  char letter = 0;
  EXPECT_EQ(::read(reader.number(), &letter, 1), 0);
}

TEST(Run, TimesOutEvenWhileOutputPours) {
  EXPECT_EQ(run({.argv = {"yes"}, .timeout = 50ms}).value().cause, Exit::Cause::kTimedOut);
}

TEST(Run, DoesNotAwaitAChildThatKeepsItsOutputOpen) {
  const Exit exit = run(shell("echo started; yes >&2 &")).value();
  EXPECT_TRUE(exit.succeeded());
  EXPECT_EQ(exit.out, "started\n");
}

TEST(SplitWords, FollowsTheShellsQuoting) {
  EXPECT_EQ(split_words(R"( a  "b c"d 'e\f' "" g\ h "\"\n" $HOME)").value(),
            (Words{"a", "b cd", "e\\f", "", "g h", "\"\\n", "$HOME"}));
  EXPECT_FALSE(split_words("a 'b"));
  EXPECT_FALSE(split_words("a\\"));
}

TEST(Files, AreReplacedWholeWithTheirModeThroughLinks) {
  const Scratch scratch;
  ASSERT_TRUE(make_directories(scratch.path("a/b/")));
  const std::string file = scratch.write("a/b/file", "old");
  ASSERT_EQ(::symlink(file.c_str(), scratch.path("link").c_str()), 0);
  ASSERT_TRUE(write_file(scratch.path("link"), "new", 0640));
  struct stat status{};
  ::stat(file.c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777U, 0640U);
  EXPECT_EQ(read_file(file, 3).value(), "new");
  EXPECT_EQ(run({.argv = {"ls", "-A", scratch.path("a/b")}}).value().out, "file\n");
}

TEST(Files, FailWithThePathAndTheCause) {
  const Scratch scratch;
  const std::string file = scratch.write("file", "four");
  EXPECT_EQ(read_file(file, 3).error().message, file + " is larger than the limit of 3 bytes");
  EXPECT_EQ(read_file(file + "x", 3).error().message, "cannot read " + file + "x: No such file or directory");
  EXPECT_FALSE(read_file(scratch.path(), 3));
  EXPECT_FALSE(write_file(scratch.path(), ""));
  EXPECT_FALSE(write_file(scratch.path("missing/file"), ""));
  EXPECT_FALSE(make_directories(file));
}

TEST(LockFile, HasOneHolderAtATime) {
  const Scratch scratch;
  const std::string path = scratch.path("lock");
  {
    const auto first = LockFile::acquire(path);
    ASSERT_TRUE(first);
    const auto refusal = LockFile::acquire(path).error();
    EXPECT_TRUE(refusal.held_by_another);
    EXPECT_EQ(refusal.message, fmt::format("{} is locked by process {}", path, ::getpid()));
  }
  EXPECT_TRUE(LockFile::acquire(path));
  EXPECT_FALSE(LockFile::acquire(scratch.path("missing/lock")).error().held_by_another);
}

std::string logged(log::Format format) {
  std::string lines;
  log::configure({.format = format, .sink = [&](std::string_view line) { lines += line; }});
  log::debug("hidden");
  log::warning("a \"b\"\nc",
               {{"n", 3}, {"ok", true}, {"word", "x"}, {"odd", "é\x1b\u009b"}, {"bytes", "\xFF"}});
  log::configure({});
  return lines.substr(lines.find('Z'));
}

TEST(Log, KeepsEachRecordOnOneHarmlessLine) {
  EXPECT_EQ(logged(log::Format::kLogfmt),
            R"(Z level=warning msg="a \"b\"\nc" n=3 ok=true word=x odd="é\u001b\u009b" bytes="�")"
            "\n");
  EXPECT_EQ(logged(log::Format::kJson),
            R"(Z","level":"warning","msg":"a \"b\"\nc","n":3,"ok":true,"word":"x","odd":"é\u001b\u009b",)"
            R"("bytes":"�"})"
            "\n");
}

}  // namespace
}  // namespace berth::os
