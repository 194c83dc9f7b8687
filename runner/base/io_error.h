#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace pipeline {

// A file that cannot be read or written. The message gives the cause; the caller adds the file's name.
class IoError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Warnings = std::vector<std::string>;

[[noreturn]] inline void throw_cut_off() {
  throw IoError("the file is cut off: it ends before its picture does");
}

}  // namespace pipeline
