#pragma once

// Runs a chain of filters on files or on images in memory. Nothing here prints or exits.
// Later releases add members at the end of the structs, so fill them by name.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pipeline/array.h"
#include "pipeline/image.h"

namespace pipeline {
inline namespace v1 {

// Of the library that is loaded, such as "0.1.0".
std::string version();

// Its message is the one that the program prints.
class Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    usage,   // A mistake in the config or the call. Nothing was written.
    failed,  // The image does not suit a stage, or the system refused something.
    memory,
    device,  // A CUDA fault. The process cannot use that card again.
    cancelled,
  };

  Error(Kind kind, const std::string& message);
  ~Error() override;
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// A parameter of a stage. Text is read as in a config, so "auto" and "25/255" work, and so does a
// kernel for volumes, "[[[1]], [[2]], [[1]]]". An argument without a name sets the first parameter, and must
// be the only one.
struct Argument {
  using List = std::vector<double>;
  using Rows = std::vector<List>;
  using Content = std::variant<bool, double, std::string, List, Rows>;

  Argument(std::string key, Content content) : name(std::move(key)), value(std::move(content)) {}
  Argument(std::string key, int number) : Argument(std::move(key), Content(static_cast<double>(number))) {}
  // Without these two, a fraction or a flag would be taken for an int.
  Argument(std::string key, double number) : Argument(std::move(key), Content(number)) {}
  Argument(std::string key, bool flag) : Argument(std::move(key), Content(flag)) {}
  Argument(std::string key, const char* text) : Argument(std::move(key), Content(std::string(text))) {}

  std::string name;
  Content value;
};

// The program's flags of the same names. Each beats the config; one that is empty or 0 leaves it alone.
struct LoadOptions {
  std::string device = {};  // "auto", "cpu", "cuda", "cuda:0,1"
  int threads = 0;
  std::size_t memory = 0;                             // In bytes.
  std::map<std::string, std::string> variables = {};  // --set
  std::map<std::string, std::string> limits = {};
  std::vector<std::string> plugins = {};
};

// Counts files; the frames of a video while one is in hand; or the frames of a run in memory.
struct RunProgress {
  std::size_t finished = 0;
  std::size_t total = 0;
  bool in_video = false;
};

struct RunControl {
  // Called on the caller's thread: ten times a second, and at the end. What it throws ends the run and is
  // thrown on.
  std::function<void(const RunProgress&)> on_progress = {};
  std::stop_token stop = {};
};

struct ImageOptions {
  bool wants_image = true;
  std::vector<std::string> side_outputs = {};  // From Pipeline::side_outputs(); they need no path.
  std::optional<SampleType> type = {};         // Of the image. Default: the config's, else the input's.
  std::string name = {};                       // Random numbers are those of a file with this name.
};

struct ImageResult {
  Image image;                                // Empty unless it was wanted.
  std::map<std::string, Image> side_outputs;  // Always float32.
  std::vector<std::string> warnings;
};

// The program's flags of the same names.
struct BatchOptions {
  std::vector<std::string> inputs = {};
  std::string output = {};
  std::string frames = {};
  bool recursive = false;
  bool force = false;
  bool in_place = false;
  bool fail_fast = false;
  int shard_index = 0;
  int shard_count = 1;
};

struct FileReport {
  enum class Status : std::uint8_t { left, done, up_to_date, failed };

  std::string input;
  std::vector<std::string> outputs;
  Status status = Status::left;
  std::string error;
  std::vector<std::string> warnings;
};

struct BatchReport {
  std::vector<FileReport> files;
  std::vector<std::string> missing;  // A message for each input that lacks frames of the range.
  std::vector<std::string> notes;

  std::size_t count(FileReport::Status status) const;
  // No file failed or is left, and no frame is missing.
  bool is_complete() const;
};

// A validated chain and the devices that it runs on. Keep it between runs: starting CUDA takes a while.
// Pipelines with the same `run` settings share the devices. Several threads may run one at once. Every
// failure throws Error.
class Pipeline {
 public:
  static Pipeline from_file(const std::string& path, const LoadOptions& options = {});
  // Paths in the text start from the working folder.
  static Pipeline from_text(const std::string& yaml, const LoadOptions& options = {});
  static Pipeline from_stage(const std::string& name, const std::vector<Argument>& arguments = {},
                             const LoadOptions& options = {});
  static Pipeline from_file(const std::string& path, const LoadOptions& options, const NamedImages& images);
  static Pipeline from_text(const std::string& yaml, const LoadOptions& options, const NamedImages& images);
  static Pipeline from_stage(const std::string& name, const std::vector<Argument>& arguments,
                             const LoadOptions& options, const NamedImages& images);

  // Such as "cpu (AVX2)".
  std::string device() const;
  // The config, or a file that a stage has loaded, is no longer as it was.
  bool files_have_changed() const;
  // In the chain's order. Where two stages have one of the same name, it means the later stage's.
  std::vector<std::string> side_outputs() const;
  // The last stage leaves the image as it is, so its side outputs are the point of a run.
  bool only_observes() const;

  // Reads and writes no file: the config's input, output path and `save` steps are left out.
  ImageResult run(const ImageLayout& layout, std::span<const std::byte> samples,
                  const ImageOptions& options = {}, const RunControl& control = {}) const;

  // Likewise, for each frame of an array. One on a CUDA device is filtered there.
  ArrayResult run_array(const InputArray& input, const ArrayOptions& options = {},
                        const RunControl& control = {}) const;

  // As `pipeline run`. A file that fails, and one that a stop leaves undone, is in the report and throws
  // nothing.
  BatchReport run_files(const BatchOptions& options = {}, const RunControl& control = {}) const;

 private:
  struct State;
  explicit Pipeline(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace v1
}  // namespace pipeline
