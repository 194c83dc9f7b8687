// OpenImageIO loses a row of a FITS image, ignores its scaling and rounds its header.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/decoder.h"
#include "runner/formats/encoder.h"
#include "runner/formats/fits/fits_cards.h"
#include "runner/formats/row_edits.h"
#include "runner/frame/conversion.h"

namespace pipeline {
namespace {

// FITS has unsigned bytes and signed wider integers. The others are stored with their top bit flipped, which
// the header states as an offset.
struct Storage {
  PixelType type;
  int bitpix;
  double zero = 0;
};

constexpr auto kStorages = std::to_array<Storage>({{PixelType::uint8, 8},
                                                   {PixelType::int8, 8, -128},
                                                   {PixelType::int16, 16},
                                                   {PixelType::uint16, 16, 32768},
                                                   {PixelType::int32, 32},
                                                   {PixelType::uint32, 32, 2147483648.0},
                                                   {PixelType::float32, -32},
                                                   {PixelType::float64, -64}});

const Storage* find_storage(int bitpix, double zero) {
  const auto found = std::ranges::find_if(
      kStorages, [&](const Storage& storage) { return storage.bitpix == bitpix && storage.zero == zero; });
  return found == kStorages.end() ? nullptr : &*found;
}

void flip_top_bits(std::span<std::uint8_t> big_endian, int sample_bytes) {
  for (std::size_t at = 0; at < big_endian.size(); at += sample_bytes) big_endian[at] ^= 0x80;
}

std::uint64_t padded(std::uint64_t bytes) {
  return (bytes + kFitsBlockBytes - 1) / kFitsBlockBytes * kFitsBlockBytes;
}

// A plane for each channel, with the top row first: the order of the file once its rows are reversed.
ArrayFormat planes_of(const Shape& shape, NumberType type) {
  const auto side = [](Axis axis, int size) { return Dimension{axis, static_cast<std::size_t>(size)}; };
  return ArrayFormat{
      {side(Axis::channel, shape.channels), side(Axis::y, shape.height), side(Axis::x, shape.width)}, type}
      .packed(IndexOrder::last_fastest);
}

void reverse_rows(const Array& planes, const Shape& shape) {
  const std::size_t row = static_cast<std::size_t>(shape.width) * size_of(planes.format.type);
  for (std::size_t channel = 0; std::cmp_less(channel, shape.channels); ++channel) {
    std::byte* top = planes.bytes.data() + channel * shape.height * row;
    for (std::byte* bottom = top + (shape.height - 1) * row; top < bottom; top += row, bottom -= row)
      std::swap_ranges(top, top + row, bottom);
  }
}

// A header and its data.
struct Unit {
  FitsCards cards;
  int bitpix = 0;
  std::vector<std::int64_t> sides;
  std::uint64_t start = 0;
  std::uint64_t data_start = 0;
  std::uint64_t data_bytes = 0;

  std::uint64_t end() const { return data_start + padded(data_bytes); }
  bool is_image() const {
    return data_bytes > 0 && sides.front() > 0 && (start == 0 || card_value(cards, "XTENSION") == "IMAGE");
  }
};

Unit read_unit(const InputFile& file, std::uint64_t start) {
  Unit unit{.start = start, .data_start = start};
  for (bool has_ended = false; !has_ended; unit.data_start += kFitsBlockBytes) {
    std::string block(kFitsBlockBytes, ' ');
    file.read(unit.data_start, block.data(), block.size());
    for (std::size_t at = 0; at < block.size() && !has_ended; at += kFitsCardBytes) {
      Segment card = card_from(std::string_view(block).substr(at, kFitsCardBytes));
      has_ended = card.type == "END";
      if (!has_ended) unit.cards.push_back(std::move(card));
    }
  }
  const auto whole = [&](const std::string& keyword, double low, double high,
                         std::optional<double> otherwise = {}) {
    const auto stated = card_number(unit.cards, keyword);
    const double value = stated.value_or(otherwise.value_or(low - 1));
    if (value < low || value > high)
      throw IoError(fmt::format("damaged FITS: its {} is missing or makes no sense", keyword));
    return static_cast<std::int64_t>(value);
  };
  constexpr double kHuge = 0x1p50;
  unit.bitpix = static_cast<int>(whole("BITPIX", -64, 64));
  if (unit.bitpix != 64 && find_storage(unit.bitpix, 0) == nullptr)
    throw IoError("damaged FITS: its BITPIX makes no sense");
  const std::int64_t axes = whole("NAXIS", 0, 999);
  double count = axes == 0 ? 0 : 1;
  for (int axis = 1; axis <= axes; ++axis) {
    unit.sides.push_back(whole(fmt::format("NAXIS{}", axis), 0, kHuge));
    const bool marks_groups = axis == 1 && unit.sides.back() == 0 && card_value(unit.cards, "GROUPS") == "T";
    if (!marks_groups) count = std::min(count * static_cast<double>(unit.sides.back()), kHuge);
  }
  if (axes > 0)
    count = (count + static_cast<double>(whole("PCOUNT", 0, kHuge, 0))) *
            static_cast<double>(whole("GCOUNT", 0, kHuge, 1));
  const double bytes = count * std::abs(unit.bitpix) / 8;
  if (bytes > static_cast<double>(file.size() - unit.data_start)) throw_cut_off();
  unit.data_bytes = static_cast<std::uint64_t>(bytes);
  return unit;
}

// The writer makes these anew.
bool describes_layout(const Segment& card) {
  constexpr auto kKeywords =
      std::to_array<std::string_view>({"SIMPLE", "XTENSION", "BITPIX", "EXTEND", "PCOUNT", "GCOUNT", "BSCALE",
                                       "BZERO", "CHECKSUM", "DATASUM"});
  return card.type.starts_with("NAXIS") || std::ranges::count(kKeywords, card.type) > 0;
}

class FitsDecoder final : public Decoder {
 public:
  FitsDecoder(const InputFile& file, const ReadOptions& options) : file_(file) {
    find_image();
    std::vector<std::int64_t> sides = image_.sides;
    sides.resize(std::max<std::size_t>(sides.size(), 3), 1);
    if ((sides[2] != 1 && sides[2] != 3) ||
        std::ranges::any_of(std::span(sides).subspan(3), [](auto side) { return side != 1; }))
      throw IoError(
          "is a FITS cube, which is not supported; save its planes one by one, or its data as .npy");
    check_size(sides[0], sides[1], options);
    format.shape = {static_cast<int>(sides[0]), static_cast<int>(sides[1]), static_cast<int>(sides[2])};
    choose_type();
    metadata.segments = image_.cards;
    std::erase_if(metadata.segments, [&](const Segment& card) {
      return describes_layout(card) || (card.type == "BLANK" && !is_integer(format.type));
    });
    if (!metadata.segments.empty()) metadata.found.own_tags.insert("FITS header");
  }

  Picture read(HostPool& pool) override {
    const Array planes = allocate_array(stored_, pool);
    const std::span bytes(data_of(planes.bytes), stored_.bytes());
    const int sample = size_of(stored_.type);
    file_.read(image_.data_start, bytes.data(), bytes.size());
    if (flips_top_bit_) flip_top_bits(bytes, sample);
    copy_swapping_bytes(bytes.data(), bytes.size(), sample, bytes.data());
    reverse_rows(planes, format.shape);
    const ArrayFormat interleaved = planes_of(format.shape, number_type(format.type)).packed_as_picture();
    Picture picture{format, Encoding::pixels, converted(planes.view(), interleaved, pool).bytes};
    if (blank_)
      (format.type == PixelType::float32 ? mark_blanks<float> : mark_blanks<double>)(picture, *blank_);
    return picture;
  }

 private:
  template <typename T>
  static void mark_blanks(Picture& picture, double blank) {
    std::ranges::replace(
        std::span(reinterpret_cast<T*>(picture.bytes.data()), picture.format.shape.samples()),
        static_cast<T>(blank), std::numeric_limits<T>::quiet_NaN());
  }

  void find_image() {
    FitsLayout layout{.path = file_.path(), .file_bytes = file_.size()};
    std::size_t images = 0;
    bool has_compressed = false;
    std::uint64_t at = 0;
    do {
      Unit unit = read_unit(file_, at);
      at = unit.end();
      has_compressed |= card_value(unit.cards, "ZIMAGE") == "T";
      if (unit.is_image() && images++ == 0) {
        image_ = std::move(unit);
      } else if (unit.data_bytes > 0 || unit.start > 0) {
        metadata.found.extras.insert(Extra::other_units);
        layout.follows_data |= images == 0;
      } else if (!std::ranges::all_of(unit.cards, describes_layout)) {
        metadata.found.own_tags.insert("FITS header");
      }
    } while (text_of(file_.read_some(at, 8)) == "XTENSION");
    if (images == 0) {
      throw IoError(
          has_compressed
              ? "is a FITS file whose image is compressed, which is not supported; unpack it with funpack"
              : "is a FITS file without an image");
    }
    if (images > 1 || has_compressed)
      warnings.emplace_back("only the first plain image of the FITS file is read");
    note_trailing_data(file_, at, metadata.found);
    layout.image_start = image_.start;
    layout.image_end = image_.end();
    layout.units_end = std::min(at, file_.size());
    layout.axes = static_cast<int>(image_.sides.size());
    metadata.fits = std::make_shared<const FitsLayout>(std::move(layout));
  }

  // As astropy does.
  void choose_type() {
    const int bitpix = image_.bitpix;
    const Scaling scaling{card_number(image_.cards, "BSCALE").value_or(1),
                          card_number(image_.cards, "BZERO").value_or(0)};
    const auto blank = bitpix > 0 ? card_number(image_.cards, "BLANK") : std::nullopt;
    const Storage* exact = scaling.slope == 1 ? find_storage(bitpix, scaling.intercept) : nullptr;
    if (exact != nullptr && (!blank || exact->zero != 0)) {
      format.type = exact->type;
      flips_top_bit_ = exact->zero != 0;
      stored_ = planes_of(format.shape, number_type(exact->type));
    } else {
      format.type = bitpix == 8 || bitpix == 16 || bitpix == -32 ? PixelType::float32 : PixelType::float64;
      stored_ = planes_of(format.shape,
                          bitpix == 64 ? NumberType::int64 : number_type(find_storage(bitpix, 0)->type));
      stored_.scaling = scaling;
      if (blank) blank_ = *blank * scaling.slope + scaling.intercept;
    }
    if (stored_.bytes() > image_.data_bytes) throw IoError("damaged FITS: its GCOUNT makes no sense");
  }

  const InputFile& file_;
  Unit image_;
  ArrayFormat stored_;
  bool flips_top_bit_ = false;
  std::optional<double> blank_;  // The value that stands for "undefined".
};

void copy_units(const FitsLayout& layout, std::uint64_t start, std::uint64_t end, OutputFile& to) {
  if (start >= end) return;
  const InputFile from(layout.path);
  if (from.size() != layout.file_bytes) throw IoError("the input has changed since it was read");
  constexpr std::uint64_t kStep = 1 << 20;
  for (; start < end; start += kStep) to.append(from.read_some(start, std::min(kStep, end - start)));
}

Bytes header_for(const Outgoing& outgoing, const Storage& storage, const FitsLayout& layout,
                 bool is_extension) {
  const Shape& shape = outgoing.picture.format.shape;
  std::vector<int> sides{shape.width, shape.height, shape.channels};
  sides.resize(std::max(layout.axes, shape.channels > 1 ? 3 : shape.height > 1 ? 2 : 1), 1);
  FitsCards cards{is_extension ? make_card("XTENSION", "'IMAGE   '") : make_card("SIMPLE", "T"),
                  make_card("BITPIX", std::to_string(storage.bitpix)),
                  make_card("NAXIS", std::to_string(sides.size()))};
  for (std::size_t i = 0; i < sides.size(); ++i)
    cards.push_back(make_card(fmt::format("NAXIS{}", i + 1), std::to_string(sides[i])));
  if (is_extension) {
    cards.push_back(make_card("PCOUNT", "0"));
    cards.push_back(make_card("GCOUNT", "1"));
  } else if (layout.image_end < layout.units_end) {
    cards.push_back(make_card("EXTEND", "T"));
  }
  if (storage.zero != 0) {
    cards.push_back(make_card("BSCALE", "1"));
    cards.push_back(make_card("BZERO", fmt::format("{:.0f}", storage.zero)));
  }
  cards.insert(cards.end(), outgoing.metadata.segments.begin(), outgoing.metadata.segments.end());
  cards.push_back(card_from("END"));
  Bytes header;
  for (const Segment& card : cards) append(header, card.data);
  header.resize(padded(header.size()), ' ');
  return header;
}

}  // namespace

std::unique_ptr<Decoder> open_fits(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<FitsDecoder>(file, options);
}

void write_fits(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  const Storage& storage = *std::ranges::find(kStorages, format.type, &Storage::type);
  const FitsLayout layout = outgoing.metadata.fits ? *outgoing.metadata.fits : FitsLayout();
  const bool is_extension = layout.image_start > 0 && (layout.follows_data || outgoing.options.keep_metadata);
  if (is_extension) copy_units(layout, 0, layout.image_start, file);
  file.append(header_for(outgoing, storage, layout, is_extension));

  const ArrayFormat stored = planes_of(format.shape, number_type(format.type));
  const Array planes =
      converted({stored.packed_as_picture(), outgoing.picture.bytes.data()}, stored, outgoing.pool);
  reverse_rows(planes, format.shape);
  const std::span bytes(data_of(planes.bytes), stored.bytes());
  copy_swapping_bytes(bytes.data(), bytes.size(), size_of(format.type), bytes.data());
  if (storage.zero != 0) flip_top_bits(bytes, size_of(format.type));
  file.append(bytes);
  file.append(Bytes(padded(bytes.size()) - bytes.size()));
  copy_units(layout, layout.image_end, layout.units_end, file);
}

}  // namespace pipeline
