#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/formats/metadata.h"

// The header of a FITS unit is a list of cards of 80 characters. They are carried as they are, since
// rewriting one would round its number. A card is a Segment whose type is its keyword.
namespace pipeline {

inline constexpr std::size_t kFitsCardBytes = 80;
inline constexpr std::size_t kFitsBlockBytes = 2880;

using FitsCards = std::vector<Segment>;

struct FitsLayout {
  // The units before and after the image are copied from the file when an output is written.
  std::filesystem::path path;
  std::uint64_t file_bytes = 0;
  std::uint64_t image_start = 0;
  std::uint64_t image_end = 0;
  std::uint64_t units_end = 0;
  bool follows_data = false;  // The units before it are more than a header.
  int axes = 2;
};

Segment card_from(std::string_view text);
// `value` is as the card spells it.
Segment make_card(std::string_view keyword, std::string_view value);

// Without its quotes or its comment; empty when there is no such card.
std::string card_value(const FitsCards& cards, std::string_view keyword);
std::optional<double> card_number(const FitsCards& cards, std::string_view keyword);
// Keeps the card's comment, or adds a card.
void set_card(FitsCards& cards, std::string_view keyword, double value);

}  // namespace pipeline
