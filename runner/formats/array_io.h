#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runner/formats/image_io.h"
#include "runner/frame/array.h"

// The files of volumes and matrices.
namespace pipeline {

// Extensions come without the dot, in any letter case. TIFF is a picture's format first, and is in neither.
bool is_array_extension(std::string_view extension);  // Text too.
bool is_text_extension(std::string_view extension);
bool can_store_numbers(std::string_view extension, NumberType type);

struct ArrayReadOptions {
  std::uint64_t max_elements = ReadOptions().max_pixels;
  std::string variable;  // Of a .mat file.
  // True takes a TIFF as a stack. False takes the third index of a .npy or .mat file as channels.
  std::optional<bool> volume;
  // No volume could be written, so unless `volume` is true, a short third index is taken as channels.
  bool prefers_picture = false;
};

// An open file whose header has been read, so that its memory can be admitted before it is taken.
class ArrayReader {
 public:
  virtual ~ArrayReader() = default;

  // The numbers, in `format` and without the header.
  virtual HostBuffer read_numbers(HostPool& pool) = 0;
  Array read(HostPool& pool);
  // Of each of its volumes.
  FrameDescription description() const;
  Contents contents() const;

  std::string_view title;  // Of the file's format.
  ArrayFormat format;
  std::shared_ptr<ArrayHeader> header;
  Calibration calibration;
  Contents found;  // Its extras and tags.
  Warnings warnings;
};

// Null for a file that is not an array's, and so may be a picture. Throws IoError.
std::unique_ptr<ArrayReader> open_array(const std::filesystem::path& path,
                                        const ArrayReadOptions& options = {});

// NIfTI, NumPy, MATLAB and text number their indices; a TIFF stack or a picture has only x, y and z.
bool has_own_indices(const ArrayHeader* header);

// Whether write_array() takes this extension: an array's, or TIFF's.
bool can_write_array(std::string_view extension);

// The indices, type and scaling in which the file will store `values`, tightly packed. `is_computed` says
// that they have been through float. Throws IoError when the format cannot hold them.
ArrayFormat array_storage_for(const ArrayFormat& values, const ArrayHeader* header, bool is_computed,
                              const WriteOptions& options);

// The scaling with which integers of `type` hold `values`: `old` if it can, none for whole numbers that fit,
// and else one that spans them. `values` are packed floats or doubles.
Scaling scaling_for(const ArrayView& values, NumberType type, const Scaling& old);

// Writes the whole file at `path`, whatever its extension. The array has a type, a scaling and sizes that
// array_storage_for() could give. Every failed write throws IoError.
void write_array(const std::filesystem::path& path, const Array& array, const WriteOptions& options,
                 HostPool& pool, Warnings& warnings);

// False when both are NIfTI files, and they place their voxels differently.
bool have_same_geometry(const ArrayHeader* a, const ArrayHeader* b);

}  // namespace pipeline
