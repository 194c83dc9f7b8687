#include <sys/resource.h>

#include <csignal>
#include <optional>
#include <vector>

#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {
namespace {

std::vector<std::string> writable_extensions() {
  std::vector<std::string> extensions = {"png", "jpg", "tif",  "exr", "bmp",  "ppm",  "pfm",  "pbm",
                                         "dpx", "tga", "webp", "gif", "hdr",  "jp2",  "heic", "avif",
                                         "sgi", "rla", "iff",  "ico", "fits", "zfile"};
  std::erase_if(extensions, [](const std::string& extension) { return !can_write_extension(extension); });
  return extensions;
}

Picture picture_for(const std::string& extension) {
  const bool is_grey = extension == "pbm" || extension == "fits" || extension == "zfile";
  const ImageFormat format =
      storage_for(format_of(96, 64, is_grey ? 1 : 3), nullptr, {.extension = extension});
  Picture picture = make_picture(format, Content::photo);
  // Keeps floats finite and positive.
  for (std::size_t i = size_of(format.type) - 1; !is_integer(format.type) && i < format.bytes();
       i += size_of(format.type)) {
    data_of(picture.bytes)[i] = 0x3b;
  }
  return picture;
}

std::optional<Picture> try_read(const ScratchFile& file, const ReadOptions& options = {}) {
  try {
    return file.read(options);
  } catch (const IoError&) {
    return std::nullopt;
  }
}

class FileSizeLimit {
 public:
  explicit FileSizeLimit(std::size_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit = {bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    (void)std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  void (*handler_)(int);
};

}  // namespace

TEST_CASE("a file of any format that is cut off fails, unless it still has all its pixels") {
  configure_io(1);
  for (const std::string& extension : writable_extensions()) {
    for (const Compression compression : {Compression::fast, Compression::none}) {
      INFO(extension << ", compression " << static_cast<int>(compression));
      const ScratchFile file(extension);
      file.write(picture_for(extension), {.compression = compression});
      const Picture whole = file.read();
      const Bytes bytes = file.bytes();
      std::vector<std::size_t> lengths = {0, 1, 2, 7, 20, 60};
      for (std::size_t i = 1; i < 16; ++i) lengths.push_back(bytes.size() * i / 16);
      for (const std::size_t missing : {1, 2, 5, 13, 40}) lengths.push_back(bytes.size() - missing);
      for (const std::size_t length : lengths) {
        INFO(length << " of " << bytes.size() << " bytes");
        file.set_bytes(ByteView(bytes).first(length));
        const auto fast = try_read(file);
        CHECK((!fast || same_pixels(*fast, whole)));
        CHECK(fast.has_value() == try_read(file, {.fast_paths = false}).has_value());
      }
    }
  }
}

TEST_CASE("a write of any format that meets the file-size limit fails") {
  for (const std::string& extension : writable_extensions()) {
    INFO(extension);
    const Picture picture = picture_for(extension);
    const ScratchFile file(extension);
    file.write(picture);
    const std::size_t bytes = file.bytes().size();
    for (const std::size_t room : {std::size_t{0}, bytes / 2, bytes - 1}) {
      INFO(room << " of " << bytes << " bytes");
      bool failed = false;
      try {
        const FileSizeLimit limit(room);
        file.write(picture);
      } catch (const IoError&) {
        failed = true;
      }
      CHECK(failed);
    }
  }
}

}  // namespace pipeline::test
