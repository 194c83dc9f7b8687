#include "stages/color/cube.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace pipeline {
namespace {

// Takes the next word off `line`; empty at its end.
std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

std::string quoted(std::string_view word) { return "`" + std::string(word.substr(0, 40)) + "`"; }

template <std::size_t N>
std::array<float, N> numbers_of(std::string_view line) {
  if (line.find_first_of(",;") != std::string_view::npos)
    throw CubeError("numbers take a decimal point and are separated by spaces, not by commas or semicolons");
  std::array<float, N> numbers{};
  std::size_t count = 0;
  for (std::string_view word = take_word(line); !word.empty(); word = take_word(line), ++count) {
    double number = 0;
    const char* end = word.data() + word.size();
    const auto result = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, number);
    if (result.ec != std::errc() || result.ptr != end || !(std::abs(number) <= 1e37))
      throw CubeError(quoted(word) + " is not a finite number");
    if (count < N) numbers[count] = static_cast<float>(number);
  }
  if (count != N)
    throw CubeError("expected " + std::to_string(N) + " numbers, found " + std::to_string(count));
  return numbers;
}

void set_side(CubeTable& table, std::string_view line, int most) {
  const float side = numbers_of<1>(line)[0];
  if (table.side != 0) throw CubeError("the size is given twice");
  if (side < 2 || side > static_cast<float>(most) || side != std::floor(side))
    throw CubeError("the size must be a whole number from 2 to " + std::to_string(most));
  table.side = static_cast<int>(side);
}

void set_range(CubeTable& table, std::string_view line) {
  const auto [low, high] = numbers_of<2>(line);
  table.low.fill(low);
  table.high.fill(high);
}

class CubeReader {
 public:
  void read_line(std::string_view line) {
    std::string_view rest = line;
    std::string keyword(take_word(rest));
    if (keyword.empty()) return;
    if (std::isalpha(static_cast<unsigned char>(keyword[0])) == 0) {
      const auto triple = numbers_of<3>(line);
      values_.insert(values_.end(), triple.begin(), triple.end());
      return;
    }
    std::ranges::transform(keyword, keyword.begin(),
                           [](unsigned char letter) { return std::toupper(letter); });
    if (keyword == "TITLE") return;
    if (keyword == "LUT_1D_SIZE") return set_side(cube_.curves, rest, 65536);
    if (keyword == "LUT_3D_SIZE") return set_side(cube_.lattice, rest, 256);
    if (keyword == "LUT_1D_INPUT_RANGE") return set_range(cube_.curves, rest);
    if (keyword == "LUT_3D_INPUT_RANGE") return set_range(cube_.lattice, rest);
    if (keyword != "DOMAIN_MIN" && keyword != "DOMAIN_MAX")
      throw CubeError(quoted(keyword) + " is not a keyword of the format; a comment starts with #");
    (keyword == "DOMAIN_MIN" ? domain_.low : domain_.high) = numbers_of<3>(rest);
    has_domain_ = true;
  }

  Cube finish() {
    CubeTable& curves = cube_.curves;
    CubeTable& lattice = cube_.lattice;
    if (curves.side == 0 && lattice.side == 0) throw CubeError("there is no LUT_1D_SIZE or LUT_3D_SIZE line");
    const int rows = curves.side + lattice.side * lattice.side * lattice.side;
    if (values_.size() != std::size_t{3} * rows)
      throw CubeError("the size calls for " + std::to_string(rows) + " rows of numbers, and there are " +
                      std::to_string(values_.size() / 3));
    if (has_domain_) {
      CubeTable& first = curves.side != 0 ? curves : lattice;
      first.low = domain_.low;
      first.high = domain_.high;
    }
    for (int c = 0; c < 3; ++c) {
      if (std::min(curves.high[c] - curves.low[c], lattice.high[c] - lattice.low[c]) < 1e-12F)
        throw CubeError("the top of the input range must lie above its bottom");
    }
    const auto split = values_.begin() + std::ptrdiff_t{3} * curves.side;
    curves.values.assign(values_.begin(), split);
    lattice.values.assign(split, values_.end());
    return std::move(cube_);
  }

 private:
  Cube cube_;
  CubeTable domain_;
  bool has_domain_ = false;
  std::vector<float> values_;
};

}  // namespace

Cube parse_cube(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) throw CubeError("this is not ASCII or UTF-8 text");
  CubeReader reader;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    try {
      reader.read_line(line.substr(0, line.find('#')));
    } catch (const CubeError& error) {
      throw CubeError("line " + std::to_string(number) + ": " + error.what());
    }
  }
  return reader.finish();
}

}  // namespace pipeline
