#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runner/base/frame_range.h"

namespace pipeline {

// Makes an output's name from an input's: "{dir}/{stem}.{frame:04}.png".
class OutputTemplate {
 public:
  // Throws SyntaxError.
  explicit OutputTemplate(std::string_view text);

  // `name` is the input's path below the folder that was searched.
  std::string expand(std::string_view name, FrameNumber frame) const;

  const std::string& text() const { return text_; }
  bool has_fields() const;
  bool uses_frame() const;
  bool uses_name() const;

 private:
  enum class Field : std::uint8_t { name, stem, ext, dir, frame, literal };
  struct Piece {
    Field field = Field::literal;
    std::string literal;
    int padding = 0;
  };

  static Piece parse_field(std::string_view text);

  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace pipeline
