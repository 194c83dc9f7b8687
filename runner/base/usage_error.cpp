#include "runner/base/usage_error.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/text.h"

namespace pipeline {
namespace {

std::string with_excerpt(const Origin& origin, const std::string& message) {
  if (origin.line == 0) return fmt::format("error: {}: {}", printable(origin.source), message);

  constexpr std::size_t kContext = 100;  // A config may be one very long line.
  const std::size_t column = std::min<std::size_t>(origin.column - 1, origin.line_text.size());
  const std::size_t first = column - std::min(column, kContext);
  std::string excerpt = origin.line_text.substr(first, 2 * kContext);
  std::ranges::replace(excerpt, '\t', ' ');
  const std::string before = printable(excerpt.substr(0, column - first));
  const auto characters = std::ranges::count_if(before, [](char byte) { return (byte & 0xC0) != 0x80; });
  return fmt::format("{0}:{1}:{2}: error: {3}\n{1:>5} | {4}\n      | {5:>{6}}", printable(origin.source),
                     origin.line, origin.column, message, printable(excerpt), "^", characters + 1);
}

}  // namespace

UsageError::UsageError(const std::string& message) : std::runtime_error("error: " + message) {}

UsageError::UsageError(const Origin& origin, const std::string& message)
    : std::runtime_error(with_excerpt(origin, message)) {}

}  // namespace pipeline
