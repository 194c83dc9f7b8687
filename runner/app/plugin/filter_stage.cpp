#include "runner/app/plugin/filter_stage.h"

#include <stdexcept>

#include "runner/app/plugin/filter_operation.h"
#include "runner/base/text.h"
#include "stages/core/lowering.h"

namespace pipeline {
namespace {

class Declarer final : public plugin::Parameters {
 public:
  explicit Declarer(pipeline::Parameters& parameters) : parameters_(parameters) {}

  void flag(const char* name, bool& member, const char* help) override {
    parameters_.add(checked(name), member, help);
  }
  void integer(const char* name, int& member, int least, int most, const char* help) override {
    parameters_.add(checked(name), member, help).range(least, most);
  }
  void number(const char* name, double& member, double least, double most, const char* help) override {
    parameters_.add(checked(name), member, help).range(least, most);
  }
  void intensity(const char* name, double& member, double least, double most, const char* help) override {
    parameters_.add(checked(name), member, help).range(least, most).as(ParameterKind::intensity);
  }
  void choice(const char* name, int& member, const char* const* words, const char* help) override {
    std::vector<std::string> list;
    for (; *words != nullptr; ++words) list.emplace_back(*words);
    if (member < 0 || member >= std::ssize(list))
      throw std::invalid_argument("the default of " + in_quotes(name) + " is none of its words");
    parameters_.choice(checked(name), member, std::move(list), help);
  }

 private:
  std::string checked(const std::string& name) const {
    check_plugin_name(name);
    if (parameters_.find(name) != nullptr)
      throw std::invalid_argument("two parameters are named " + in_quotes(name));
    return name;
  }

  pipeline::Parameters& parameters_;
};

}  // namespace

void check_plugin_name(const std::string& name) {
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    throw std::invalid_argument("the name " + in_quotes(name) + " must be lower-case letters, digits and _");
}

void FilterStage::declare(Parameters& parameters) {
  Declarer declarer(parameters);
  filter_->declare(declarer);
}

void FilterStage::prepare() {
  try {
    filter_->prepare();
  } catch (const std::exception& error) {
    throw ParameterError("", error.what());
  }
  if (filter_->reach() < 0) throw ParameterError("", "its plugin gives a negative reach");
}

void FilterStage::lower(Lowering& lowering) const {
  if (lowering.format().shape.is_volume() && !filter_->takes_volumes())
    throw StageError("it works on pictures and matrices, not on volumes");
  const auto apply = [&] { lowering.apply<FilterOperation>(filter_, name_); };
  if (filter_->reach() > 0) {
    lowering.weighted_by_alpha(apply);
  } else {
    apply();
  }
}

}  // namespace pipeline
