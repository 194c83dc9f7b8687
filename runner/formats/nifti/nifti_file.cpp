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
    if (nifti.voxel_offset() + format.bytes() > input_.most_bytes()) throw_cut_off();
    Bytes extensions(nifti.voxel_offset() - fixed.size());
    input_.read(extensions);
    nifti.set_extensions(extensions);
    order_ = nifti.order();
    calibration = nifti.calibration();
    header = std::make_shared<ArrayHeader>(ArrayHeader{std::move(nifti)});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    HostBuffer numbers = pool.allocate(format.bytes());
    input_.read({data_of(numbers), numbers.size()});
    if (input_.finish()) extras.insert(Extra::trailing_data);
    if (order_ == ByteOrder::big) swap_bytes(format, numbers);
    return numbers;
  }

 private:
  InputFile file_;
  InputStream input_;
  ByteOrder order_ = ByteOrder::little;
};

void follow_geometry(NiftiHeader& header, const OutgoingArray& outgoing) {
  if (!outgoing.options.geometry_changed) return;
  if (!outgoing.options.only_trimmed) {
    outgoing.warnings.emplace_back(
        header.has_position()
            ? "a stage moved the voxels, so qform and sform are marked unknown; the voxel size is the input's"
            : "a stage moved the voxels, and the voxel size is still the input's");
    return header.forget_position();
  }
  // Each result lies at the centre of its window.
  const std::vector<std::uint64_t> before = header.sizes();
  std::array<double, 3> first{};
  for (std::size_t i = 0; i < std::min(first.size(), before.size()); ++i) {
    const std::size_t after = outgoing.array.format.size_along(static_cast<Axis>(i));
    first.at(i) = (static_cast<double>(before[i]) - static_cast<double>(after)) / 2;
  }
  header.move_origin(first);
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
