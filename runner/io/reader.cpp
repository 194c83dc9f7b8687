#include <fmt/format.h>

#include <utility>

#include "runner/io/general_route.h"
#include "runner/io/image_io.h"
#include "runner/io/pixel_edits.h"

namespace pipeline {
namespace {

std::string_view identify(const InputFile& file) {
  if (file.size() == 0) throw IoError("the file is empty");
  const std::string extension = lower_case(file.path().extension().string());
  const std::string_view by_name =
      format_by_extension(std::string_view(extension).substr(extension.empty() ? 0 : 1));
  const std::string_view by_content = format_by_signature(file.read_some(0, 32));
  // Camera raw files start as TIFF or HEIF do, with a preview where the picture would be.
  if (by_name == "raw" && (by_content == "tiff" || by_content == "heif")) return by_name;
  if (!by_content.empty()) return by_content;
  if (by_name.empty() || always_has_signature(by_name)) throw IoError("not a picture in any known format");
  return by_name;
}

void check_size(const Window& window, const ReadOptions& options) {
  if (window.width < 1 || window.height < 1) throw IoError("holds no pixels");
  const std::uint64_t pixels = static_cast<std::uint64_t>(window.width) * window.height;
  if (pixels > options.max_pixels) {
    throw IoError(
        fmt::format("claims {}x{} pixels, more than the limit of {}; raise limits.pixels if that is true",
                    window.width, window.height, options.max_pixels));
  }
}

void report_non_finite(Picture& picture, bool replace, Warnings& warnings) {
  const NonFinite found = find_non_finite(picture, replace);
  if (found.nans + found.infinities == 0) return;
  warnings.push_back(fmt::format("{} samples are not finite ({} NaN, {} infinite){}",
                                 found.nans + found.infinities, found.nans, found.infinities,
                                 replace ? "; NaN is read as 0 and infinity as 65504" : ""));
}

class FileReader final : public ImageReader {
 public:
  FileReader(const std::filesystem::path& path, const ReadOptions& options)
      : options_(options),
        file_(path),
        general_(file_, identify(file_)),
        metadata_(std::make_shared<Metadata>(general_.metadata())),
        orientation_(general_.orientation()),
        format_(general_.format()) {
    const Window& data = metadata_->data_window;
    const Window& display = metadata_->display_window;
    check_size(data, options);
    check_size(display, options);
    if (options.display_window_only && data != display) {
      cut_ = Window{display.x - data.x, display.y - data.y, display.width, display.height};
      metadata_->data_window = display;
    }
    if (orientation_ != 1) mark_upright(*metadata_, orientation_);
    format_.shape.width = data.width;
    format_.shape.height = data.height;
  }

  const ImageFormat& format() const override { return format_; }
  std::shared_ptr<const Metadata> metadata() const override { return metadata_; }

  Picture read(HostPool& pool, Warnings& warnings) override {
    Picture picture = general_.read(pool);
    warnings.insert(warnings.end(), general_.warnings().begin(), general_.warnings().end());
    if (cut_) picture = cut_window(picture, *cut_, pool);
    if (orientation_ != 1) picture = turn_upright(picture, orientation_, pool);
    report_non_finite(picture, options_.finite_only, warnings);
    return picture;
  }

 private:
  ReadOptions options_;
  InputFile file_;
  GeneralReader general_;
  std::shared_ptr<Metadata> metadata_;
  int orientation_;
  ImageFormat format_;
  std::optional<Window> cut_;
};

}  // namespace

std::unique_ptr<ImageReader> open_image(const std::filesystem::path& path, const ReadOptions& options) {
  return std::make_unique<FileReader>(path, options);
}

}  // namespace pipeline
