#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runner/base/io_error.h"

namespace pipeline {

// How a file spells its matrix.
struct TextStyle {
  std::string title;  // All that comes before the first row.
  char separator = ' ';
  bool has_decimal_commas = false;
  bool has_crlf = false;
};

struct TextMatrix {
  std::size_t columns = 0;
  // Row after row. They are integers when each is written as one.
  std::variant<std::vector<std::int64_t>, std::vector<double>> values;
  TextStyle style;
  bool has_comments = false;  // After the first row.
};

// Throws IoError, with the line at fault.
TextMatrix parse_text_matrix(std::string_view text, Warnings& warnings);

}  // namespace pipeline
