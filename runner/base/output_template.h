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
  // In text, # and %d are no fields, and every slash stays.
  enum class Use : std::uint8_t { path, text };

  // Throws SyntaxError.
  explicit OutputTemplate(std::string_view text, Use use = Use::path);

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
  Use use_;
  std::vector<Piece> pieces_;
};

}  // namespace pipeline
