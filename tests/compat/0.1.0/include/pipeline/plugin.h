#pragma once

// All that a plugin needs; it links with nothing of pipeline's. Only numbers, pointers and standard
// exceptions cross between the two, so they may come from different compilers.

#include <cstddef>

struct CUstream_st;  // What a cudaStream_t points to.

#ifdef __CUDACC__
#define PIPELINE_HOST_DEVICE __host__ __device__
#else
#define PIPELINE_HOST_DEVICE
#endif

namespace pipeline::plugin {

// Rises with each change to this file that a built plugin would notice.
inline constexpr int kInterfaceVersion = 1;

// Binds a filter's members to the keys of a config. A member's first value is its default, the bounds are
// inclusive, and a lone value sets the first key. Names are lower-case letters, digits and _.
class Parameters {
 public:
  virtual void flag(const char* name, bool& member, const char* help) = 0;
  virtual void integer(const char* name, int& member, int least, int most, const char* help) = 0;
  virtual void number(const char* name, double& member, double least, double most, const char* help) = 0;
  // A number on the samples' scale, such as 25/255.
  virtual void intensity(const char* name, double& member, double least, double most, const char* help) = 0;
  // `member` is an index into `words`, which ends with a null.
  virtual void choice(const char* name, int& member, const char* const* words, const char* help) = 0;

 protected:
  ~Parameters() = default;
};

struct Position {
  int x, y, z, channel;
};

// Some rows of one image to compute. Samples are floats, packed by channel, then x, y and z, so row
// z * height + y is line y of slice z. The pointers are to the memory of whichever device does the work.
struct Work {
  int width, height, depth, channels;
  int alpha_channel;  // -1 without alpha.

  float* output;
  int first_row, rows;

  const float* input;  // Those rows, and the ones within Filter::reach() of them.
  int input_first_row, input_rows;

  // Of `output`, all of which must be written.
  PIPELINE_HOST_DEVICE std::size_t size() const { return row_size() * rows; }
  PIPELINE_HOST_DEVICE std::size_t row_size() const { return static_cast<std::size_t>(width) * channels; }

  // Of output[index].
  PIPELINE_HOST_DEVICE Position position(std::size_t index) const {
    const int row = first_row + static_cast<int>(index / row_size());
    const std::size_t in_row = index % row_size();
    return {static_cast<int>(in_row / channels), row % height, row / height,
            static_cast<int>(in_row % channels)};
  }

  // An input sample; outside the image, the nearest one inside.
  PIPELINE_HOST_DEVICE float at(int x, int y, int z, int channel) const {
    const int row = within(within(z, depth) * height + within(y, height) - input_first_row, input_rows);
    return input[row * row_size() + static_cast<std::size_t>(within(x, width)) * channels + channel];
  }

  PIPELINE_HOST_DEVICE static int within(int index, int count) {
    if (index < 0) return 0;
    return index < count ? index : count - 1;
  }
};

// A stage that keeps the image's shape. The const functions are called from many threads at once. An
// exception from prepare() is a mistake in the config; one from a run fails that file.
class Filter {
 public:
  static constexpr int kNoCuda = -1;

  virtual ~Filter() = default;

  virtual void declare(Parameters& parameters) = 0;
  // Runs once, after the values are assigned.
  virtual void prepare() {}

  // The farthest that it reads from a sample, on each axis. With any reach, colours come multiplied by alpha.
  virtual int reach() const = 0;
  virtual bool takes_volumes() const { return false; }

  virtual void run_cpu(const Work& work) const = 0;
  // Queues the work on `stream` without waiting, and returns cudaGetLastError().
  virtual int run_cuda(const Work& /*work*/, CUstream_st* /*stream*/) const { return kNoCuda; }
};

class Catalog {
 public:
  // `summary` is one sentence.
  template <typename F>
  void add(const char* name, const char* summary) {
    add_factory(name, summary, []() -> Filter* { return new F(); });
  }

 protected:
  ~Catalog() = default;
  virtual void add_factory(const char* name, const char* summary, Filter* (*create)()) = 0;
};

}  // namespace pipeline::plugin

// Once in a plugin: PIPELINE_PLUGIN(catalog) { catalog.add<MyFilter>("my_filter", "What it does."); }
// The first function is the same in every release, and nothing else is called unless its answer fits.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PIPELINE_PLUGIN(catalog)                                                    \
  extern "C" __attribute__((visibility("default"))) int pipeline_plugin_version() { \
    return pipeline::plugin::kInterfaceVersion;                                     \
  }                                                                                 \
  extern "C" __attribute__((visibility("default"))) void pipeline_plugin_stages(    \
      pipeline::plugin::Catalog& catalog)
// NOLINTEND(bugprone-macro-parentheses)
