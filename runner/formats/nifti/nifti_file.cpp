#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/deflate/input_stream.h"
#include "runner/formats/row_edits.h"

namespace pipeline {
namespace {

class NiftiReader final : public ArrayReader {
 public:
  NiftiReader(const std::filesystem::path& path, const ArrayReadOptions& options)
      : file_(path), input_(file_, 0, file_.size(), text_of(file_.read_some(0, 2)) == "\x1f\x8b") {
    Bytes fixed(4);
    input_.read(fixed);
    fixed.resize(NiftiHeader::fixed_bytes(fixed));
    input_.read(std::span(fixed).subspan(4));
    NiftiHeader nifti(fixed);
    format = checked_format(nifti.sizes(), {Axis::x, Axis::y, Axis::z}, nifti.type(), options)
                 .packed(IndexOrder::first_fastest);
    format.scaling = nifti.scaling();
    const std::uint64_t offset = nifti.voxel_offset(ends_after(fixed.size() + format.bytes()));
    if (offset + format.bytes() > input_.most_bytes()) throw_cut_off();
    Bytes extensions(offset - fixed.size());
    input_.read(extensions);
    nifti.set_extensions(extensions);
    order_ = nifti.order();
    nifti.list_tags(found);
    calibration = nifti.calibration();
    header = std::make_shared<ArrayHeader>(ArrayHeader{std::move(nifti)});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    HostBuffer numbers = pool.allocate(format.bytes());
    input_.read({data_of(numbers), numbers.size()});
    if (input_.finish()) found.extras.insert(Extra::trailing_data);
    if (order_ == ByteOrder::big) swap_bytes(format, numbers);
    return numbers;
  }

 private:
  // A gzip file closes with its length, less multiples of 2^32.
  bool ends_after(std::uint64_t bytes) const {
    if (text_of(file_.read_some(0, 2)) != "\x1f\x8b") return file_.size() == bytes;
    return load_number(file_.read_some(file_.size() - 4, 4).data(), 4, ByteOrder::little) ==
           (bytes & UINT32_MAX);
  }

  InputFile file_;
  InputStream input_;
  ByteOrder order_ = ByteOrder::little;
};

void follow_geometry(NiftiHeader& header, const OutgoingArray& outgoing) {
  if (!outgoing.options.geometry_changed) return;
  const PixelMap& map = outgoing.options.pixel_map;
  // To follow a flip or a turn would undo it in every viewer.
  if (!map.keeps_axes() && header.has_position()) {
    report_losses({"a stage turned or mirrored the voxels, so qform and sform are marked unknown"},
                  outgoing.options, outgoing.warnings);
    header.forget_position();
  }
  header.follow(map);
}

NiftiHeader header_for(const OutgoingArray& outgoing) {
  const auto* source = outgoing.source_header<NiftiHeader>();
  NiftiHeader header = source != nullptr ? *source : NiftiHeader::blank_for(outgoing.array.format);
  if (source != nullptr) follow_geometry(header, outgoing);
  const bool is_side = !outgoing.options.side.empty();
  if (is_side) header.forget_meaning();
  if (is_side || !outgoing.options.keep_metadata) header.strip();
  header.set_format(outgoing.array.format);
  return header;
}

}  // namespace

std::unique_ptr<ArrayReader> open_nifti(const std::filesystem::path& path, const ArrayReadOptions& options) {
  return std::make_unique<NiftiReader>(path, options);
}

void write_nifti(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  const NiftiHeader header = header_for(outgoing);
  const ByteView voxels = outgoing.bytes();
  const HostBuffer whole = outgoing.pool.allocate(header.bytes().size() + voxels.size());
  std::uint8_t* const start = std::ranges::copy(header.bytes(), data_of(whole)).out;
  if (const int bytes = size_of(outgoing.array.format.type); header.order() == ByteOrder::big && bytes > 1) {
    copy_swapping_bytes(voxels.data(), voxels.size(), bytes, start);
  } else {
    std::ranges::copy(voxels, start);
  }
  OutputFile file(path);
  if (to_lower(outgoing.options.extension).ends_with(".gz")) {
    file.append(view_of(gzip(view_of(whole), outgoing.options.compression, outgoing.pool)));
  } else {
    file.append(view_of(whole));
  }
  file.close();
}

}  // namespace pipeline
