#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::client {

// A pattern for the whole of an instance type's name; case matters.
//
// One that holds any of [ ] ( ) + | { } ^ $ or a backslash is a regular expression, in which a bare * means
// any text and a dot is literal unless * or + follows it. Any other is a glob with * and ?, in which ".*"
// means any text with no dot required: "p5.*" finds p5e.48xlarge, and "p6.*" p6-b200.48xlarge.
class TypePattern {
 public:
  static Result<TypePattern> compile(std::string_view pattern);

  bool matches(std::string_view name) const { return matches_(name); }

  // A value for EC2's instance-type filter that lets every match through.
  const std::string& filter() const { return filter_; }

 private:
  std::function<bool(std::string_view)> matches_;
  std::string filter_;
};

}  // namespace berth::client
