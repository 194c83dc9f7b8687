#pragma once

#include <stdexcept>
#include <string>

namespace pipeline {

// Where the user wrote something: a place in a config, or a flag.
struct Origin {
  std::string source;  // The config's path, or the flag.
  int line = 0;        // From 1; 0 for a flag or a whole file.
  int column = 0;      // From 1, in bytes.
  std::string line_text;
};

// A mistake in the command or the config, found before anything is written.
class UsageError : public std::runtime_error {
 public:
  explicit UsageError(const std::string& message);
  // The message shows the line, with a mark under the column.
  UsageError(const Origin& origin, const std::string& message);
};

// Text that one of our parsers does not accept. The caller knows where it was written.
class SyntaxError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Parse>
auto parse_at(const Origin& origin, const Parse& parse) {
  try {
    return parse();
  } catch (const SyntaxError& error) {
    throw UsageError(origin, error.what());
  }
}

}  // namespace pipeline
