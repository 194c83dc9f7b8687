#include <map>

#include "runner/app/check/session.h"
#include "runner/base/text.h"
#include "runner/engine/single_frame.h"

namespace pipeline {
namespace {

struct Pair {
  std::string name;
  std::string expected;
  std::string actual;
};

// The engine admits each pair by its memory, and the sink reads both files. No frame goes through a chain.
class NoSamples final : public SourceFrame {
 public:
  std::uint64_t image_key() const override { return 0; }
  FrameDescription describe() override { return {}; }
  Picture read(std::span<const Encoding> /*accepted*/, Warnings& /*warnings*/) override { return {}; }
};

class PairComparison final : public FrameSink {
 public:
  PairComparison(const Session& session, const Pair& pair, std::vector<Case>& cases)
      : session_(session), pair_(pair), cases_(cases) {
    const auto bytes = [this](const std::string& path) {
      if (const auto array = open_array(path, array_options(path))) {
        has_array_ = true;
        return array->format.count() * sizeof(double);
      }
      return open_image(path, {.max_pixels = session_.context.config.max_pixels})->format().bytes();
    };
    bytes_ = 2 * (naming_failure(pair_.expected, bytes) + naming_failure(pair_.actual, bytes));
  }

  std::vector<OutputForm> forms() const override { return {}; }
  MemoryNeed memory(const FrameBytes& /*bytes*/) const override { return {bytes_}; }

  void write(std::vector<Outputs> /*outputs*/, Warnings& /*warnings*/) override {
    const BatchContext& context = session_.context;
    if (!has_array_) return compare([&](const std::string& path) { return read_picture(path, context); });
    compare([&](const std::string& path) { return read_array(path, array_options(path), context); });
  }

 private:
  // Beside an array, a TIFF is a stack without being called one.
  ArrayReadOptions array_options(const std::string& path) const {
    const auto is_array = [](const std::string& name) { return is_array_extension(extension_of(name)); };
    ArrayReadOptions options = session_.context.config.array_options();
    if (!is_array(path) && (is_array(pair_.expected) || is_array(pair_.actual))) options.volume = true;
    return options;
  }

  template <typename Read>
  void compare(const Read& read_file) {
    const auto expected = naming_failure(pair_.expected, read_file);
    cases_ = {session_.compare(pair_.name, expected, naming_failure(pair_.actual, read_file))};
  }

  template <typename Read>
  static std::invoke_result_t<Read, std::string> naming_failure(const std::string& path, const Read& read) {
    try {
      return read(path);
    } catch (const IoError& error) {
      throw IoError(quoted_path(path) + " is unreadable: " + error.what());
    }
  }

  const Session& session_;
  const Pair& pair_;
  std::vector<Case>& cases_;
  bool has_array_ = false;
  std::size_t bytes_ = 0;
};

class PairSink final : public SequenceSink {
 public:
  PairSink(const Session& session, const Pair& pair) : session_(session), pair_(pair) {}

  std::unique_ptr<FrameSink> open(SourceFrame& /*frame*/, const FrameDescription& /*description*/) override {
    return std::make_unique<PairComparison>(session_, pair_, cases_);
  }
  void finish(const std::optional<SequenceFailure>& failure) override {
    session_.report(pair_.name, std::move(cases_), failure);
  }

 private:
  const Session& session_;
  const Pair& pair_;
  std::vector<Case> cases_;
};

using Images = std::map<std::string, std::string>;  // Paths by name.

Images images_in(const std::string& folder, const std::string& other_folder, std::vector<Case>& failures) {
  Config config;
  config.inputs = {{"", folder, {"compare"}}};
  config.recursive = true;
  Images images;
  try {
    Discovery found = find_inputs(config, {other_folder});
    for (Input& input : found.inputs) images[input.name] = std::move(input.path);
    for (const auto& [path, error] : found.unreadable)
      failures.push_back({display_path(path), Verdict::failed, error});
  } catch (const NoInputError&) {
    return {};
  }
  return images;
}

// Takes out of both the files that `key_of` matches one to one.
template <typename KeyOf>
void take_pairs(Images& expected, Images& actual, std::vector<Pair>& pairs, const KeyOf& key_of) {
  std::map<std::string, std::pair<std::vector<std::string>, std::vector<std::string>>> groups;
  for (const auto& [name, path] : expected) groups[key_of(name)].first.push_back(name);
  for (const auto& [name, path] : actual) groups[key_of(name)].second.push_back(name);
  for (const auto& [key, names] : groups) {
    if (names.first.size() != 1 || names.second.size() != 1) continue;
    pairs.push_back({names.second.front(), expected.extract(names.first.front()).mapped(),
                     actual.extract(names.second.front()).mapped()});
  }
}

bool is_folder(const std::string& path) {
  const auto stamp = stamp_of(path);
  return stamp && stamp->is_folder();
}

}  // namespace

void compare_paths(const Session& session, const std::string& expected, const std::string& actual,
                   const std::function<void(std::size_t)>& on_count) {
  std::vector<Pair> pairs;
  std::vector<Case> unpaired;
  if (is_folder(expected) && is_folder(actual)) {
    Images left = images_in(expected, actual, unpaired);
    Images right = images_in(actual, expected, unpaired);
    take_pairs(left, right, pairs, [](const std::string& name) { return name; });
    take_pairs(left, right, pairs,
               [](const std::string& name) { return std::string(without_extension(name)); });
    for (const auto& [name, path] : left)
      unpaired.push_back({name, Verdict::failed, "missing from " + in_quotes(actual)});
    for (const auto& [name, path] : right)
      unpaired.push_back({name, Verdict::failed, "missing from " + in_quotes(expected)});
  } else if ((is_folder(expected) || is_folder(actual)) && stamp_of(expected) && stamp_of(actual)) {
    throw UsageError("compare takes two files or two folders, not one of each");
  } else {
    pairs.push_back({std::string(file_name_of(actual)), expected, actual});
  }
  on_count(pairs.size());
  const auto make = [&](std::size_t index) {
    return Sequence{std::make_unique<SingleFrame>(std::make_unique<NoSamples>()),
                    std::make_unique<PairSink>(session, pairs[index])};
  };
  const Chain no_stages({}, {});
  run_sequences({no_stages, {&session.context.backend}, session.context.pool, session.options},
                {pairs.size(), make}, session.stop);
  session.on_cases(std::move(unpaired));
}

}  // namespace pipeline
