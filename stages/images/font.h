#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

struct FT_FaceRec_;
struct FT_LibraryRec_;

namespace pipeline {

// Text in one font, through FreeType. Thread-safe.
class Font {
 public:
  struct Coverage {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> values;
    bool lacks_letters = false;
  };

  // From a font file's bytes; without any, the font in the program. Throws std::runtime_error.
  explicit Font(std::string file = {});

  // Lines of UTF-8, `size` pixels to the em. `alignment` is 0 for the left, 1 for the centre and 2 for the
  // right. Throws StageError.
  Coverage draw(std::string_view text, int size, int alignment) const;

 private:
  std::string file_;
  std::shared_ptr<FT_LibraryRec_> library_;
  std::shared_ptr<FT_FaceRec_> face_;
  mutable std::mutex mutex_;
};

}  // namespace pipeline
