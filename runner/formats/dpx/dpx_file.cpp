#include <utility>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/raw_rows.h"

namespace pipeline {
namespace {

// Where SMPTE 268M puts the fields that are used here.
constexpr std::size_t kFileBytes = 16;
constexpr std::size_t kWidth = 772;
constexpr std::size_t kHeight = 776;
constexpr std::size_t kSigned = 780;
constexpr std::size_t kDescriptor = 800;
constexpr std::size_t kBits = 803;
constexpr std::size_t kPacking = 804;
constexpr std::size_t kEncoding = 806;
constexpr std::size_t kDataOffset = 808;
constexpr std::size_t kRowPadding = 812;
constexpr std::size_t kHeaderBytes = 820;

constexpr int kRgb = 50;
constexpr int kRgba = 51;
constexpr int kPaddedBelow = 1;

ByteOrder order_of(const Bytes& head) { return head[0] == 'S' ? ByteOrder::big : ByteOrder::little; }

std::uint32_t field(const Bytes& head, std::size_t at, int bytes) {
  return static_cast<std::uint32_t>(load_number(&head[at], bytes, order_of(head)));
}

// Nothing for the kinds that the fast path does not cover.
std::optional<RowLayout> layout_of(const Bytes& head, const ImageFormat& format) {
  const std::uint32_t padding = field(head, kRowPadding, 4);
  const bool is_plain = field(head, kSigned, 4) != 1 && field(head, kEncoding, 2) == 0 &&
                        (padding == 0 || padding == UINT32_MAX) &&
                        ((head[kDescriptor] == kRgb && format.shape.channels == 3) ||
                         (head[kDescriptor] == kRgba && format.shape.channels == 4));
  if (!is_plain) return std::nullopt;
  RowLayout layout = {
      .offset = field(head, kDataOffset, 4), .stride = format.row_bytes(), .order = order_of(head)};
  if (head[kBits] == 10 && head[kDescriptor] == kRgb && field(head, kPacking, 2) == kPaddedBelow &&
      format.type == PixelType::uint16) {
    layout.stride = std::size_t{4} * format.shape.width;
    layout.coding = RowCoding::ten_bits;
    return layout;
  }
  // Writers disagree on whether rows are filled to whole words.
  if (head[kBits] == 8 * size_of(format.type) && is_integer(format.type) && layout.stride % 4 == 0)
    return layout;
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Decoder> open_dpx(const InputFile& file, const ReadOptions& options) {
  const Bytes head = file.read_some(0, kHeaderBytes);
  if (head.size() < kHeaderBytes) throw_cut_off();
  auto general = open_general(file, "dpx", options);
  const ImageFormat format = general->format;
  const auto layout = layout_of(head, format);
  if (!layout) {
    check_plausible(format.shape.width, format.shape.height, file, 8);
    return general;
  }
  auto fast = std::make_unique<RawDecoder>(file, *layout, format);
  if (!options.fast_paths) return general;
  fast->orientation = general->orientation;
  fast->extras = general->extras;
  fast->metadata = std::move(general->metadata);
  return fast;
}

void write_dpx(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  Bytes head = one_pixel_file(outgoing);
  const auto layout = layout_of(head, format);
  const std::uint64_t file_bytes = layout ? layout->end(format.shape.height) : format.bytes();
  if (file_bytes > UINT32_MAX) throw IoError("DPX holds at most 4 GiB; write TIFF instead");
  if (!layout) {
    write_general(file, outgoing);
    return;
  }
  head.resize(layout->offset);
  store_number(&head[kFileBytes], 4, layout->order, file_bytes);
  store_number(&head[kWidth], 4, layout->order, format.shape.width);
  store_number(&head[kHeight], 4, layout->order, format.shape.height);
  file.append(head);
  write_rows(file, *layout, outgoing.picture);
}

}  // namespace pipeline
