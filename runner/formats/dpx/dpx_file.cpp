#include <algorithm>
#include <array>
#include <utility>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/raw_rows.h"
#include "runner/frame/buffers.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

// Where SMPTE 268M puts the fields that are used here.
constexpr std::size_t kFileBytes = 16;
constexpr std::size_t kWidth = 772;
constexpr std::size_t kHeight = 776;
constexpr std::size_t kSigned = 780;
constexpr std::size_t kReferenceCodes = 784;
constexpr std::size_t kDescriptor = 800;
constexpr std::size_t kTransfer = 801;
constexpr std::size_t kBits = 803;
constexpr std::size_t kPacking = 804;
constexpr std::size_t kEncoding = 806;
constexpr std::size_t kDataOffset = 808;
constexpr std::size_t kRowPadding = 812;
constexpr std::size_t kPlaceInOriginal = 1408;  // An offset, a centre and the original's size.
constexpr std::size_t kBorders = 1620;
constexpr std::size_t kAspect = 1628;
constexpr std::size_t kScannedSize = 1636;
constexpr std::size_t kGenericBytes = 1664;
constexpr std::size_t kHeaderBytes = 2048;

constexpr int kGrey = 6;
constexpr int kRgb = 50;
constexpr int kRgba = 51;
constexpr int kPaddedBelow = 1;
constexpr std::uint8_t kUndefined = 0xff;

ByteOrder order_of(const Bytes& head) { return head[0] == 'S' ? ByteOrder::big : ByteOrder::little; }

std::uint32_t field(const Bytes& head, std::size_t at, int bytes) {
  return static_cast<std::uint32_t>(load_number(&head[at], bytes, order_of(head)));
}

bool has_plain_rows(const Bytes& head, const ImageFormat& format) {
  const std::uint32_t padding = field(head, kRowPadding, 4);
  const int channels = format.shape.channels;
  return field(head, kSigned, 4) != 1 && field(head, kEncoding, 2) == 0 &&
         (padding == 0 || padding == UINT32_MAX) &&
         head[kDescriptor] == (channels == 1   ? kGrey
                               : channels == 3 ? kRgb
                                               : kRgba);
}

// Writers disagree on whether rows are filled to whole words, and OpenImageIO shears the picture when they
// are. The file's size tells. Nothing for rows that need no filling.
std::optional<RowLayout> layout_of_odd_rows(const Bytes& head, const ImageFormat& format,
                                            std::uint64_t file_bytes) {
  // It also loses the samples in a last word that 10-bit RGBA does not fill.
  if (has_plain_rows(head, format) && head[kBits] == 10 && head[kDescriptor] == kRgba &&
      field(head, kPacking, 2) == kPaddedBelow) {
    const RowLayout layout = {.offset = field(head, kDataOffset, 4),
                              .stride = (format.shape.row_samples() + 2) / 3 * 4,
                              .order = order_of(head),
                              .coding = RowCoding::ten_bits};
    return layout.end(format.shape.height) <= file_bytes && format.type == PixelType::uint16
               ? std::optional(layout)
               : std::nullopt;
  }
  const bool has_twelve_bits = head[kBits] == 12 && field(head, kPacking, 2) == kPaddedBelow;
  if (!has_plain_rows(head, format) || format.row_bytes() % 4 == 0 ||
      (head[kBits] != 8 * size_of(format.type) && !has_twelve_bits))
    return std::nullopt;
  RowLayout layout = {.offset = field(head, kDataOffset, 4),
                      .stride = padded_to_words(format.row_bytes()),
                      .order = order_of(head),
                      .coding = has_twelve_bits && format.type == PixelType::uint16 ? RowCoding::twelve_bits
                                                                                    : RowCoding::samples};
  if (layout.end(format.shape.height) > file_bytes) layout.stride = format.row_bytes();
  return layout;
}

// Nothing for the kinds that the fast path does not cover.
std::optional<RowLayout> layout_of(const Bytes& head, const ImageFormat& format) {
  if (!has_plain_rows(head, format) || format.shape.channels == 1) return std::nullopt;
  RowLayout layout = {
      .offset = field(head, kDataOffset, 4), .stride = format.row_bytes(), .order = order_of(head)};
  if (head[kBits] == 10 && head[kDescriptor] == kRgb && field(head, kPacking, 2) == kPaddedBelow &&
      format.type == PixelType::uint16) {
    layout.stride = std::size_t{4} * format.shape.width;
    layout.coding = RowCoding::ten_bits;
    return layout;
  }
  if (head[kBits] == 8 * size_of(format.type) && is_integer(format.type) && layout.stride % 4 == 0)
    return layout;
  return std::nullopt;
}

void read_header(const InputFile& file, Bytes head, const ImageFormat& format, Metadata& metadata) {
  const std::uint64_t data_start = field(head, kDataOffset, 4);
  // No packing takes more room than the samples do in memory, but for rows that are filled to words.
  const auto layout = layout_of(head, format);
  const std::uint64_t stride = layout ? layout->stride : padded_to_words(format.row_bytes());
  note_trailing_data(file, data_start + stride * format.shape.height, metadata.found);
  if (head[kDescriptor] > kGrey + 2 && (head[kDescriptor] < kRgb || head[kDescriptor] > kRgba + 1))
    metadata.found.extras.insert(Extra::color_model);
  if (data_start < kHeaderBytes) {  // OpenImageIO has taken pixels for the film and television fields.
    metadata.attributes.reset();
    for (const char* name : {"attribute TimeCode", "attribute UserData"}) metadata.found.own_tags.erase(name);
  }
  if (data_start < kGenericBytes || head.size() < kGenericBytes) return;

  const std::uint32_t wide = field(head, kAspect, 4);
  const std::uint32_t high = field(head, kAspect + 4, 4);
  if (std::min(wide, high) > 0 && std::max(wide, high) < UINT32_MAX)
    metadata.resolution = Resolution{1.0 * high, 1.0 * wide};
  head.resize(std::min<std::uint64_t>(head.size(), data_start));
  metadata.segments.push_back({"header", std::move(head)});
}

// OpenImageIO makes up or garbles many fields, so a DPX's own are copied over its work.
void copy_fields(const Bytes& source, const Outgoing& outgoing, Bytes& head) {
  const auto copy = [&](std::size_t start, std::size_t end) {
    if (end <= source.size()) std::copy(source.data() + start, source.data() + end, head.data() + start);
  };
  if (order_of(source) != order_of(head)) return;
  copy(36, 660);   // Names, the time and the copyright.
  copy(820, 852);  // The element's description.
  copy(kPlaceInOriginal, kGenericBytes);
  copy(kGenericBytes, kHeaderBytes);  // Film and television.
  if (source[kBits] == head[kBits]) copy(kReferenceCodes, kDescriptor);
  if (!outgoing.options.color_space_changed) copy(kTransfer, kBits);
}

// OpenImageIO drops the low bits, so each sample gets its nearest level in the high ones. Empty for whole
// types.
Picture rounded_to(const Picture& picture, int bits, HostPool& pool) {
  if (bits != 10 && bits != 12) return {};
  Picture rounded = allocate_picture(picture.format, pool);
  const auto* from = reinterpret_cast<const std::uint16_t*>(picture.bytes.data());
  std::transform(from, from + picture.format.shape.samples(),
                 reinterpret_cast<std::uint16_t*>(rounded.bytes.data()), [bits](std::uint32_t sample) {
                   return static_cast<std::uint16_t>(
                       (sample * ((1U << bits) - 1) + UINT16_MAX / 2) / UINT16_MAX << (16 - bits));
                 });
  return rounded;
}

// The transfer and the primaries. All but these few are "user defined".
void state_color(const ColorTag& color, Bytes& head) {
  constexpr std::uint8_t kLinear = 2;
  constexpr std::uint8_t kRec709 = 6;
  head[kTransfer] = color.transfer == kLinearTransfer ? kLinear : (color.transfer == "bt709" ? kRec709 : 0);
  head[kTransfer + 1] = color.primaries == "bt709" ? kRec709 : 0;
}

void complete_header(const Outgoing& outgoing, Bytes& head) {
  const Metadata& metadata = outgoing.metadata;
  if (!metadata.color.space.empty() || metadata.color.icc_profile) state_color(metadata.color, head);
  if (!metadata.segments.empty()) copy_fields(metadata.segments.front().data, outgoing, head);
  if (!metadata.segments.empty() && !outgoing.options.geometry_changed && !metadata.was_turned) return;
  // The picture is its own original now.
  const Shape& shape = outgoing.picture.format.shape;
  const auto put = [&](std::size_t at, std::uint32_t value) {
    store_number(&head[at], 4, order_of(head), value);
  };
  std::fill_n(&head[kPlaceInOriginal], 8, 0);
  std::fill_n(&head[kPlaceInOriginal + 8], 8, kUndefined);
  put(kPlaceInOriginal + 16, shape.width);
  put(kPlaceInOriginal + 20, shape.height);
  std::fill_n(&head[kBorders], 8, kUndefined);
  std::fill_n(&head[kScannedSize], 8, kUndefined);
  const Resolution resolution = metadata.resolution.value_or(Resolution());
  const auto aspect = as_fraction(resolution.y / resolution.x, UINT16_MAX);
  put(kAspect, aspect[0]);
  put(kAspect + 4, aspect[1]);
}

}  // namespace

std::unique_ptr<Decoder> open_dpx(const InputFile& file, const ReadOptions& options) {
  const Bytes head = file.read_some(0, kHeaderBytes);
  if (head.size() < kRowPadding + 8) throw_cut_off();
  auto general = open_general(file, "dpx", options);
  const ImageFormat format = general->format;
  read_header(file, head, format, general->metadata);
  const auto odd_rows = layout_of_odd_rows(head, format, file.size());
  const auto layout = odd_rows ? odd_rows : layout_of(head, format);
  if (!layout) {
    check_plausible(format.shape.width, format.shape.height, file, 8);
    return general;
  }
  auto fast = std::make_unique<RawDecoder>(file, *layout, format);
  if (!options.fast_paths && !odd_rows) return general;
  fast->orientation = general->orientation;
  fast->metadata = std::move(general->metadata);
  return fast;
}

void write_dpx(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  Bytes head = one_pixel_file(outgoing);
  const auto layout = layout_of(head, format);
  const std::uint64_t file_bytes = layout ? layout->end(format.shape.height) : format.bytes();
  if (file_bytes > UINT32_MAX) throw IoError("DPX holds at most 4 GiB; write TIFF instead");
  if (layout) {
    head.resize(layout->offset);
    store_number(&head[kFileBytes], 4, layout->order, file_bytes);
    store_number(&head[kWidth], 4, layout->order, format.shape.width);
    store_number(&head[kHeight], 4, layout->order, format.shape.height);
    write_rows(file, *layout, outgoing.picture);
  } else {
    const Picture rounded = rounded_to(outgoing.picture, head[kBits], outgoing.pool);
    write_general(file, {outgoing.format, rounded.bytes.size() > 0 ? rounded : outgoing.picture,
                         outgoing.metadata, outgoing.options, outgoing.pool, outgoing.warnings});
    head = InputFile(file.path()).read_some(0, kHeaderBytes);
  }
  complete_header(outgoing, head);
  file.write_at(0, head);
}

}  // namespace pipeline
