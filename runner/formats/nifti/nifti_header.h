#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/formats/contents.h"
#include "runner/frame/description.h"
#include "stages/core/pixel_map.h"

namespace pipeline {

// Everything before the voxels of a NIfTI-1 or -2 file, extensions too. It stays in the file's own bytes, so
// that what is not edited is kept exactly.
class NiftiHeader {
 public:
  static constexpr std::size_t kFirstVersionBytes = 348;
  static constexpr std::size_t kMostIndices = 7;

  static bool has_signature(ByteView head);
  // The size of the fixed part, from a file's first four bytes. Throws IoError.
  static std::size_t fixed_bytes(ByteView head);

  // From the fixed part. Throws IoError.
  explicit NiftiHeader(Bytes fixed);
  // With voxels of size 1 and no position: version 1, unless a side is too long for it.
  static NiftiHeader blank_for(const ArrayFormat& format);

  // These throw IoError for values that make no sense.
  std::vector<std::uint64_t> sizes() const;
  NumberType type() const;
  Scaling scaling() const;
  // `is_tight` says that the file has just room for the fixed part and the voxels.
  std::uint64_t voxel_offset(bool is_tight) const;

  ByteOrder order() const { return order_; }
  const Bytes& bytes() const { return bytes_; }
  // What lies between the fixed part and the voxels.
  void set_extensions(ByteView extensions);
  void set_format(const ArrayFormat& format);

  Calibration calibration() const;
  bool has_position() const;
  void list_tags(Contents& found) const;
  // Whether the voxels have the same size and position, to within float rounding.
  bool has_same_geometry(const NiftiHeader& other) const;
  // Gives the voxels the size, and unless they were turned the position, of those that they were made from.
  void follow(const PixelMap& map);
  void forget_position();
  // For values of another kind than the file's: the display range and the intent.
  void forget_meaning();
  // The extensions and the free text.
  void strip();

 private:
  struct Field;
  using Affine = std::array<std::array<double, 4>, 3>;

  NiftiHeader() = default;
  double get(const Field& field, std::size_t index = 0) const;
  void set(const Field& field, double value, std::size_t index = 0);
  void clear_text(const Field& field);
  Affine qform() const;
  Affine sform() const;

  static const Field kDim, kDatatype, kBitpix, kPixdim, kVoxOffset, kScaling, kDisplayRange, kIntentCode,
      kIntentValues, kIntentName, kDescription, kAuxFile, kAnalyzeNames, kQformCode, kSformCode, kQuaternion,
      kQoffset, kSrow, kUnits;

  Bytes bytes_;
  ByteOrder order_ = ByteOrder::little;
  bool is_second_version_ = false;
};

}  // namespace pipeline
