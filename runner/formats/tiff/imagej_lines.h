#pragma once

// ImageJ's description is lines of key=value.

#include <optional>
#include <string>
#include <string_view>

#include "runner/base/text.h"

namespace pipeline {

std::optional<std::string_view> find_line(std::string_view description, std::string_view key);

template <typename T>
T stated(std::string_view description, std::string_view key, T otherwise) {
  const auto value = find_line(description, key);
  return value ? parse_number<T>(trim(*value)).value_or(otherwise) : otherwise;
}

void remove_line(std::string& description, std::string_view key);
void set_line(std::string& description, std::string_view key, double value);

}  // namespace pipeline
