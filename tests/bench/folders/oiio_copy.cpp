// What a program gets from OpenImageIO with its default settings: each file read and written, one per thread.

#include <OpenImageIO/imageio.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;

bool copy(const fs::path& from, const fs::path& to, OIIO::TypeDesc type) {
  const auto input = OIIO::ImageInput::open(from.string());
  const auto output = OIIO::ImageOutput::create(to.string());
  if (!input || !output) return false;
  const OIIO::ImageSpec spec(input->spec().width, input->spec().height, input->spec().nchannels, type);
  thread_local std::vector<char> pixels;
  pixels.resize(spec.image_bytes());
  const bool done = input->read_image(0, 0, 0, spec.nchannels, type, pixels.data()) &&
                    output->open(to.string(), spec) && output->write_image(type, pixels.data()) &&
                    output->close();
  (void)output->geterror();
  return done;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 4) {
    std::fputs("usage: oiio_copy INPUT_FOLDER OUTPUT_FOLDER EXTENSION THREADS\n", stderr);
    return 2;
  }
  const std::vector<fs::path> files(fs::directory_iterator(arguments[0]), {});
  const OIIO::TypeDesc type = arguments[2] == "exr" ? OIIO::TypeHalf : OIIO::TypeUInt8;
  std::atomic<std::size_t> next = 0;
  std::atomic<int> failures = 0;
  std::vector<std::thread> threads(std::stoul(arguments[3]));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (std::size_t i = next++; i < files.size(); i = next++) {
        if (files[i].filename().string().starts_with('.')) continue;
        if (!copy(files[i], arguments[1] / files[i].filename().replace_extension(arguments[2]), type))
          ++failures;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return failures == 0 ? 0 : 1;
}
