#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "runner/io/general_route.h"
#include "runner/io/raw_rows.h"

namespace pipeline {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

// Takes the next number off `text`, with the spaces and comments before it and the one space after.
template <typename T>
T take_number(std::string_view& text) {
  const auto skip_to = [&text](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  for (skip_to(text.find_first_not_of(kSpaces)); text.starts_with('#');
       skip_to(text.find_first_not_of(kSpaces))) {
    skip_to(text.find_first_of("\r\n"));
  }
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  skip_to(end - text.data());
  if (text.empty()) throw_cut_off();
  if (error != std::errc() || kSpaces.find(text.front()) == std::string_view::npos) {
    throw IoError("damaged PNM header: a number was expected");
  }
  skip_to(1);
  return value;
}

// A picture in text may have lost the last digit of its last number.
void check_text_is_whole(const InputFile& file, char kind) {
  const Bytes last = file.read_some(file.size() - 1, 1);
  if (kind != '1' && kSpaces.find(text_of(last)) == std::string_view::npos) throw_cut_off();
}

// Stretches samples whose white is not the largest number of their type.
class StretchingDecoder final : public Decoder {
 public:
  StretchingDecoder(std::unique_ptr<Decoder> stored, std::uint32_t white)
      : stored_(std::move(stored)), white_(white) {
    format = stored_->format;
  }

  Picture read(HostPool& pool, bool /*may_stay_encoded*/) override {
    Picture picture = stored_->read(pool, false);
    if (format.type == PixelType::uint8) stretch<std::uint8_t>(picture);
    if (format.type == PixelType::uint16) stretch<std::uint16_t>(picture);
    return picture;
  }

 private:
  template <typename T>
  void stretch(Picture& picture) const {
    for (T& sample : std::span(reinterpret_cast<T*>(picture.bytes.data()), format.shape.samples())) {
      sample =
          (std::min<std::uint32_t>(sample, white_) * std::numeric_limits<T>::max() + white_ / 2) / white_;
    }
  }

  std::unique_ptr<Decoder> stored_;
  std::uint32_t white_;
};

void write_bitmap(OutputFile& file, const Picture& picture) {
  const Shape& shape = picture.format.shape;
  const std::size_t stride = (shape.row_samples() + 7) / 8;
  Bytes bits(stride * shape.height);
  const std::uint8_t* grey = data_of(picture.bytes);
  for (std::size_t row = 0; row < bits.size(); row += stride) {
    for (int x = 0; x < shape.width; ++x) bits[row + x / 8] |= *grey++ < 128 ? 0x80 >> x % 8 : 0;
  }
  file.append(bytes_of(fmt::format("P4\n{} {}\n", shape.width, shape.height)));
  file.append(bits);
}

}  // namespace

std::unique_ptr<Decoder> open_pnm(const InputFile& file, const ReadOptions& options) {
  Bytes head = file.read_some(0, 256);
  if (text_of(head).find('#') != std::string_view::npos) head = file.read_some(0, 1 << 20);
  const char kind = static_cast<char>(head[1]);
  const bool is_float = kind == 'f' || kind == 'F';
  std::string_view text = text_of(head).substr(2);
  const auto width = take_number<std::int64_t>(text);
  const auto height = take_number<std::int64_t>(text);
  check_size(width, height, options);
  check_plausible(width, height, file, 8);
  if (kind <= '3') check_text_is_whole(file, kind);
  if (kind <= '4') return open_general(file, "pnm", options);

  const auto white = take_number<double>(text);  // For floats, only its sign counts: it gives the byte order.
  const PixelType integer_type = white > 255 ? PixelType::uint16 : PixelType::uint8;
  const ImageFormat format = {
      {static_cast<int>(width), static_cast<int>(height), kind == '6' || kind == 'F' ? 3 : 1},
      is_float ? PixelType::float32 : integer_type};
  const RowLayout layout = {.offset = head.size() - text.size(),
                            .stride = format.row_bytes(),
                            .order = white < 0 ? ByteOrder::little : ByteOrder::big,
                            .bottom_up = is_float};
  auto lane = std::make_unique<RawDecoder>(file, layout, format);
  if (format_by_signature(file.read_some(layout.end(format.shape.height), 2)) == "pnm") throw_animated();
  if (is_float) return lane;
  if (!(white >= 1 && white <= 65535)) throw IoError("damaged PNM header: its white is out of range");
  if (white != white_of(format.type))
    return std::make_unique<StretchingDecoder>(std::move(lane), static_cast<std::uint32_t>(white));
  // OpenImageIO 2.5 misreads 16-bit samples, and its releases disagree on which way up floats are.
  if (options.fast_lanes || format.type != PixelType::uint8) return lane;
  return open_general(file, "pnm", options);
}

void write_pnm(OutputFile& file, const Outgoing& outgoing) {
  if (outgoing.format.title == "PBM") {
    write_bitmap(file, outgoing.picture);
    return;
  }
  const ImageFormat& format = outgoing.picture.format;
  const bool is_float = format.type == PixelType::float32;
  const std::string_view kinds = is_float ? "fF" : "56";
  file.append(
      bytes_of(fmt::format("P{}\n{} {}\n{}\n", kinds[format.shape.channels / 3], format.shape.width,
                           format.shape.height, is_float ? "-1.0" : fmt::to_string(white_of(format.type)))));
  write_rows(file,
             {.offset = file.size(),
              .stride = format.row_bytes(),
              .order = is_float ? ByteOrder::little : ByteOrder::big,
              .bottom_up = is_float},
             outgoing.picture);
}

}  // namespace pipeline
