#include "runner/base/input_pattern.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/file.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Takes the run of digits off the front of `text`, and gives it without its leading zeros.
std::string_view take_number(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && is_digit(text[end])) ++end;
  std::size_t first = 0;
  while (first < end && text[first] == '0') ++first;
  const std::string_view digits = text.substr(first, end - first);
  text.remove_prefix(end);
  return digits;
}

}  // namespace

std::optional<FrameMark> frame_mark_at(std::string_view text, std::string_view run_marks) {
  if (text.empty()) return std::nullopt;
  if (run_marks.find(text.front()) != std::string_view::npos) {
    const std::size_t length = std::min(text.find_first_not_of(text.front()), text.size());
    return FrameMark{length, static_cast<int>(length)};
  }
  if (text.front() != '%') return std::nullopt;
  const std::size_t end = text.find_first_not_of(kDigits, 1);
  if (end > 3 || text[end] != 'd') return std::nullopt;
  return FrameMark{end + 1, parse_number<int>(text.substr(1, end - 1)).value_or(0)};
}

std::optional<SequencePattern> SequencePattern::parse(std::string_view file_name) {
  std::size_t position = 0;
  std::optional<FrameMark> last;
  for (std::size_t i = 0; i < file_name.size();) {
    const auto mark = frame_mark_at(file_name.substr(i), "#@");
    // The lone @ of "icon.####@2x.png" is part of the name.
    if (mark && (!last || mark->length > 1 || last->length == 1)) {
      position = i;
      last = mark;
    }
    i += mark ? mark->length : 1;
  }
  if (!last) return std::nullopt;
  SequencePattern pattern;
  pattern.prefix_ = file_name.substr(0, position);
  pattern.suffix_ = file_name.substr(position + last->length);
  pattern.padding_ = last->padding;
  return pattern;
}

std::optional<FrameNumber> SequencePattern::match(std::string_view file_name) const {
  if (!file_name.starts_with(prefix_)) return std::nullopt;
  file_name.remove_prefix(prefix_.size());
  if (!file_name.ends_with(suffix_)) return std::nullopt;
  file_name.remove_suffix(suffix_.size());
  return parse_number<FrameNumber>(file_name);
}

std::string SequencePattern::file_name(FrameNumber frame) const {
  return fmt::format("{}{:0{}}{}", prefix_, frame, padding_, suffix_);
}

bool has_wildcard(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

std::optional<FrameNumber> frame_in_name(std::string_view path) {
  std::string_view stem = without_extension(file_name_of(path));
  stem = stem.substr(0, stem.find_last_of(kDigits) + 1);
  return parse_number<FrameNumber>(stem.substr(stem.find_last_not_of(kDigits) + 1));
}

std::string without_frame(std::string_view path) {
  const std::size_t last = without_extension(path).find_last_of(kDigits);
  return std::string(path.substr(0, path.find_last_not_of(kDigits, last) + 1))
      .append("/")
      .append(path.substr(last + 1));
}

bool natural_less(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view x = take_number(left);
      const std::string_view y = take_number(right);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (left.front() != right.front()) {
      return left.substr(0, 1) < right.substr(0, 1);
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

}  // namespace pipeline
