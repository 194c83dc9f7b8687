#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/raw_rows.h"

namespace pipeline {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

void skip_spaces_and_comments(std::string_view& text) {
  const auto skip_to = [&text](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  for (skip_to(text.find_first_not_of(kSpaces)); text.starts_with('#');
       skip_to(text.find_first_not_of(kSpaces))) {
    skip_to(text.find_first_of("\r\n"));
  }
}

// Takes the one space after the number too. Without it, the number may have lost its last digits.
template <typename T>
T take_number(std::string_view& text) {
  skip_spaces_and_comments(text);
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(end - text.data());
  if (text.empty()) throw_cut_off();
  if (error != std::errc() || kSpaces.find(text.front()) == std::string_view::npos) {
    throw IoError("damaged PNM: a number was expected");
  }
  text.remove_prefix(1);
  return value;
}

// Bits need no spaces between them, and 1 is black.
std::uint32_t take_bit(std::string_view& text) {
  skip_spaces_and_comments(text);
  if (text.empty()) throw_cut_off();
  const char digit = text.front();
  if (digit != '0' && digit != '1') throw IoError("damaged PNM: a 0 or a 1 was expected");
  text.remove_prefix(1);
  return digit == '0' ? 255 : 0;
}

class TextDecoder final : public Decoder {
 public:
  TextDecoder(const InputFile& file, std::size_t offset, const ImageFormat& stored, bool holds_bits)
      : file_(file), offset_(offset), holds_bits_(holds_bits) {
    format = stored;
  }

  Picture read(HostPool& pool) override {
    const HostBuffer file = file_.read_all(pool);
    std::string_view text = text_of(view_of(file)).substr(offset_);
    Picture picture = allocate_picture(format, pool);
    const int sample = size_of(format.type);
    const auto largest = static_cast<std::uint32_t>(white_of(format.type));
    for (std::size_t at = 0; at < format.bytes(); at += sample) {
      const std::uint32_t value = holds_bits_ ? take_bit(text) : take_number<std::uint32_t>(text);
      store_number(data_of(picture.bytes) + at, sample, ByteOrder::little, std::min(value, largest));
    }
    skip_spaces_and_comments(text);
    if (!is_padding(bytes_of(text))) metadata.found.extras.insert(Extra::trailing_data);
    return picture;
  }

 private:
  const InputFile& file_;
  std::size_t offset_;
  bool holds_bits_;
};

// Stretches samples whose white is not the largest number of their type.
class StretchingDecoder final : public Decoder {
 public:
  StretchingDecoder(std::unique_ptr<Decoder> stored, std::uint32_t white)
      : stored_(std::move(stored)), white_(white) {
    format = stored_->format;
  }

  Picture read(HostPool& pool) override {
    Picture picture = stored_->read(pool);
    metadata.found.extras.merge(stored_->metadata.found.extras);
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

std::string comments_of(const Metadata& metadata) {
  std::string lines;
  for (const Segment& comment : metadata.segments) lines.append(text_of(comment.data)).append("\n");
  return lines;
}

void write_bitmap(OutputFile& file, const Outgoing& outgoing) {
  const Picture& picture = outgoing.picture;
  const Shape& shape = picture.format.shape;
  const std::size_t stride = (shape.row_samples() + 7) / 8;
  Bytes bits(stride * shape.height);
  const std::uint8_t* grey = data_of(picture.bytes);
  for (std::size_t row = 0; row < bits.size(); row += stride) {
    for (int x = 0; x < shape.width; ++x) bits[row + x / 8] |= *grey++ < 128 ? 0x80 >> x % 8 : 0;
  }
  file.append(
      bytes_of(fmt::format("P4\n{}{} {}\n", comments_of(outgoing.metadata), shape.width, shape.height)));
  file.append(bits);
}

void read_comments(std::string_view header, Metadata& metadata) {
  for (std::size_t at = 0; (at = header.find('#', at)) != std::string_view::npos;) {
    const std::string_view comment = header.substr(at, header.find_first_of("\r\n", at) - at);
    metadata.segments.push_back({"#", {comment.begin(), comment.end()}});
    metadata.found.own_tags.insert("PNM comment");
    at += comment.size();
  }
}

void note_what_follows(const InputFile& file, std::uint64_t end, Metadata& metadata) {
  if (format_by_signature(file.read_some(end, 2)) == "pnm") throw_animated();
  note_trailing_data(file, end, metadata.found);
}

// Leaves what the header says in `metadata`.
std::unique_ptr<Decoder> open_pixels(const InputFile& file, const ReadOptions& options, Metadata& metadata) {
  Bytes head = file.read_some(0, 256);
  if (text_of(head).find('#') != std::string_view::npos) head = file.read_some(0, 1 << 20);
  const char kind = static_cast<char>(head[1]);
  const bool is_float = kind == 'f' || kind == 'F';
  std::string_view text = text_of(head).substr(2);
  const auto width = take_number<std::int64_t>(text);
  const auto height = take_number<std::int64_t>(text);
  check_size(width, height, options);
  check_plausible(width, height, file, 8);
  if (kind == '1' || kind == '4') metadata.bits_per_sample = 1;
  if (kind == '4') {
    read_comments(text_of(head).substr(0, head.size() - text.size()), metadata);
    note_what_follows(file, head.size() - text.size() + (width + 7) / 8 * height, metadata);
    return open_general(file, "pnm", options);
  }

  // For floats only its sign counts: it gives the byte order.
  const double white = kind == '1' ? 255 : take_number<double>(text);
  if (!is_float && !(white >= 1 && white <= 65535)) throw IoError("damaged PNM: its white is out of range");
  const int channels = kind == '3' || kind == '6' || kind == 'F' ? 3 : 1;
  const PixelType integer_type = white > 255 ? PixelType::uint16 : PixelType::uint8;
  const ImageFormat format = {{static_cast<int>(width), static_cast<int>(height), channels},
                              is_float ? PixelType::float32 : integer_type};
  const RowLayout layout = {.offset = head.size() - text.size(),
                            .stride = format.row_bytes(),
                            .order = white < 0 ? ByteOrder::little : ByteOrder::big,
                            .bottom_up = is_float};
  read_comments(text_of(head).substr(0, layout.offset), metadata);
  std::unique_ptr<Decoder> decoder;
  if (kind <= '3') {
    decoder = std::make_unique<TextDecoder>(file, layout.offset, format, kind == '1');
  } else {
    decoder = std::make_unique<RawDecoder>(file, layout, format);
    note_what_follows(file, layout.end(format.shape.height), metadata);
  }
  // OpenImageIO 2.5 misreads 16-bit samples and some text, and its releases disagree on which way up floats
  // are.
  if (!options.fast_paths && !is_float && kind >= '5' && white == 255)
    return open_general(file, "pnm", options);
  if (is_float || white == white_of(format.type)) return decoder;
  return std::make_unique<StretchingDecoder>(std::move(decoder), static_cast<std::uint32_t>(white));
}

}  // namespace

std::unique_ptr<Decoder> open_pnm(const InputFile& file, const ReadOptions& options) {
  Metadata metadata;
  auto decoder = open_pixels(file, options, metadata);
  decoder->metadata = std::move(metadata);
  return decoder;
}

void write_pnm(OutputFile& file, const Outgoing& outgoing) {
  if (outgoing.format.title == "PBM") {
    write_bitmap(file, outgoing);
    return;
  }
  const ImageFormat& format = outgoing.picture.format;
  const bool is_float = format.type == PixelType::float32;
  const std::string_view kinds = is_float ? "fF" : "56";
  file.append(bytes_of(fmt::format(
      "P{}\n{}{} {}\n{}\n", kinds[format.shape.channels / 3], is_float ? "" : comments_of(outgoing.metadata),
      format.shape.width, format.shape.height, is_float ? "-1.0" : fmt::to_string(white_of(format.type)))));
  write_rows(file,
             {.offset = file.size(),
              .stride = format.row_bytes(),
              .order = is_float ? ByteOrder::little : ByteOrder::big,
              .bottom_up = is_float},
             outgoing.picture);
}

}  // namespace pipeline
