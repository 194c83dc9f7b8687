// How a FITS header's world coordinates and sections follow the pixels.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "runner/formats/fits/fits_cards.h"
#include "runner/formats/tags/edit.h"

namespace pipeline {
namespace {

using Point = PixelMap::Point;
using Rows = std::array<Point, 2>;

bool remove_cards(FitsCards& cards, std::initializer_list<std::string_view> prefixes) {
  return std::erase_if(cards, [&](const Segment& card) {
           return std::ranges::any_of(prefixes,
                                      [&](std::string_view prefix) { return card.type.starts_with(prefix); });
         }) > 0;
}

// FITS counts pixels from 1 at their centres, and rows from the bottom.
PixelMap in_fits_pixels(const Edit& edit) {
  const PixelMap from_input{{0.5, edit.input.shape.height + 0.5}, {1, 0}, {0, -1}};
  const PixelMap to_result{{-0.5, edit.result.shape.height + 0.5}, {1, 0}, {0, -1}};
  return from_input.then(edit.map).then(to_result);
}

// One of the header's coordinate systems: the main one, or those whose keywords end in a letter.
class System {
 public:
  System(FitsCards& cards, std::string letter) : cards_(cards), letter_(std::move(letter)) {}

  void follow(const PixelMap& map) {
    if (!has_any({"CRPIX1", "CRPIX2", "CRVAL1", "CRVAL2", "CDELT1", "CDELT2", "CD1_1", "CD1_2"})) return;
    const Point reference = map.to_result({get("CRPIX1", 0), get("CRPIX2", 0)});
    set("CRPIX1", reference.x);
    set("CRPIX2", reference.y);
    if (map.is_shift()) return;

    const bool has_cd = has_any({"CD1_1", "CD1_2", "CD2_1", "CD2_2"});
    const bool has_pc = has_any({"PC1_1", "PC1_2", "PC2_1", "PC2_2"});
    if (has_cd) set_matrix("CD", matrix("CD", 0), map);
    if (has_cd && !has_pc) {  // These only repeat the matrix.
      remove({"CDELT1", "CDELT2", "CROTA1", "CROTA2"});
    } else if (!has_pc && get("CROTA2", 0) == 0 && map.across.y == 0 && map.down.x == 0) {
      set("CDELT1", get("CDELT1", 1) * map.across.x);
      set("CDELT2", get("CDELT2", 1) * map.down.y);
    } else {
      set_matrix("PC", has_pc ? matrix("PC", 1) : rotation(), map);
      remove({"CROTA1", "CROTA2"});
    }
  }

 private:
  double get(const std::string& name, double otherwise) const {
    return card_number(cards_, name + letter_).value_or(otherwise);
  }
  void set(const std::string& name, double value) { set_card(cards_, name + letter_, value); }
  bool has_any(std::initializer_list<const char*> names) const {
    return std::ranges::any_of(
        names, [&](const char* name) { return card_number(cards_, name + letter_).has_value(); });
  }
  void remove(std::initializer_list<const char*> names) {
    for (const char* name : names)
      std::erase_if(cards_, [&](const Segment& card) { return card.type == name + letter_; });
  }

  Rows matrix(const std::string& name, double diagonal) const {
    return {{{get(name + "1_1", diagonal), get(name + "1_2", 0)},
             {get(name + "2_1", 0), get(name + "2_2", diagonal)}}};
  }

  // The older way to say it: an angle.
  Rows rotation() const {
    const double angle = get("CROTA2", 0) * std::numbers::pi / 180;
    const double ratio = get("CDELT1", 1) * get("CDELT2", 1) == 0 ? 1 : get("CDELT2", 1) / get("CDELT1", 1);
    return {{{std::cos(angle), -ratio * std::sin(angle)}, {std::sin(angle) / ratio, std::cos(angle)}}};
  }

  void set_matrix(const std::string& name, const Rows& rows, const PixelMap& map) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      set(fmt::format("{}{}_1", name, i + 1), rows[i].x * map.across.x + rows[i].y * map.across.y);
      set(fmt::format("{}{}_2", name, i + 1), rows[i].x * map.down.x + rows[i].y * map.down.y);
    }
  }

  FitsCards& cards_;
  std::string letter_;
};

// Polynomials and tables that correct pixel positions. Those of SIP start from the reference pixel, and so
// bear a shift.
bool remove_distortions(FitsCards& cards, const PixelMap& map) {
  bool had_any =
      remove_cards(cards, {"CPDIS", "CQDIS", "DP1", "DP2", "D2IM", "AMDX", "AMDY", "PPO", "CNPIX"});
  if (map.is_shift()) return had_any;
  if (card_number(cards, "A_ORDER")) had_any |= remove_cards(cards, {"A_", "B_", "AP_", "BP_"});
  for (Segment& card : cards) {
    const std::size_t at = text_of(card.data).find("-SIP");
    if (card.type.starts_with("CTYPE") && at != std::string_view::npos) std::fill_n(&card.data[at], 4, ' ');
  }
  return had_any;
}

void follow_pixel_sizes(FitsCards& cards, const PixelMap& map) {
  for (const auto& [across, down] :
       {std::pair("XPIXSZ", "YPIXSZ"), std::pair("PIXSIZE1", "PIXSIZE2"), std::pair("SECPIX1", "SECPIX2")}) {
    const auto x = card_number(cards, across);
    const auto y = card_number(cards, down);
    if (!x && !y) continue;
    const Point size = map.pixel_size({x ? *x : *y, y ? *y : *x});
    if (x) set_card(cards, across, size.x);
    if (y) set_card(cards, down, size.y);
  }
  for (const char* both : {"PIXSCALE", "SECPIX"}) {
    const auto before = card_number(cards, both);
    if (!before) continue;
    const Point size = map.pixel_size({*before, *before});
    if (std::abs(size.x - size.y) <= 1e-9 * size.x) {
      set_card(cards, both, size.x);
    } else {
      std::erase_if(cards, [&](const Segment& card) { return card.type == both; });
    }
  }
}

}  // namespace

void follow_fits_cards(FitsCards& cards, const Edit& edit) {
  if (edit.changes_pixels() || edit.changes_samples()) remove_cards(cards, {"DATAMIN", "DATAMAX"});
  if (edit.input.type != edit.result.type) remove_cards(cards, {"BLANK"});
  if (edit.rescales() && remove_cards(cards, {"BUNIT", "GAIN", "EGAIN", "SATURATE"}))
    edit.lost.emplace_back("FITS unit, gain or saturation level");
  if (!edit.moves) return;
  const PixelMap map = in_fits_pixels(edit);
  System(cards, "").follow(map);
  for (char letter = 'A'; letter <= 'Z'; ++letter) System(cards, {letter}).follow(map);
  follow_pixel_sizes(cards, map);
  remove_cards(cards, {"DATASEC", "BIASSEC", "TRIMSEC", "CCDSEC", "DETSEC", "LTV", "LTM", "IMAGEW", "IMAGEH",
                       "BAYERPAT", "XBAYROFF", "YBAYROFF"});
  if (remove_distortions(cards, map)) edit.lost.emplace_back("FITS distortion correction");
}

}  // namespace pipeline
