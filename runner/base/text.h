#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Control characters become \xNN, so that a file's name cannot steer a terminal or break a line.
std::string printable(std::string_view text);
// Printable, between single quotes.
std::string in_quotes(std::string_view text);

// "1 file", "2 files"
std::string counted(std::size_t count, std::string_view noun);

// "; did you mean 'gaussian'?", or the list of names when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& names);

// Empty unless the whole text is a T.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

// "4G", "512 MiB", "1.5gb" or a count of bytes; the units are powers of 1024. Throws SyntaxError.
std::size_t parse_size(std::string_view text);
// "1.5 GiB"
std::string describe_size(std::size_t bytes);

}  // namespace pipeline
