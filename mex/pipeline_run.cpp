// The MEX function; pipeline_run.m describes it.

#include <mex.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>
#include <tuple>

#include "mex/arguments.h"
#include "mex/matlab_array.h"

namespace pipeline::mex {
namespace {

// Which of the image and the side outputs the caller takes.
ImageOptions options_for(const Pipeline& chain, std::size_t outputs) {
  ImageOptions options{.wants_image = !chain.only_observes(), .side_outputs = chain.side_outputs()};
  const std::size_t images = options.wants_image ? 1 : 0;
  if (outputs > images + options.side_outputs.size()) {
    std::string names = options.wants_image ? "the image" : "";
    for (const std::string& name : options.side_outputs) names += (names.empty() ? "" : ", ") + name;
    reject("too many outputs; this call gives " + names);
  }
  options.side_outputs.resize(outputs - images);
  return options;
}

// Kept between calls, and with it the started devices.
class LastPipeline {
 public:
  static const Pipeline& for_request(const Request& request) {
    mexAtExit([] { last.reset(); });
    if (!last || !loads_the_same(last->first, request) || last->second.files_have_changed()) {
      // The old one lives until the new one has taken over its devices.
      last = std::pair{
          request, request.is_config
                       ? Pipeline::from_file(request.config_or_stage, request.options)
                       : Pipeline::from_stage(request.config_or_stage, request.arguments, request.options)};
    }
    return last->second;
  }

 private:
  static bool loads_the_same(const Request& a, const Request& b) {
    const auto settings = [](const Request& each) {
      const LoadOptions& options = each.options;
      return std::tie(each.config_or_stage, options.device, options.threads, options.memory,
                      options.variables);
    };
    const auto argument = [](const Argument& each) { return std::tie(each.name, each.value); };
    return settings(a) == settings(b) && std::ranges::equal(a.arguments, b.arguments, {}, argument, argument);
  }

  static inline std::optional<std::pair<Request, Pipeline>> last;
};

class Call {
 public:
  explicit Call(std::span<const mxArray* const> arguments)
      : request_(parse_request(arguments.subspan(1))),
        input_class_(mxGetClassID(arguments.front())),
        input_(arguments.front(), request_.is_volume),
        chain_(LastPipeline::for_request(request_)) {
    // A filtered mask has values in between.
    if (input_class_ == mxLOGICAL_CLASS && !request_.result_class) request_.result_class = mxSINGLE_CLASS;
  }

  void run(std::span<mxArray*> outputs) {
    ImageOptions options = options_for(chain_, outputs.size());
    if (request_.result_class) options.type = sample_type_for(*request_.result_class, false);
    for (std::size_t volume = 0; volume < input_.volumes(); ++volume) {
      options.name = std::to_string(volume);
      ImageResult result = chain_.run(input_.layout(), input_.samples(volume), options);
      if (options.wants_image && result.image.layout.type == SampleType::float16) {  // The config's choice.
        options.type = SampleType::float32;
        result = chain_.run(input_.layout(), input_.samples(volume), options);
      }
      auto output = outputs.begin();
      if (options.wants_image) store(result.image, volume, false, *output++);
      for (const std::string& name : options.side_outputs)
        store(result.side_outputs.at(name), volume, true, *output++);
      warnings_.insert(result.warnings.begin(), result.warnings.end());
    }
    for (const std::string& warning : warnings_) mexWarnMsgIdAndTxt("pipeline:values", "%s", warning.c_str());
  }

 private:
  mxClassID class_of_image(SampleType type) const {
    return request_.result_class.value_or(type == input_.layout().type ? input_class_ : class_for(type));
  }

  void store(const Image& image, std::size_t volume, bool is_side_output, mxArray*& output) const {
    if (volume == 0) {
      output = input_.make_result(
          image.layout, is_side_output ? mxSINGLE_CLASS : class_of_image(image.layout.type), is_side_output);
    }
    input_.store(image, volume, is_side_output, output);
  }

  Request request_;
  mxClassID input_class_;
  InputArray input_;
  Pipeline chain_;
  std::set<std::string> warnings_;
};

const char* identifier_of(Error::Kind kind) {
  constexpr std::array kIdentifiers{"pipeline:usage", "pipeline:failed", "pipeline:memory", "pipeline:device",
                                    "pipeline:cancelled"};
  return kIdentifiers.at(static_cast<std::size_t>(kind));
}

}  // namespace
}  // namespace pipeline::mex

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void mexFunction(int output_count, mxArray* outputs[], int argument_count, const mxArray* arguments[]) {
  using namespace pipeline;
  // MATLAB leaves an error without running destructors, so it is raised where none is due.
  std::array<char, 4096> message{};
  const char* identifier = nullptr;
  const auto keep = [&](Error::Kind kind, const char* text) {
    identifier = mex::identifier_of(kind);
    std::snprintf(message.data(), message.size(), "%s", text);
  };
  try {
    if (argument_count < 2)
      mex::reject("give an array, and a config's path or a stage's name; see help pipeline_run");
    mex::Call(std::span(arguments, argument_count)).run(std::span(outputs, std::max(output_count, 1)));
  } catch (const Error& error) {
    keep(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    keep(Error::Kind::memory, "out of memory");
  } catch (const std::exception& error) {
    keep(Error::Kind::failed, error.what());
  }
  if (identifier != nullptr) mexErrMsgIdAndTxt(identifier, "%s", message.data());
}
