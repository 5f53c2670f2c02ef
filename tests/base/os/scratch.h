#pragma once

#include <gtest/gtest.h>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/core/invariant.h"
#include "base/os/file.h"
#include "base/os/process.h"

namespace berth::os {

// A directory that lasts as long as a test.
class Scratch {
 public:
  Scratch() { invariant(::mkdtemp(path_.data()) != nullptr, "the test has a directory"); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { static_cast<void>(run({.argv = {"rm", "-rf", path_}})); }

  std::string path(std::string_view name = "") const { return path_ + "/" + std::string(name); }
  std::string read(std::string_view name) const {
    return read_file(path(name), std::size_t{1} << 20).value();
  }

  std::string write(std::string_view name, std::string_view contents) const {
    EXPECT_TRUE(write_file(path(name), contents));
    return path(name);
  }

 private:
  std::string path_ = testing::TempDir() + "berth-XXXXXX";
};

}  // namespace berth::os
