#include "runner/formats/nifti/nifti_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "runner/formats/array_files.h"

namespace pipeline {

// Where a value of nifti1.h and of nifti2.h lies.
struct NiftiHeader::Field {
  struct Place {
    std::size_t offset;
    int bytes;
  };
  std::array<Place, 2> by_version;
  bool is_float = false;
};

const NiftiHeader::Field NiftiHeader::kDim{{{{40, 2}, {16, 8}}}};
const NiftiHeader::Field NiftiHeader::kDatatype{{{{70, 2}, {12, 2}}}};
const NiftiHeader::Field NiftiHeader::kBitpix{{{{72, 2}, {14, 2}}}};
const NiftiHeader::Field NiftiHeader::kPixdim{{{{76, 4}, {104, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kVoxOffset{{{{108, 4}, {168, 8}}}};  // A float in version 1.
const NiftiHeader::Field NiftiHeader::kScaling{{{{112, 4}, {176, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kDisplayRange{{{{124, 4}, {192, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kIntentCode{{{{68, 2}, {504, 4}}}};
const NiftiHeader::Field NiftiHeader::kIntentValues{{{{56, 4}, {80, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kIntentName{{{{328, 16}, {508, 16}}}};
const NiftiHeader::Field NiftiHeader::kDescription{{{{148, 80}, {240, 80}}}};
const NiftiHeader::Field NiftiHeader::kAuxFile{{{{228, 24}, {320, 24}}}};
const NiftiHeader::Field NiftiHeader::kAnalyzeNames{{{{4, 28}, {0, 0}}}};
const NiftiHeader::Field NiftiHeader::kQformCode{{{{252, 2}, {344, 4}}}};
const NiftiHeader::Field NiftiHeader::kSformCode{{{{254, 2}, {348, 4}}}};
const NiftiHeader::Field NiftiHeader::kQuaternion{{{{256, 4}, {352, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kQoffset{{{{268, 4}, {376, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kSrow{{{{280, 4}, {400, 8}}}, true};
const NiftiHeader::Field NiftiHeader::kUnits{{{{123, 1}, {500, 4}}}};

namespace {

using namespace std::string_view_literals;

constexpr std::size_t kSecondVersionBytes = 540;
constexpr std::size_t kExtenderBytes = 4;
constexpr std::size_t kFirstMagicOffset = 344;
constexpr std::size_t kSecondMagicOffset = 4;
constexpr std::string_view kFirstMagic = "n+1\0"sv;
constexpr std::string_view kSecondMagic = "n+2\0\r\n\x1a\n"sv;

const std::map<NumberType, int>& type_codes() {
  using enum NumberType;
  static const std::map<NumberType, int> codes{{uint8, 2},    {int16, 4},    {int32, 8},    {float32, 16},
                                               {float64, 64}, {int8, 256},   {uint16, 512}, {uint32, 768},
                                               {int64, 1024}, {uint64, 1280}};
  return codes;
}

bool holds_at(ByteView bytes, std::size_t offset, std::string_view text) {
  return bytes.size() >= offset && text_of(bytes.subspan(offset)).starts_with(text);
}

bool states_its_size(ByteView head, std::size_t size) {
  return head.size() >= 4 && (load_number(head.data(), 4, ByteOrder::little) == size ||
                              load_number(head.data(), 4, ByteOrder::big) == size);
}

}  // namespace

bool NiftiHeader::has_signature(ByteView head) {
  return (states_its_size(head, kFirstVersionBytes) && holds_at(head, kFirstMagicOffset, kFirstMagic)) ||
         (states_its_size(head, kSecondVersionBytes) && holds_at(head, kSecondMagicOffset, kSecondMagic));
}

std::size_t NiftiHeader::fixed_bytes(ByteView head) {
  for (const std::size_t size : {kFirstVersionBytes, kSecondVersionBytes}) {
    if (states_its_size(head, size)) return size;
  }
  throw IoError("not a NIfTI file");
}

NiftiHeader::NiftiHeader(Bytes fixed)
    : bytes_(std::move(fixed)),
      order_(bytes_.at(0) == 0 ? ByteOrder::big : ByteOrder::little),
      is_second_version_(bytes_.size() == kSecondVersionBytes) {
  if (!has_signature(bytes_))
    throw IoError(
        "is the header of an Analyze or NIfTI pair, which is not supported; save it as one .nii file");
}

NiftiHeader NiftiHeader::blank_for(const ArrayFormat& format) {
  NiftiHeader header;
  const bool is_second = header.is_second_version_ = std::ranges::max(format.sizes()) > INT16_MAX;
  header.bytes_.resize(is_second ? kSecondVersionBytes : kFirstVersionBytes);
  store_number(header.bytes_.data(), 4, header.order_, header.bytes_.size());
  std::ranges::copy(is_second ? kSecondMagic : kFirstMagic,
                    &header.bytes_[is_second ? kSecondMagicOffset : kFirstMagicOffset]);
  for (std::size_t i = 0; i <= kMostIndices; ++i) header.set(kPixdim, 1, i);
  header.set(kScaling, 1);
  header.set_extensions({});
  return header;
}

double NiftiHeader::get(const Field& field, std::size_t index) const {
  const auto [offset, bytes] = field.by_version.at(is_second_version_ ? 1 : 0);
  const std::uint64_t bits = load_number(&bytes_.at(offset + index * bytes), bytes, order_);
  if (!field.is_float && (&field != &kVoxOffset || is_second_version_)) {
    const int unused = 64 - 8 * bytes;
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  }
  return bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

void NiftiHeader::set(const Field& field, double value, std::size_t index) {
  const auto [offset, bytes] = field.by_version.at(is_second_version_ ? 1 : 0);
  auto bits = std::bit_cast<std::uint64_t>(value);
  if (!field.is_float && (&field != &kVoxOffset || is_second_version_)) {
    bits = static_cast<std::uint64_t>(value);
  } else if (bytes == 4) {
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  store_number(&bytes_.at(offset + index * bytes), bytes, order_, bits);
}

void NiftiHeader::clear_text(const Field& field) {
  const auto [offset, bytes] = field.by_version.at(is_second_version_ ? 1 : 0);
  std::fill_n(&bytes_.at(offset), bytes, 0);
}

std::vector<std::uint64_t> NiftiHeader::sizes() const {
  const double count = get(kDim);
  if (count < 1 || count > kMostIndices)
    throw IoError(fmt::format("damaged header: it claims {} indices", count));
  std::vector<std::uint64_t> result;
  for (int i = 1; i <= count; ++i) {
    if (get(kDim, i) < 0) throw IoError(fmt::format("damaged header: it claims a side of {}", get(kDim, i)));
    result.push_back(static_cast<std::uint64_t>(get(kDim, i)));
  }
  return result;
}

NumberType NiftiHeader::type() const {
  const double code = get(kDatatype);
  for (const auto& [type, its_code] : type_codes()) {
    if (code == its_code) return type;
  }
  if (code == 32 || code == 1792 || code == 2048) throw_complex();
  if (code == 128 || code == 2304) throw IoError("holds RGB voxels, which are not supported");
  throw IoError(fmt::format("holds voxels of NIfTI type {}, which is not supported", code));
}

Scaling NiftiHeader::scaling() const {
  const Scaling stated{get(kScaling, 0), get(kScaling, 1)};
  if (stated.slope == 0 || !std::isfinite(stated.slope)) return {};
  if (!std::isfinite(stated.intercept))
    throw IoError("damaged header: its scaling has a slope but no intercept");
  return stated;
}

std::uint64_t NiftiHeader::voxel_offset(bool is_tight) const {
  const double offset = get(kVoxOffset);
  const std::uint64_t earliest = fixed_bytes(bytes_) + kExtenderBytes;
  // Older writers state the fixed part's size or nothing, with or without the bytes that announce extensions.
  if (offset == 0 || offset == static_cast<double>(fixed_bytes(bytes_)))
    return is_tight ? fixed_bytes(bytes_) : earliest;
  if (offset >= static_cast<double>(earliest) && offset <= INT32_MAX)
    return static_cast<std::uint64_t>(offset);
  throw IoError(fmt::format("damaged header: its voxels would start at byte {}", offset));
}

void NiftiHeader::set_extensions(ByteView extensions) {
  bytes_.resize(fixed_bytes(bytes_));
  append(bytes_, extensions);
  if (extensions.empty()) bytes_.resize(bytes_.size() + kExtenderBytes);
  set(kVoxOffset, static_cast<double>(bytes_.size()));
}

void NiftiHeader::set_format(const ArrayFormat& format) {
  if (!is_second_version_ && std::ranges::max(format.sizes()) > INT16_MAX) {
    throw IoError(fmt::format("the input is NIfTI-1, whose sides end at 32767, and this is {}; write .npy",
                              describe(format)));
  }
  const double indices_before = get(kDim);
  set(kDim, static_cast<double>(format.dimensions.size()));
  for (std::size_t i = 1; i <= kMostIndices; ++i) {
    const bool is_used = i <= format.dimensions.size();
    set(kDim, is_used ? static_cast<double>(format.dimensions[i - 1].size) : 1, i);
    if (is_used && static_cast<double>(i) > indices_before) set(kPixdim, 1, i);
  }
  set(kDatatype, type_codes().at(format.type));
  set(kBitpix, 8 * size_of(format.type));
  if (format.scaling != scaling()) {
    set(kScaling, format.scaling.slope, 0);
    set(kScaling, format.scaling.intercept, 1);
  }
}

NiftiHeader::Affine NiftiHeader::qform() const {
  const double b = get(kQuaternion, 0);
  const double c = get(kQuaternion, 1);
  const double d = get(kQuaternion, 2);
  const double a = std::sqrt(std::max(0.0, 1 - b * b - c * c - d * d));
  Affine affine{{{a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)},
                 {2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)},
                 {2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c}}};
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = 0; column < 3; ++column)
      affine[row][column] *= std::abs(get(kPixdim, column + 1));
    if (get(kPixdim, 0) < 0) affine[row][2] *= -1;
    affine[row][3] = get(kQoffset, row);
  }
  return affine;
}

NiftiHeader::Affine NiftiHeader::sform() const {
  Affine affine{};
  for (std::size_t i = 0; i < 12; ++i) affine[i / 4][i % 4] = get(kSrow, i);
  return affine;
}

Calibration NiftiHeader::calibration() const {
  // Three bits give the unit of length, and the next three that of time.
  constexpr std::array<const char*, 8> kLengths{"", "m", "mm", "um", "", "", "", ""};
  constexpr std::array<double, 8> kSeconds{0, 1, 1e-3, 1e-6};
  const auto units = static_cast<int>(get(kUnits));
  const std::size_t indices = sizes().size();
  Calibration calibration{.unit = kLengths.at(units & 7)};
  for (std::size_t i = 0; i < std::min<std::size_t>(indices, 3); ++i)
    calibration.spacing.at(i) = std::abs(get(kPixdim, i + 1));
  if (indices > 3) calibration.interval = get(kPixdim, 4) * kSeconds.at(units >> 3 & 7);
  return calibration;
}

bool NiftiHeader::has_position() const { return get(kQformCode) > 0 || get(kSformCode) > 0; }

void NiftiHeader::list_tags(Contents& found) const {
  std::set<std::string>& names = found.own_tags;
  const bool has_size =
      std::ranges::any_of(calibration().spacing, [](double step) { return step != 0 && step != 1; });
  if (has_position() || has_size) found.extras.insert(Extra::resolution);
  if (bytes_.at(fixed_bytes(bytes_)) != 0) names.insert("NIfTI extensions");
  if (bytes_.at(kDescription.by_version.at(is_second_version_ ? 1 : 0).offset) != 0)
    names.insert("description");
}

bool NiftiHeader::has_same_geometry(const NiftiHeader& other) const {
  // As nibabel picks it.
  const auto affine_of = [](const NiftiHeader& header) {
    if (header.has_position()) return header.get(kSformCode) > 0 ? header.sform() : header.qform();
    Affine spacing{};
    for (std::size_t i = 0; i < 3; ++i) spacing[i][i] = header.get(kPixdim, i + 1);
    return spacing;
  };
  const Affine mine = affine_of(*this);
  const Affine theirs = affine_of(other);
  for (std::size_t row = 0; row < 3; ++row) {
    const double allowed = 1e-3 * std::hypot(mine[row][0], mine[row][1], mine[row][2]);  // Of a voxel.
    for (std::size_t column = 0; column < 4; ++column) {
      if (std::abs(mine[row][column] - theirs[row][column]) > allowed) return false;
    }
  }
  return true;
}

void NiftiHeader::follow(const PixelMap& map) {
  // Indices name the centres of voxels.
  const PixelMap::Point first = map.to_input({0.5, 0.5});
  const std::array indices{first.x - 0.5, first.y - 0.5, map.first_slice};
  const auto moved = [&](const std::array<double, 4>& row) {
    return row[0] * indices[0] + row[1] * indices[1] + row[2] * indices[2] + row[3];
  };
  for (std::size_t row = 0; row < 3; ++row) {
    if (get(kQformCode) > 0) set(kQoffset, moved(qform()[row]), row);
    if (get(kSformCode) > 0) set(kSrow, moved(sform()[row]), 4 * row + 3);
  }
  if (map.is_shift()) return;
  for (std::size_t row = 0; row < 3 && get(kSformCode) > 0; ++row) {
    set(kSrow, get(kSrow, 4 * row) * map.across.x, 4 * row);
    set(kSrow, get(kSrow, 4 * row + 1) * map.down.y, 4 * row + 1);
  }
  const PixelMap::Point size = map.pixel_size({get(kPixdim, 1), get(kPixdim, 2)});
  set(kPixdim, size.x, 1);
  set(kPixdim, size.y, 2);
}

void NiftiHeader::forget_position() {
  set(kQformCode, 0);
  set(kSformCode, 0);
}

void NiftiHeader::forget_meaning() {
  for (std::size_t i = 0; i < 2; ++i) set(kDisplayRange, 0, i);
  for (std::size_t i = 0; i < 3; ++i) set(kIntentValues, 0, i);
  set(kIntentCode, 0);
  clear_text(kIntentName);
}

void NiftiHeader::strip() {
  for (const Field* text : {&kDescription, &kAuxFile, &kAnalyzeNames}) clear_text(*text);
  set_extensions({});
}

}  // namespace pipeline
