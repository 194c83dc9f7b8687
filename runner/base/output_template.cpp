#include "runner/base/output_template.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/file.h"
#include "runner/base/input_pattern.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {

OutputTemplate::Piece OutputTemplate::parse_field(std::string_view text) {
  const std::vector<std::string> names{"name", "stem", "ext", "dir", "frame"};
  const std::size_t colon = text.find(':');
  const std::string name = to_lower(trim(text.substr(0, colon)));
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw SyntaxError("unknown field " + in_quotes(name) + suggestion(name, names));

  Piece piece{static_cast<Field>(found - names.begin())};
  if (colon != std::string_view::npos) {
    std::string_view digits = trim(text.substr(colon + 1));
    if (digits.ends_with('d')) digits.remove_suffix(1);
    piece.padding = parse_number<int>(digits).value_or(-1);
    if (piece.field != Field::frame || piece.padding < 0 || piece.padding > 99) {
      throw SyntaxError(in_quotes(text) + " is not a field; only the frame takes a width, as in {frame:04}");
    }
  }
  return piece;
}

OutputTemplate::OutputTemplate(std::string_view text, Use use) : text_(text), use_(use) {
  const auto add_literal = [this](char c) {
    if (pieces_.empty() || pieces_.back().field != Field::literal) pieces_.emplace_back();
    pieces_.back().literal += c;
  };
  // A folder may be called "take #2": only the file's name, which has an extension, takes # and %d.
  const std::size_t file_name_size =
      use == Use::text || extension_of(text).empty() ? 0 : file_name_of(text).size();
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("{{") || text.starts_with("}}")) {
      add_literal(text.front());
      length = 2;
    } else if (text.front() == '{' || text.front() == '}') {
      const std::size_t close = text.find('}');
      if (close == 0 || close == std::string_view::npos) {
        throw SyntaxError("a brace has no partner; write {{ or }} for the brace itself");
      }
      pieces_.push_back(parse_field(text.substr(1, close - 1)));
      length = close + 1;
    } else if (const auto mark = frame_mark_at(text, "#"); mark && text.size() <= file_name_size) {
      pieces_.push_back({Field::frame, "", mark->padding});
      length = mark->length;
    } else {
      add_literal(text.front());
    }
    text.remove_prefix(length);
  }
}

std::string OutputTemplate::expand(std::string_view name, FrameNumber frame) const {
  std::string path;
  for (const Piece& piece : pieces_) {
    switch (piece.field) {
      case Field::name:
        path += file_name_of(name);
        break;
      case Field::stem:
        path += without_extension(file_name_of(name));
        break;
      case Field::ext:
        path += extension_of(name);
        break;
      case Field::dir:
        path += folder_of(name);
        break;
      case Field::frame:
        path += fmt::format("{:0{}}", frame, piece.padding);
        break;
      case Field::literal:
        // An empty {dir} leaves no slash behind, which at the start would mean the root.
        for (const char c : piece.literal) {
          if (c != '/' || use_ == Use::text || (!path.empty() && !path.ends_with('/'))) path += c;
        }
        break;
    }
  }
  return path;
}

bool OutputTemplate::has_fields() const {
  return std::ranges::any_of(pieces_, [](const Piece& piece) { return piece.field != Field::literal; });
}

bool OutputTemplate::uses_name() const {
  return std::ranges::any_of(
      pieces_, [](const Piece& piece) { return piece.field == Field::name || piece.field == Field::stem; });
}

bool OutputTemplate::uses_frame() const {
  return std::ranges::find(pieces_, Field::frame, &Piece::field) != pieces_.end();
}

}  // namespace pipeline
