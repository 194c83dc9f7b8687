#include "runner/formats/fits/fits_cards.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/base/text.h"

namespace pipeline {
namespace {

constexpr std::size_t kKeywordBytes = 8;
constexpr std::size_t kValueStart = 10;

}  // namespace

Segment card_from(std::string_view text) {
  Segment card{std::string(trim(text.substr(0, kKeywordBytes))), {text.begin(), text.end()}};
  card.data.resize(kFitsCardBytes, ' ');
  return card;
}

Segment make_card(std::string_view keyword, std::string_view value) {
  return card_from(value.starts_with('\'') ? fmt::format("{:8}= {}", keyword, value)
                                           : fmt::format("{:8}= {:>20}", keyword, value));
}

std::string card_value(const FitsCards& cards, std::string_view keyword) {
  const auto card = std::ranges::find(cards, keyword, &Segment::type);
  if (card == cards.end() || card->data[kKeywordBytes] != '=') return {};
  const std::string_view value = trim(text_of(card->data).substr(kKeywordBytes + 1));
  return std::string(trim(value.starts_with('\'') ? value.substr(1, value.find('\'', 1) - 1)
                                                  : value.substr(0, value.find('/'))));
}

std::optional<double> card_number(const FitsCards& cards, std::string_view keyword) {
  std::string value = card_value(cards, keyword);
  std::ranges::replace(value, 'D', 'E');  // Fortran's exponent for doubles.
  const auto number = parse_number<double>(std::string_view(value).substr(value.starts_with('+') ? 1 : 0));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

void set_card(FitsCards& cards, std::string_view keyword, double value) {
  if (card_number(cards, keyword) == value) return;
  std::string number = fmt::to_string(value + 0.0);
  std::ranges::replace(number, 'e', 'E');
  if (number.find('.') == std::string::npos) number.insert(std::min(number.find('E'), number.size()), ".0");
  const auto card = std::ranges::find(cards, keyword, &Segment::type);
  if (card == cards.end()) return cards.push_back(make_card(keyword, number));
  const std::string_view old = text_of(card->data);
  const std::string_view comment = old.substr(std::min(old.find('/', kValueStart), old.size()));
  *card = card_from(fmt::format("{:8}= {:>20} {}", keyword, number, comment));
}

}  // namespace pipeline
