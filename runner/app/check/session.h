#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runner/app/check/comparison.h"
#include "runner/app/check/views.h"
#include "runner/batch/result_sink.h"

namespace pipeline {

// The last three are what --update did to a golden.
enum class Verdict : std::uint8_t { failed, changed, added, removed, passed };

const char* name_of(Verdict verdict);

// One compared picture, or one reason why none could be.
struct Case {
  std::string name;
  Verdict verdict = Verdict::failed;
  std::string reason;
  std::optional<Figures> figures;
  std::optional<Views> views;
};

// The cases of one config, or of one `compare`.
struct Suite {
  std::string name;
  std::string expected_label;
  std::string actual_label;
  std::vector<Case> cases;
  double seconds = 0;
};

// What every kind of comparison runs with.
struct Session {
  BatchContext context;
  ScheduleOptions options;
  std::atomic<bool>& stop;
  ViewMaker* view_maker = nullptr;  // Null when no page is wanted.
  // Called from several threads with the cases of each file, and once more for those that have no file.
  std::function<void(std::vector<Case>)> on_cases;

  // By the config's tolerances. With `always_show`, a difference within them gets its views too.
  Case compare(std::string name, const Picture& expected, const Picture& actual,
               bool always_show = false) const;
  Case compare(std::string name, const Array& expected, const Array& actual, bool always_show = false) const;
  void add_views(Case& result, const Array& actual) const;
  void add_views(Case& result, const Picture& actual) const { add_views(result, nullptr, actual); }
  void add_views(Case& result, const Picture* expected, const Picture& actual) const;
  // Passes on a file's cases, and its failure under `name`. A stop is no failure.
  void report(const std::string& name, std::vector<Case> cases,
              const std::optional<SequenceFailure>& failure) const;
  void stop_if_failed(const std::vector<Case>& cases) const;
};

// Gets the results of a file, or of one frame of a video, in place of the outputs: those of the session's
// backend, then those of the reference if there is one.
using Examiner = std::function<std::vector<Case>(std::span<const Results> results)>;
// Returns false if a video failed, so that its frames are not known.
bool examine_results(const Session& session, const WorkList& work, const Examiner& examine,
                     Backend* reference = nullptr);

// Names each output by its path below the folder that all of a config's outputs share.
class OutputNames {
 public:
  explicit OutputNames(const WorkList& work);
  std::string name(const WorkItem& item, std::size_t output) const;

 private:
  const std::vector<Destination>& destinations_;
  std::vector<std::string> prefixes_;
};

// The pixels as they are stored, NaN included. Throws IoError.
Picture read_picture(const std::string& path, const BatchContext& context);
// Likewise. A picture gives its stored numbers.
Array read_array(const std::string& path, const ArrayReadOptions& options, const BatchContext& context);

// Compares each result with its golden, or with `update` makes the goldens match. Throws UsageError
// only before any work.
void check_goldens(const Session& session, const WorkList& work, bool update);
void refuse_update_over_real_files(const Config& config, const WorkList& work);

// Compares each result with what `reference` makes of the same input. Where the session's backend has codecs,
// it does so with and without them.
void check_against(const Session& session, const WorkList& work, Backend& reference);

// Two files, or two folders with their sub-folders. `on_count` is told the number of pairs.
void compare_paths(const Session& session, const std::string& expected, const std::string& actual,
                   const std::function<void(std::size_t)>& on_count);

}  // namespace pipeline
