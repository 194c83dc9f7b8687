#include "runner/app/plugin/load_stages.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "runner/app/plugin/filter_stage.h"
#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"
#include "stages/builtin.h"

namespace pipeline {
namespace {

class Collector final : public plugin::Catalog {
 public:
  std::uint64_t code_hash = 0;
  std::vector<StageType> types;

 private:
  void add_factory(const char* name, const char* summary, plugin::Filter* (*create)()) override {
    check_plugin_name(name);
    StageType type{.name = name, .summary = summary};
    type.create = [create, name = type.name, hash = code_hash] {
      return std::make_unique<FilterStage>(std::shared_ptr<plugin::Filter>(create()), name, hash);
    };
    Parameters tried_now;
    type.create()->declare(tried_now);
    types.push_back(std::move(type));
  }
};

template <typename Function>
Function* entry_point(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error("it has no PIPELINE_PLUGIN, so it is not a plugin");
  return reinterpret_cast<Function*>(address);
}

std::vector<StageType> open_plugin(const std::string& path) {
  Collector collector;
  collector.code_hash = hash_file(path);
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const int version = entry_point<int()>(library, "pipeline_plugin_version")();
  if (version != plugin::kInterfaceVersion) {
    throw std::runtime_error(
        fmt::format("it was built for version {} of the plugin interface, and this release has version {}; "
                    "rebuild it with this release's pipeline/plugin.h",
                    version, plugin::kInterfaceVersion));
  }
  entry_point<void(plugin::Catalog&)>(library, "pipeline_plugin_stages")(collector);
  return std::move(collector.types);
}

// The loader keeps the code that a path first held, so the hash must be that one's too.
std::vector<StageType> stages_in(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<StageType>> loaded;
  const std::scoped_lock lock(mutex);
  if (!loaded.contains(path)) loaded.emplace(path, open_plugin(path));
  return loaded.at(path);
}

}  // namespace

Registry load_stages(const std::vector<std::string>& plugin_paths) {
  Registry registry = builtin_stages();
  std::set<std::string> seen;
  for (const std::string& written : plugin_paths) {
    try {
      // Absolute, or the loader would search its own folders for a bare name.
      const std::string path = real_path(written);
      if (!seen.insert(path).second) continue;
      for (StageType& type : stages_in(path)) {
        const StageType* taken = registry.find(type.name);
        if (type.name == "save" || (taken != nullptr && !taken->yields_to_plugins))
          throw std::runtime_error("there is already a stage named " + in_quotes(type.name));
        registry.add(std::move(type));
      }
    } catch (const std::exception& error) {
      throw UsageError(
          fmt::format("cannot load the plugin {}: {}", in_quotes(written), printable(error.what())));
    }
  }
  return registry;
}

}  // namespace pipeline
