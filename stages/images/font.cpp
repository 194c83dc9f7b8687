#include "stages/images/font.h"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "runner/base/text.h"
#include "stages/core/stage.h"

asm(".pushsection .rodata\n"
    "pipeline_font: .incbin \"" PIPELINE_FONT
    "\"\n"
    "pipeline_font_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char pipeline_font[], pipeline_font_end[];

namespace pipeline {
namespace {

constexpr int kUnitsPerPixel = 64;
constexpr std::int64_t kMostPixels = std::int64_t{1} << 28;

// A byte that is not UTF-8, as in an old file name, stands for itself.
std::u32string code_points(std::string_view text) {
  std::u32string points;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(first));
    const bool is_sequence =
        length >= 2 && length <= std::min<std::size_t>(text.size(), 4) &&
        std::ranges::all_of(text.substr(1, length - 1), [](char c) { return (c & 0xc0) == 0x80; });
    char32_t point = is_sequence ? first & (0x7f >> length) : first;
    for (std::size_t i = 1; is_sequence && i < length; ++i) point = point << 6 | (text[i] & 0x3f);
    points += point;
    text.remove_prefix(is_sequence ? length : 1);
  }
  return points;
}

struct PlacedGlyph {
  FT_UInt index;
  int x;
};

struct TextLine {
  std::vector<PlacedGlyph> glyphs;
  std::int64_t width = 0;
};

// Without hinting, which differs between versions of FreeType.
void load(FT_Face face, FT_UInt glyph, FT_Int32 flags) {
  if (FT_Load_Glyph(face, glyph, flags | FT_LOAD_NO_HINTING | FT_LOAD_NO_BITMAP) != 0)
    throw StageError("the font cannot draw this text");
}

TextLine lay_out(FT_Face face, std::string_view text) {
  TextLine line;
  FT_Pos pen = 0;
  for (const char32_t point : code_points(text)) {
    const FT_UInt glyph = FT_Get_Char_Index(face, point);
    FT_Vector kerning{};
    if (!line.glyphs.empty())
      FT_Get_Kerning(face, line.glyphs.back().index, glyph, FT_KERNING_UNFITTED, &kerning);
    load(face, glyph, 0);
    pen += kerning.x;
    line.glyphs.push_back({glyph, static_cast<int>((pen + kUnitsPerPixel / 2) / kUnitsPerPixel)});
    pen += face->glyph->advance.x;
  }
  line.width = (pen + kUnitsPerPixel - 1) / kUnitsPerPixel;
  return line;
}

void stamp(const FT_GlyphSlotRec& glyph, int left, int top, Font::Coverage& to) {
  const FT_Bitmap& bitmap = glyph.bitmap;
  for (int y = std::max(top, 0); y < std::min(top + static_cast<int>(bitmap.rows), to.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + static_cast<int>(bitmap.width), to.width); ++x) {
      std::uint8_t& value = to.values[static_cast<std::size_t>(y) * to.width + x];
      value = std::max(value, bitmap.buffer[(y - top) * bitmap.pitch + x - left]);
    }
  }
}

}  // namespace

Font::Font(std::string file) : file_(std::move(file)) {
  const std::string_view bytes = file_.empty() ? std::string_view(+pipeline_font, +pipeline_font_end) : file_;
  FT_Library library = nullptr;
  if (FT_Init_FreeType(&library) != 0) throw std::bad_alloc();
  library_ = {library, FT_Done_FreeType};
  FT_Face face = nullptr;
  if (FT_New_Memory_Face(library, reinterpret_cast<const FT_Byte*>(bytes.data()), std::ssize(bytes), 0,
                         &face) != 0)
    throw std::runtime_error("it is not a TrueType or OpenType font");
  face_ = {face, FT_Done_Face};
  if (!FT_IS_SCALABLE(face)) throw std::runtime_error("its letters have only fixed sizes");
}

Font::Coverage Font::draw(std::string_view text, int size, int alignment) const {
  const std::scoped_lock lock(mutex_);
  FT_Face face = face_.get();
  if (FT_Set_Pixel_Sizes(face, 0, size) != 0) throw StageError("the font has no such size");
  std::vector<TextLine> lines;
  for (const std::string_view each : split(text, '\n')) lines.push_back(lay_out(face, each));
  const auto ascent = static_cast<int>(face->size->metrics.ascender / kUnitsPerPixel);
  const int spacing = std::max(ascent - static_cast<int>(face->size->metrics.descender / kUnitsPerPixel), 1);
  const std::int64_t width = std::max<std::int64_t>(std::ranges::max(lines, {}, &TextLine::width).width, 1);
  if (width * spacing * std::ssize(lines) > kMostPixels)
    throw StageError("the text would cover more than 2^28 pixels");

  Coverage coverage{static_cast<int>(width), spacing * static_cast<int>(lines.size())};
  coverage.values.resize(width * coverage.height);
  for (int row = 0; row < std::ssize(lines); ++row) {
    const auto left = static_cast<int>((width - lines[row].width) * alignment / 2);
    for (const PlacedGlyph& glyph : lines[row].glyphs) {
      coverage.lacks_letters |= glyph.index == 0;
      load(face, glyph.index, FT_LOAD_RENDER);
      stamp(*face->glyph, left + glyph.x + face->glyph->bitmap_left,
            row * spacing + ascent - face->glyph->bitmap_top, coverage);
    }
  }
  return coverage;
}

}  // namespace pipeline
