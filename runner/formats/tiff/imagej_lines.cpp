#include "runner/formats/tiff/imagej_lines.h"

#include <fmt/format.h>

#include <memory>

namespace pipeline {

std::optional<std::string_view> find_line(std::string_view description, std::string_view key) {
  const std::size_t line = description.find(fmt::format("\n{}=", key));
  if (line == std::string_view::npos) return std::nullopt;
  const std::string_view rest = description.substr(line + key.size() + 2);
  return rest.substr(0, rest.find('\n'));
}

void remove_line(std::string& description, std::string_view key) {
  if (const auto value = find_line(description, key)) {
    const std::size_t start = std::to_address(value->begin()) - description.data();
    description.erase(start - key.size() - 2, value->size() + key.size() + 2);
  }
}

void set_line(std::string& description, std::string_view key, double value) {
  if (const auto old = find_line(description, key)) {
    description.replace(std::to_address(old->begin()) - description.data(), old->size(),
                        fmt::to_string(value));
  } else {
    description += fmt::format("{}{}={}\n", description.ends_with('\n') ? "" : "\n", key, value);
  }
}

}  // namespace pipeline
