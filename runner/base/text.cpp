#include "runner/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

// Two swapped neighbours count as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    edits[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      edits[i][j] = std::min({replaced, edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const unsigned byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += c;
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) { return fmt::format("'{}'", printable(text)); }

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string suggestion(std::string_view word, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  const std::string lower = to_lower(word.substr(0, 64));
  const auto distance = [&](const std::string& name) {
    const std::size_t edits = edit_distance(lower, to_lower(name));
    const bool shares_start = name.starts_with(lower) || lower.starts_with(name);
    return shares_start && std::min(name.size(), lower.size()) >= 3 ? std::min<std::size_t>(edits, 2) : edits;
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, lower.size() / 3)) {
    return fmt::format("; did you mean {}?", in_quotes(nearest));
  }
  return "; the choices are " + printable(join(names, ", "));
}

std::size_t parse_size(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  if (rest.ends_with("ib")) rest.remove_suffix(2);
  if (rest.ends_with('b')) rest.remove_suffix(1);
  const std::size_t unit = rest.empty() ? std::string_view::npos : std::string_view("kmgt").find(rest.back());
  int shift = 0;
  if (unit != std::string_view::npos) {
    shift = 10 * (static_cast<int>(unit) + 1);
    rest.remove_suffix(1);
  }
  const double bytes = std::ldexp(parse_number<double>(trim(rest)).value_or(0), shift);
  if (std::isnan(bytes) || bytes < 1 || bytes > 0x1p62) {
    throw SyntaxError(in_quotes(text) + " is not a size; write it like 512M or 1.5G");
  }
  return static_cast<std::size_t>(bytes);
}

std::string describe_size(std::size_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits.at(unit));
}

}  // namespace pipeline
